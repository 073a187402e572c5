package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var sample = `# Written by slipway lock. Commit it, and do not edit it.
format: 1
sources:
  - kind: chart
    address: https://charts.example/app
    requested: ^1.2
    version: 1.10.0
    sha256: ` + strings.Repeat("a", 64) + `
  - kind: git
    address: git@git.example:a.git
    commit: ` + strings.Repeat("b", 40) + "\n"

func read(t *testing.T, text string) *Lock {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, Name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(filepath.Join(dir, defaultFile))
}

func TestFormat1OpensAndIsWrittenAsItWas(t *testing.T) {
	lock, dir := read(t, sample), t.TempDir()
	if e, err := lock.Find(Chart("app", "https://me:hunter2@charts.example/", "^1.2")); err != nil || e.Version != "1.10.0" {
		t.Errorf("got %+v, %v", e, err)
	}
	if err := lock.Write(filepath.Join(dir, defaultFile)); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(filepath.Join(dir, Name)); string(text) != sample {
		t.Errorf("got\n%s", text)
	}
}

func TestEachFileOfAFolderHasItsOwnEntries(t *testing.T) {
	text := sample + `others:
  - file: edge.yaml
    sources:
      - kind: git
        address: git@git.example:a.git
        commit: ` + strings.Repeat("c", 40) + "\n"
	for file, want := range map[string]string{"slipway.yaml": "b", "clusters/edge.yaml": "c", "renamed.yaml": "b"} {
		if e, err := Parse([]byte(text), file).Find(Git("git@git.example:a.git", "")); err != nil || !strings.HasPrefix(e.Commit, want) {
			t.Errorf("%s: got %+v, %v", file, e, err)
		}
	}
}

func TestADamagedLockAnswersNoRequest(t *testing.T) {
	_, gitEntry, _ := strings.Cut(sample, "  - kind: git")
	for text, want := range map[string]string{
		"":                                     "not a lock file",
		"format: 2\nother: 1":                  "a newer version",
		sample + "<<<<<<< HEAD\na:":            "is not valid",
		strings.Replace(sample, "aaaa", "", 1): "no valid checksum",
		sample + "  - kind: git" + gitEntry:    "twice",
	} {
		if _, err := read(t, text).Find(Git("git@git.example:a.git", "")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARequestDependsOnAQueryButNotOnCredentials(t *testing.T) {
	plain := URL("https://files.example/a.yaml?ref=v1")
	if signed := URL("https://me:hunter2@files.example/a.yaml?private_token=x&ref=v1&X-Amz-Date=1#sha256=0"); signed != plain {
		t.Errorf("got %+v, want %+v", signed, plain)
	}
	if URL("https://files.example/a.yaml?ref=v2") == plain || plain.Address != "https://files.example/a.yaml" {
		t.Errorf("got %+v", plain)
	}
}
