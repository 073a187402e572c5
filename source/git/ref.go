package git

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/go-git/go-git/v5/plumbing"
)

var commitSyntax = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// references looks up a reference by its full name.
type references func(name string) (plumbing.Hash, bool)

// resolve returns the hash that the user means: that of a reference, or else ref itself if it can only be a commit.
func (lookUp references) resolve(ref string) (string, error) {
	if plumbing.IsHash(ref) { // whoever can push a branch could give it such a name
		return ref, nil
	}
	var names, hashes []string
	for _, name := range []string{cmp.Or(ref, "HEAD"), "refs/tags/" + ref, "refs/heads/" + ref, "refs/remotes/" + ref} {
		if plumbing.ReferenceName(name).Validate() != nil {
			continue
		}
		if hash, ok := lookUp(name); ok {
			names, hashes = append(names, name), append(hashes, hash.String())
		}
	}
	switch {
	case len(names) > 1:
		return "", fmt.Errorf("%q is ambiguous; write %s or %s", ref, names[0], names[1])
	case len(names) == 1:
		return hashes[0], nil
	case commitSyntax.MatchString(ref):
		return ref, nil
	}
	return "", missingRefError(ref)
}

// A missingRefError is a name that the repository does not have. The empty one stands for the default branch.
type missingRefError string

func (ref missingRefError) Error() string {
	if ref == "" {
		return "the repository has no default branch with a commit; name a branch, a tag or a commit"
	}
	return fmt.Sprintf("the repository has no branch, tag or commit %q; git ls-remote lists its branches and tags", string(ref))
}
