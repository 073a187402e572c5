package cli

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	gogit "github.com/go-git/go-git/v5"
)

// locate finds where the folder is in its repository. Outside any, the working directory stands for the top.
func (f *exportFlags) locate(dir string) {
	sync := &f.options.Sync
	inside := filepath.Base(dir)
	if here, err := filepath.Abs("."); err == nil {
		if relative, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(relative) {
			inside = relative
		}
	}
	for top, below := dir, ""; top != below; top, below = filepath.Dir(top), top {
		if exists(filepath.Join(top, ".git")) {
			inside, _ = filepath.Rel(top, dir) // one is above the other
			sync.URL = cmp.Or(sync.URL, origin(top))
			break
		}
	}
	sync.Path = filepath.ToSlash(cmp.Or(sync.Path, inside))
}

// origin returns the address that a clone came from, or "".
func origin(top string) string {
	clone, err := gogit.PlainOpenWithOptions(top, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return ""
	}
	remote, err := clone.Remote(gogit.DefaultRemoteName)
	if err != nil || len(remote.Config().URLs) == 0 {
		return ""
	}
	return withoutCredentials(remote.Config().URLs[0])
}

// withoutCredentials keeps the user of an SSH address, which is no secret. In any other it may be a token.
func withoutCredentials(address string) string {
	if !strings.Contains(address, "://") {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	user := parsed.User
	if parsed.User, parsed.RawQuery = nil, ""; user != nil && parsed.Scheme == "ssh" {
		parsed.User = url.User(user.Username())
	}
	return parsed.String()
}
