package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// Name is that of the file, which lies beside slipway.yaml.
const Name = "slipway.lock"

const (
	format = 1
	// defaultFile is the file that a section is for if it names none.
	defaultFile = "slipway.yaml"
	header      = "# Written by slipway lock. Commit it, and do not edit it.\n"
)

// An Entry is the content that a request stands for.
type Entry struct {
	Request `yaml:",inline"`
	// Version is a chart's. A chart or a file has a SHA256, and a Git ref a Commit.
	Version string `yaml:"version,omitempty"`
	SHA256  string `yaml:"sha256,omitempty"`
	Commit  string `yaml:"commit,omitempty"`
}

// Check returns an error if the entry has a checksum, and data has another.
func (e Entry) Check(data []byte) error {
	if e.SHA256 == "" {
		return nil
	}
	if got := Sum(data); got != e.SHA256 {
		return fmt.Errorf("the content has changed since it was locked: it has SHA-256 %s, and %s has %s; if you trust the new content, run %s", got, Name, e.SHA256, advice.SlipwayOnFile.Command("lock"))
	}
	return nil
}

// A Lock is the content of slipway.lock, as one configuration file of its folder sees it. It is not changed once made.
type Lock struct {
	// file is the name of that configuration file.
	file    string
	entries map[Request]Entry
	// sections are those of all files.
	sections []section
	text     []byte
	// fault says why the file cannot be used. It stops only what needs an entry.
	fault error
}

// A section holds the entries of one configuration file.
type section struct {
	File    string  `yaml:"file,omitempty"`
	Sources []Entry `yaml:"sources"`
}

func (s section) file() string { return cmp.Or(s.File, defaultFile) }

type document struct {
	Format int     `yaml:"format"`
	First  section `yaml:",inline"`
	// Others are for further configuration files in the same folder.
	Others []section `yaml:"others,omitempty"`
}

// Read returns the lock of the configuration file at a path, or nil if its folder has none. One that cannot be used has a Fault.
func Read(config string) *Lock {
	text, err := os.ReadFile(filepath.Join(filepath.Dir(config), Name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return &Lock{fault: fmt.Errorf("cannot read %s: %w", Name, errors.Unwrap(err))}
	}
	return Parse(text, config)
}

// Parse is Read for a text. A file without a section gets the first, since it may have been renamed, as in a ConfigMap.
func Parse(text []byte, config string) *Lock {
	l := &Lock{file: filepath.Base(config), text: text}
	var err error
	if l.sections, err = parse(text); err == nil {
		l.entries, err = index(l.sections[max(0, l.own())].Sources)
	}
	if err != nil {
		l.fault = fmt.Errorf("%s cannot be used: %w; restore it, or write it again with %s", Name, err, l.command())
	}
	return l
}

// own returns the index of the file's own section, or -1.
func (l *Lock) own() int {
	return slices.IndexFunc(l.sections, func(s section) bool { return s.file() == l.file })
}

// command returns what writes the lock, in the file's folder.
func (l *Lock) command() string {
	if l.file == defaultFile {
		return advice.SlipwayOnFile.Command("lock")
	}
	return advice.SlipwayOnFile.CommandOr("lock", " --config "+l.file)
}

// Borrowed reports whether the entries are those of another file, which is still in the folder. The lock may be nil.
func (l *Lock) Borrowed(dir string) bool {
	return l != nil && l.fault == nil && l.own() < 0 && l.sections[0].isIn(dir)
}

func (s section) isIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, s.file()))
	return !errors.Is(err, fs.ErrNotExist)
}

// Text returns what a lock was read from. It is nil only for a nil lock.
func (l *Lock) Text() []byte {
	if l == nil {
		return nil
	}
	return append([]byte{}, l.text...)
}

var (
	sumSyntax    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	commitSyntax = regexp.MustCompile(`^[0-9a-f]{40}$`)
	faultyLine   = regexp.MustCompile(`line \d+`)
)

func parse(text []byte) ([]section, error) {
	var d document
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	switch err := decoder.Decode(&d); {
	case d.Format > format:
		return nil, fmt.Errorf("it has format %d, which needs a newer version of Slipway", d.Format)
	case err != nil && faultyLine.MatchString(err.Error()):
		return nil, fmt.Errorf("%s is not valid", faultyLine.FindString(err.Error()))
	case err != nil || d.Format != format:
		return nil, errors.New("it is not a lock file")
	}
	return append([]section{d.First}, d.Others...), nil
}

func index(sources []Entry) (map[Request]Entry, error) {
	entries := map[Request]Entry{}
	for _, e := range sources {
		if _, twice := entries[e.Request]; twice {
			return nil, fmt.Errorf("it lists %s twice", e.Request)
		}
		if e.Kind == KindGit && !commitSyntax.MatchString(e.Commit) || e.Kind != KindGit && !sumSyntax.MatchString(e.SHA256) {
			return nil, fmt.Errorf("it has no valid checksum or commit for %s", e.Request)
		}
		entries[e.Request] = e
	}
	return entries, nil
}

// Fault says why the file cannot be used, or is nil. The lock may be nil.
func (l *Lock) Fault() error {
	if l == nil {
		return nil
	}
	return l.fault
}

// Find returns the entry for a request. To lack one is an error, unless the lock is nil.
func (l *Lock) Find(r Request) (Entry, error) {
	if l == nil || l.fault != nil {
		return Entry{Request: r}, l.Fault()
	}
	e, found := l.entries[r]
	if !found {
		return Entry{Request: r}, fmt.Errorf("%s is out of date: it has no entry for %s; run %s", Name, r, l.command())
	}
	return e, nil
}

// Entries returns all of them, sorted. The lock may be nil.
func (l *Lock) Entries() []Entry {
	if l == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(l.entries), func(a, b Entry) int { return a.compare(b.Request) })
}

// Write makes the entries those of the configuration file at a path, and keeps those of the other files that
// are in its folder. It replaces slipway.lock in one step, since an agent may be reading it.
func (l *Lock) Write(config string) error {
	dir, own := filepath.Dir(config), section{Sources: l.Entries()}
	if name := filepath.Base(config); name != defaultFile {
		own.File = name
	}
	sections := append(slices.DeleteFunc(cmp.Or(Read(config), &Lock{}).sections, func(s section) bool { return s.file() == own.file() || !s.isIn(dir) }), own)
	slices.SortFunc(sections, func(a, b section) int { return cmp.Compare(a.File, b.File) })
	text := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document{format, sections[0], sections[1:]}), encoder.Close()); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "."+Name+"-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = text.WriteTo(f)
	if err := errors.Join(err, f.Chmod(0o644), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, Name))
}
