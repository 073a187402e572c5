package fetch

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/lockfile"
)

// A Sum is a SHA-256 in lower-case hexadecimal, or empty if there is none to check.
type Sum string

var (
	sumSyntax     = regexp.MustCompile(`^[0-9a-f]{64}$`)
	meantAsSum    = regexp.MustCompile(`(?i)^(sha|md5|checksum|digest)`)
	errInvalidSum = errors.New("the checksum is not a SHA-256: give the 64 hexadecimal digits that sha256sum prints")
)

// ParseSum accepts either case, and the prefix that registries print.
func ParseSum(text string) (Sum, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if text != "" && !sumSyntax.MatchString(digits) {
		return "", errInvalidSum
	}
	return Sum(digits), nil
}

// SumOf returns the checksum in a fragment #sha256=HEX. One that is misspelt or
// empty is refused: the user would believe the download to be checked.
func SumOf(u *url.URL) (Sum, error) {
	if digits, ok := strings.CutPrefix(strings.ToLower(u.Fragment), "sha256="); ok && digits != "" {
		return ParseSum(digits)
	}
	if meantAsSum.MatchString(u.Fragment) {
		return "", errors.New("the checksum is not understood: end the URL with #sha256=HEX")
	}
	return "", nil
}

// Check returns an error unless data has the checksum.
func (s Sum) Check(data []byte) error {
	if s == "" {
		return nil
	}
	if got := sumOf(data); got != s {
		return fmt.Errorf("wrong checksum: the content has SHA-256 %s, not %s; check the version, and do not trust content that has changed", got, s)
	}
	return nil
}

func sumOf(data []byte) Sum { return Sum(lockfile.Sum(data)) }

// A Pin identifies content, which is cached if it cannot change.
type Pin struct {
	// Key says where the content comes from. With the checksum alone, a new
	// version beside an old checksum would silently yield the old content.
	Key string
	Sum Sum
	// Exact is true if Key names one version for good.
	Exact bool
	// Valid, if set, refuses content. Such content is not cached, and if it is in the cache it is fetched again.
	Valid func([]byte) error
}

// Get returns the content from the cache or from load, and checks it.
func (p Pin) Get(load func() ([]byte, error)) ([]byte, error) {
	path := p.path()
	if data, ok := readCached(path); ok && p.check(data) == nil {
		return data, nil
	}
	data, err := load()
	if err == nil {
		err = p.check(data)
	}
	if err != nil {
		return nil, err
	}
	if path != "" {
		_ = writeCached(path, data) // a read-only home is no reason to fail
	}
	return data, nil
}

func (p Pin) check(data []byte) error {
	if err := p.Sum.Check(data); err != nil || p.Valid == nil {
		return err
	}
	return p.Valid(data)
}

// path is empty for content that is not to be cached.
func (p Pin) path() string {
	dir := cacheDir()
	if dir == "" || p.Sum == "" && !p.Exact {
		return ""
	}
	return filepath.Join(dir, string(sumOf([]byte(p.Key+"\n"+string(p.Sum)))))
}
