package git

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

// objectCost is about what an empty object takes in memory.
const objectCost = 256

// A boundedStorage takes a pack only once it is known to fit. Left to itself,
// go-git unpacks each object whole before a storage can refuse it.
type boundedStorage struct{ *memory.Storage }

// PackfileWriter is what go-git hands a pack to, if a storage has one.
func (s boundedStorage) PackfileWriter() (io.WriteCloser, error) {
	file, err := os.CreateTemp("", "slipway-pack-")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, this leaves nothing behind if the process is killed.
	_ = os.Remove(file.Name())
	return &packWriter{file: file, into: s.Storage}, nil
}

// A packWriter holds a pack in a temporary file, and unpacks it when it is closed.
type packWriter struct {
	file *os.File
	size int64
	into *memory.Storage
}

func (w *packWriter) Write(p []byte) (int, error) {
	if w.size += int64(len(p)); w.size > maxSize {
		return 0, errTooLarge
	}
	return w.file.Write(p)
}

func (w *packWriter) Close() error {
	defer func() { _, _ = w.file.Close(), os.Remove(w.file.Name()) }()
	if w.size > maxSize {
		return errTooLarge
	}
	if err := checkPack(io.NewSectionReader(w.file, 0, w.size)); err != nil {
		return fmt.Errorf("cannot unpack it: %w", err)
	}
	return packfile.UpdateObjectStorage(w.into, io.NewSectionReader(w.file, 0, w.size))
}

// checkPack adds up the sizes that the objects declare, to which go-git holds them.
func checkPack(pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, objects, err := scanner.Header()
	if err != nil {
		return err
	}
	room := maxSize - int64(objects)*objectCost
	for range objects {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if header.Length > room {
			return errTooLarge
		}
		var start objectStart
		if _, _, err := scanner.NextObject(&start); err != nil {
			return err
		}
		size := header.Length
		if header.Type.IsDelta() {
			size = max(size, start.deltaResult())
		}
		if room -= size; room < 0 {
			return errTooLarge
		}
	}
	return nil
}

// An objectStart keeps the first bytes that are written to it.
type objectStart []byte

func (o *objectStart) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), 2*binary.MaxVarintLen64-len(*o))]...)
	return len(p), nil
}

// deltaResult returns the size of what a delta yields, which follows that of its base.
// A size that does not fit 64 bits is beyond any limit.
func (o objectStart) deltaResult() int64 {
	_, skip := binary.Uvarint(o)
	size, length := binary.Uvarint(o[max(skip, 0):])
	if skip <= 0 || length <= 0 || size > maxSize {
		return maxSize + 1
	}
	return int64(size)
}
