package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Bytes returns a source of one file that holds a copy of data.
func Bytes(name string, data []byte) Source {
	data = bytes.Clone(data)
	return Func(func(context.Context, Target) ([]File, error) { return []File{{Name: name, Data: data}}, nil })
}

// Reader returns a source of one file that holds all of r, such as standard
// input. It drains r on first use, and yields the same bytes from then on.
func Reader(name string, r io.Reader) Source {
	return newStream(name, func() ([]byte, error) { return fetch.AtMost(r, 0, fetch.MaxSize) })
}

// newStream returns a source that loads once. It does so in the background, because a read
// from a terminal or a pipe cannot be interrupted and its caller must still be able to give up.
func newStream(name string, load func() ([]byte, error)) Source {
	var data []byte
	var err error
	done := make(chan struct{})
	start := sync.OnceFunc(func() {
		go func() {
			defer close(done)
			data, err = load()
		}()
	})
	return Func(func(ctx context.Context, _ Target) ([]File, error) {
		start()
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%s: %w", NameOf(ctx, name), context.Cause(ctx))
		case <-done:
		}
		if err != nil {
			return nil, pathError(ctx, name, err)
		}
		return []File{{Name: NameOf(ctx, name), Data: data}}, nil
	})
}
