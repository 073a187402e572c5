package source

import (
	"cmp"
	"context"
	"regexp"
	"slices"
)

// Named returns s under the name by which a user gave it, such as its path. The
// bundle records the name, and a later run that leaves the source out is refused
// instead of pruning its objects. A part of s that has a name already keeps it.
// A URL in the name loses its user, password and query.
func Named(name string, s Source) Source {
	name = urlCredentials.ReplaceAllString(name, "$1$2")
	return Func(func(ctx context.Context, target Target) ([]File, error) {
		files, err := s.Read(ctx, target)
		if files = slices.Clone(files); len(files) == 0 && err == nil {
			files = []File{{Name: name}} // so that an empty source is known by its name
		}
		for i := range files {
			files[i].Source = cmp.Or(files[i].Source, name)
		}
		return files, err
	})
}

var urlCredentials = regexp.MustCompile(`(://)(?:[^/]*@)?([^?#]*).*`)
