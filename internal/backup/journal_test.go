package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const journalSample = "testdata/repair-format1.jsonl"

func TestAJournalIsWrittenAsFormat1WasForItsOwnerAlone(t *testing.T) {
	sample, path := read(t, journalSample), filepath.Join(t.TempDir(), "backup")
	heading, entries, err := ReadJournal(bytes.NewReader(sample))
	if err != nil {
		t.Fatal(err)
	}
	j, err := CreateJournal(path, heading.Cluster, heading.Time)
	if err != nil {
		t.Fatal(err)
	}
	added := errors.Join(j.Add(entries[:1]...), j.Add(entries[1:]...))
	name, closed := j.Close()
	written, read := os.ReadFile(name)
	info, err := os.Stat(path)
	if err := errors.Join(added, closed, read, err); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(sample), string(written)); diff != "" || info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %s\n%s", info.Mode(), diff)
	}
	if _, err := CreateJournal(path, "", time.Now()); !errors.Is(err, os.ErrExist) {
		t.Errorf("a second journal in its place gives %v", err)
	}
}

func TestAJournalWithoutEntriesLeavesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup")
	j, err := CreateJournal(path, "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	name, err := j.Close()
	if _, missing := os.Stat(path); name != "" || err != nil || !errors.Is(missing, os.ErrNotExist) {
		t.Errorf("got %q, %v, %v", name, err, missing)
	}
}

func TestAJournalThatAKillCutShortYieldsItsWholeEntries(t *testing.T) {
	sample := read(t, journalSample)
	for end := bytes.IndexByte(sample, '\n'); end < len(sample); end++ {
		_, entries, err := ReadJournal(bytes.NewReader(sample[:end]))
		if want := bytes.Count(sample[:end+1], []byte("\n")) - 1; err != nil || len(entries) != want {
			t.Fatalf("cut at %d, it has %d entries, want %d: %v", end, len(entries), want, err)
		}
	}
}

func TestWhatIsNoSoundJournalIsRefusedByItsLine(t *testing.T) {
	sample := string(read(t, journalSample))
	for text, want := range map[string]string{
		"": "line 1: this is not", "apiVersion: v1\n": "line 1: this is not",
		strings.Replace(sample, `"format":1`, `"format":2`, 1):   "line 1: the backup has format 2",
		strings.Replace(sample, `{"action":"inject"`, `{"ac`, 1): "line 3: the backup is damaged",
		strings.Replace(sample, `"kind":"APIService",`, ``, 1):   "line 2: the backup is damaged",
	} {
		if _, entries, err := ReadJournal(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) || entries != nil {
			t.Errorf("got %d entries and %v, want %s", len(entries), err, want)
		}
	}
}
