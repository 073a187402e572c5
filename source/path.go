package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Path returns the source that pattern names: a file, a directory, a glob, or
// an http or https URL.
//
// A directory is read recursively for its .yaml, .yml and .json files, leaving
// out hidden folders. In a glob, ** stands for any number of folders. A path
// that exists is never taken for a glob. Finding no file is an error.
//
// A URL that ends in #sha256=HEX must yield exactly that content, which is then
// kept in the user's cache.
func Path(pattern string) Source {
	if urlScheme.MatchString(pattern) {
		return &download{address: pattern, client: fetch.NewClient()}
	}
	return localPath(pattern)
}

// A scheme has two letters or more, which sets it apart from a Windows drive.
var urlScheme = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.:-]+://`)

type localPath string

func (p localPath) Read(ctx context.Context, target Target) ([]File, error) {
	path := string(p)
	if path == "" {
		return nil, errors.New("the path is empty: name a file, a directory, a glob or a URL")
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return readDirectory(ctx, path)
	case err == nil && !info.Mode().IsRegular() && target.Pipes != nil:
		first, _ := target.Pipes.streams.LoadOrStore(path, fileStream(path))
		return first.(Source).Read(ctx, target)
	case err == nil:
		return fileStream(path).Read(ctx, target)
	case strings.ContainsAny(path, "*?[{"):
		return readGlob(ctx, path)
	default:
		return nil, pathError(ctx, path, err)
	}
}

// Pipes holds what was read from pipes, which yield their content only once. The zero value is ready for use.
type Pipes struct{ streams sync.Map }

// fileStream reads any kind of file, since a shell's <(command) is a pipe.
func fileStream(path string) Source {
	return newStream(path, func() ([]byte, error) { return readFile(path, fetch.MaxSize) })
}

func readFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return fetch.AtMost(f, info.Size(), limit)
}

// pathError puts the path's name first and drops the name of the system call.
func pathError(ctx context.Context, path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", NameOf(ctx, path), err)
}
