package inventory

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The limits on uncompressed size. They lie above what the largest bundle that
// manifest accepts can reach, and keep a damaged Secret from filling the memory.
const (
	maxIndexSize     = 256 << 20
	maxManifestsSize = 1 << 30
)

// errCorrupt stands in for a decoder's own error, which may quote a Secret.
var errCorrupt = errors.New("its content is truncated or corrupt")

func tooLarge(limit int) error {
	return fmt.Errorf("its content is larger than the limit of %d MiB", limit>>20)
}

// A compressor collects a gzip stream in memory.
type compressor struct {
	out         bytes.Buffer
	zip         *gzip.Writer
	size, limit int
}

func newCompressor(limit int) *compressor {
	c := &compressor{limit: limit}
	c.zip, _ = gzip.NewWriterLevel(&c.out, gzip.BestSpeed) // fails only for an unknown level
	return c
}

// Write refuses what decompress would refuse.
func (c *compressor) Write(p []byte) (int, error) {
	if c.size += len(p); c.size > c.limit {
		return 0, tooLarge(c.limit)
	}
	return c.zip.Write(p)
}

func (c *compressor) finish() ([]byte, error) {
	err := c.zip.Close()
	return c.out.Bytes(), err
}

// decompress relies on gzip's checksum to notice damage. The stream ends in its
// own size, so one that is too large is refused unread.
func decompress(packed []byte, limit int) ([]byte, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errCorrupt
	}
	size := int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("%w, or larger than the limit of %d MiB", errCorrupt, limit>>20)
	}
	plain, err := io.ReadAll(io.LimitReader(zip, size+1))
	if err != nil || int64(len(plain)) != size {
		return nil, errCorrupt
	}
	return plain, nil
}
