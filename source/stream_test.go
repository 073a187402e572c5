package source

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func wantData(t *testing.T, s Source, want string) File {
	t.Helper()
	files, err := s.Read(t.Context(), Target{})
	if err != nil || len(files) != 1 || string(files[0].Data) != want {
		t.Fatalf("got %+v and %v, want %q", files, err, want)
	}
	return files[0]
}

func TestAReaderYieldsTheSameBytesTwice(t *testing.T) {
	s := Reader("stdin", strings.NewReader("a"))
	wantData(t, s, "a")
	wantData(t, s, "a")
}

func TestAReaderCanBeGivenUpOnAndResumed(t *testing.T) {
	r, w := io.Pipe()
	s := Reader("stdin", r)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Read(ctx, Target{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, _ = io.WriteString(w, "late")
	_ = w.Close()
	wantData(t, s, "late")
}

func TestAFailingReaderIsNamed(t *testing.T) {
	wantError(t, Reader("stdin", iotest.ErrReader(errors.New("broken"))), "stdin: broken")
}

func TestBytesKeepsItsOwnCopy(t *testing.T) {
	data := []byte("a")
	s := Bytes("inline", data)
	data[0] = 'b'
	wantData(t, s, "a")
}
