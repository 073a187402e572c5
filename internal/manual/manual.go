// Package manual reads the README and docs/, so that tests can run their commands
// and follow their links. It also helps the tests that generate the reference pages.
//
// Only tests import it, and it imports nothing of Slipway.
package manual

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
)

// A Page is a Markdown file.
type Page struct {
	// Path starts at the root of the repository.
	Path string
	// Prose is the text without its blocks.
	Prose  string
	Blocks []Block
}

// A Block is fenced code.
type Block struct{ Language, Text string }

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// Pages returns the README of the checkout at root, and then every page of docs/.
func Pages(root string) ([]Page, error) {
	checkout := os.DirFS(root)
	var pages []Page
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".md") {
			return err
		}
		text, err := fs.ReadFile(checkout, path)
		page := Page{Path: path, Prose: fence.ReplaceAllString(string(text), "")}
		for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
			page.Blocks = append(page.Blocks, Block{match[1], match[2]})
		}
		pages = append(pages, page)
		return err
	}
	if err := read("README.md", nil, nil); err != nil {
		return nil, err
	}
	err := fs.WalkDir(checkout, "docs", read)
	return pages, err
}

// A command may go on after a backslash or a pipe, and takes its here-document with it.
var command = regexp.MustCompile(`(?m)^[ \t]*((?s:[^\n]*<<'EOF'\n.*?\nEOF$)|[^#\s](?:.*[\\|]\n)*.*)`)

// Commands returns the shell commands of a script or a Makefile, and in a transcript those after a prompt.
func (b Block) Commands() (commands []string) {
	for _, match := range command.FindAllStringSubmatch(b.Text, -1) {
		if typed, prompted := strings.CutPrefix(match[1], "$ "); prompted || b.Language == "sh" || b.Language == "make" {
			commands = append(commands, typed)
		}
	}
	return commands
}

var span = regexp.MustCompile("`([^`]+)`")

// Spans returns the code that stands within sentences.
func (p Page) Spans() (spans []string) {
	for _, match := range span.FindAllStringSubmatch(p.Prose, -1) {
		spans = append(spans, strings.Join(strings.Fields(match[1]), " "))
	}
	return spans
}
