package source

import (
	"context"
	"slices"
)

type renameKey struct{}

// Renamed returns s with other names for its local files, such as those of a temporary folder. rename takes a path,
// or another library's message with paths in it. The errors of s have those names if it asks [NameOf] for them.
func Renamed(s Source, rename func(string) string) Source {
	return Func(func(ctx context.Context, target Target) ([]File, error) {
		nameOf := func(path string) string { return NameOf(ctx, rename(path)) }
		files, err := s.Read(context.WithValue(ctx, renameKey{}, nameOf), target)
		files = slices.Clone(files)
		for i := range files { // a program's own source may not have asked
			files[i].Name = rename(files[i].Name)
		}
		return files, err
	})
}

// NameOf returns the name that a local path has in messages. That is the path itself, except under [Renamed].
func NameOf(ctx context.Context, path string) string {
	if nameOf, ok := ctx.Value(renameKey{}).(func(string) string); ok {
		return nameOf(path)
	}
	return path
}

// LibraryError is [NameOf] for the paths in an error of another library, which knows only the real ones. err may be nil.
func LibraryError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return libraryError{NameOf(ctx, err.Error()), err}
}

type libraryError struct {
	text string
	err  error
}

func (e libraryError) Error() string { return e.text }
func (e libraryError) Unwrap() error { return e.err }
