package fetch

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

// MaxSize bounds what one source may yield, so that an endless stream or a
// wrong directory cannot exhaust memory.
const MaxSize = 256 << 20

// ErrTooLarge reports input beyond MaxSize.
var ErrTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", MaxSize>>20)

// AtMost drains r. expected is its announced size, or at most 0 if unknown.
func AtMost(r io.Reader, expected, limit int64) ([]byte, error) {
	if expected > limit {
		return nil, ErrTooLarge
	}
	// Pieces are joined only if they fit, so that a refusal takes no second copy.
	var pieces [][]byte
	for size, next := int64(0), max(expected, 0)+bytes.MinRead; size <= limit; next = min(size, largestPiece) {
		piece := bytes.NewBuffer(make([]byte, 0, next+bytes.MinRead))
		n, err := piece.ReadFrom(io.LimitReader(r, next))
		pieces, size = append(pieces, piece.Bytes()), size+n
		switch {
		case size > limit, n == next && err == nil:
		case len(pieces) == 1:
			return pieces[0], err
		default:
			return bytes.Join(pieces, nil), err
		}
	}
	return nil, ErrTooLarge
}

const largestPiece = 4 << 20

// Await returns when work does or ctx ends. It is for libraries that cannot be
// interrupted, which are left to finish in the background. Their panics over
// odd input become errors, since no caller could recover them there.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	// The new work might share its state with some that was left to finish.
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("the input could not be processed: %v", r)
			}
			done <- err
		}()
		value, err = work()
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
