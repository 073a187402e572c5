package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document about a file's sources.
const (
	KindLockResult   Kind[event.LockResult]   = "LockResult"
	KindOutdatedList Kind[event.OutdatedList] = "OutdatedList"
	KindImageList    Kind[event.ImageList]    = "ImageList"
	KindInitResult   Kind[event.InitResult]   = "InitResult"
)

var hashSyntax = regexp.MustCompile(`^[0-9a-f]{40,}$`)

// abbreviated shortens a commit or a checksum, and leaves a version as it is.
func abbreviated(text string) string {
	if hashSyntax.MatchString(text) {
		return text[:12]
	}
	return text
}

// LockResult writes the entries that have changed. written is false if the file was only checked.
func (p Printer) LockResult(result *event.LockResult, written bool) error {
	var rows [][]span
	var republished []event.Cause
	locked := 0
	for _, s := range result.Sources {
		content := strings.TrimSpace(s.Version + " " + abbreviated(s.Digest))
		if s.Change == event.LockUpdated {
			content += ", was " + strings.TrimSpace(s.PreviousVersion+" "+abbreviated(s.PreviousDigest))
		}
		if s.Change == event.LockUpdated && s.Version != "" && s.Version == s.PreviousVersion {
			republished = append(republished, event.Cause{Message: fmt.Sprintf("%s %s has changed since it was locked; find out why before you commit this", s.Address, s.Version)})
		}
		if s.Change != event.LockUnchanged {
			rows = append(rows, []span{yellow.of(s.Change), plain.of(s.Address), orDash(abbreviated(s.Requested)), plain.of(content)})
		}
		if s.Change != event.LockRemoved {
			locked++
		}
	}
	return p.print(func(page *page) {
		if rows != nil {
			page.table([]string{"CHANGE", "SOURCE", "REQUESTED", "LOCKED"}, rows)
		}
		page.gap()
		page.notices(markWarning, republished)
		switch {
		case !result.Changed:
			page.text(markDone, bold.of(result.File+" is up to date, with "+count(locked, "source")))
		case written:
			page.text(markDone, bold.of("Wrote "+result.File+", with "+count(locked, "source")))
		default:
			page.text(markFailed, bold.of(result.File+" is missing or out of date: run "+page.words.Text(advice.SlipwayOnFile.Command("lock --keep"))))
		}
	})
}

// OutdatedList writes a table of the sources that have a newer version.
func (p Printer) OutdatedList(list *event.OutdatedList) error {
	rows := make([][]span, len(list.Sources))
	for i, s := range list.Sources {
		rows[i] = []span{
			plain.of(s.Bundle), orDash(strings.Join(s.Environments, ",")), plain.of(s.Address),
			plain.of(abbreviated(s.Current)), plain.of(abbreviated(s.Allowed)), yellow.of(abbreviated(s.Latest)),
		}
	}
	return p.print(func(page *page) {
		if len(rows) > 0 {
			page.table([]string{"BUNDLE", "ENVIRONMENTS", "SOURCE", "CURRENT", "ALLOWED", "LATEST"}, rows)
		} else if len(list.Problems) == 0 {
			page.text(markDone, bold.of("No newer version was found"))
		}
		if len(list.Warnings)+len(list.Problems) > 0 {
			page.gap()
		}
		page.notices(markUnknown, list.Warnings)
		page.notices(markFailed, list.Problems)
	})
}

// ImageList writes one image on each line, for another program to read.
func (p Printer) ImageList(list *event.ImageList) error {
	return p.print(func(page *page) {
		for _, image := range list.Images {
			page.line(plain.of(image.Image))
		}
	})
}

// InitResult writes what was not carried over, which files hold secret values, and the command to run next.
func (p Printer) InitResult(result *event.InitResult, next string) error {
	return p.print(func(page *page) {
		page.notices(markWarning, result.Warnings)
		page.gap()
		if len(result.SecretFiles) > 0 {
			page.text(markWarning, bold.of("These files hold secret values. Before you commit them, use variables, or encrypt them and set sops: true:"))
			for _, path := range slices.Sorted(slices.Values(result.SecretFiles)) {
				page.line(plain.of("    " + path))
			}
			page.gap()
		}
		summary := fmt.Sprintf("Wrote %s with %s", result.Written[0], count(len(result.Bundles), "bundle"))
		if others := len(result.Written) - 1; others > 0 {
			summary += ", and " + count(others, "file") + " beside it"
		}
		page.text(markDone, bold.of(summary))
		page.line(plain.of("  Look through what was written, and then see what adopting the releases would change:"))
		page.line(plain.of("    " + next))
	})
}
