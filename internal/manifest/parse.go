package manifest

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"strings"
)

// A File is a YAML stream or JSON text.
type File struct {
	Name string
	// Data is retained by the objects parsed from it, and must not change.
	Data []byte
	// Discovered is true when a directory or glob led to the file. Such a file
	// is skipped if it is plainly not a manifest; a file that was named is refused.
	Discovered bool
	// Lines is source.File's field of that name, and must be passed on from it:
	// it maps the lines of rendered text to those that the user wrote.
	Lines []int
	// Source, Release and Generated are source.File's fields too, and pass on to the objects.
	Source, Release string
	Generated       []string
}

// A Bundle is what a set of files declares.
type Bundle struct {
	// Objects are in the order of the input.
	Objects []*Object
	// Skipped says what was left out and why: discovered files that are not
	// manifests, empty files, and objects marked as local configuration. One
	// that has a Fix, such as a kustomization, deserves a warning.
	Skipped []Problem
	// Counts holds how many objects each file declares, in the order of the files.
	Counts []int
}

// Parse returns the objects that files declare, ready to be applied. Its error
// is of type Problems, and the Bundle then holds what could be read.
func Parse(files []File) (Bundle, error) {
	if problems := CheckTotalSize(files); problems != nil {
		return Bundle{}, problems
	}
	streams, documents, problems := splitFiles(files)
	if problems == nil {
		problems = readAll(documents)
	}
	if problems != nil {
		return Bundle{}, problems
	}
	var bundle Bundle
	for _, s := range streams {
		outcome := s.judge()
		for _, o := range outcome.objects {
			o.Source, o.Release = s.Source, s.Release
			for _, entry := range s.Generated {
				if key, ok := strings.CutPrefix(entry, o.GetKind()+"/"+o.GetName()+"/"); ok {
					o.Generated = append(o.Generated, key)
				}
			}
		}
		bundle.Counts = append(bundle.Counts, len(outcome.objects))
		bundle.Objects = append(bundle.Objects, outcome.objects...)
		bundle.Skipped = append(bundle.Skipped, outcome.skipped...)
		problems = append(problems, outcome.problems...)
	}
	var conflicts Problems
	separateHooks(bundle.Objects)
	bundle.Objects, conflicts = Unique(bundle.Objects)
	if problems = append(problems, conflicts...); len(problems)+len(bundle.Objects) == 0 {
		problems = Problems{emptyBundle(files, bundle.Skipped)}
	}
	if len(problems) == 0 {
		return bundle, nil
	}
	for i, p := range problems {
		problems[i].Template = templateAt(streams, p.Origin)
	}
	// A patch or a template that was taken for a manifest is the likely cause.
	for _, p := range bundle.Skipped {
		if p.Reason == ForOtherTool {
			problems = append(problems, p)
		}
	}
	return bundle, problems
}

// templateAt returns the template that Helm's comment names for the document at a place, or "".
func templateAt(streams []stream, at Origin) string {
	for _, s := range streams {
		if s.Name != at.File || s.Lines != nil {
			continue
		}
		if next := sort.Search(len(s.documents), func(i int) bool { return s.documents[i].document.line > at.Line }); next > 0 {
			return s.documents[next-1].document.template
		}
	}
	return ""
}

// An outcome is what a document or a file turned out to hold.
type outcome struct {
	objects  []*Object
	problems Problems
	skipped  []Problem
	// foreign lists what is plainly not meant for a cluster. Whether that is a
	// fault depends on the rest of the file.
	foreign []Problem
}

// A stream is a file cut into documents.
type stream struct {
	File
	documents []parsedDocument
	problems  Problems
	isBackup  bool
}

// A parsedDocument pairs a document with its outcome, which the objects' reference to
// the document must not keep alive.
type parsedDocument struct {
	document *document
	outcome
}

func splitFiles(files []File) ([]stream, []*parsedDocument, Problems) {
	streams := make([]stream, len(files))
	var all []*parsedDocument
	for i, f := range files {
		s := &streams[i]
		s.File = f
		var text []byte
		text, s.problems = decodeText(f)
		s.isBackup = backupStart.Match(text)
		for d := range split(f.Name, text) {
			d.lines = f.Lines
			if len(all)+len(s.documents) == maxDocuments {
				return nil, nil, Problems{tooManyDocuments(d.origin(1))}
			}
			s.documents = append(s.documents, parsedDocument{document: d})
		}
		for j := range s.documents {
			all = append(all, &s.documents[j])
		}
	}
	return streams, all, nil
}

// readAll fills in the outcomes, on every core. It fails only when the bundle
// as a whole is over a limit.
func readAll(documents []*parsedDocument) Problems {
	var aliases aliasBudget
	batches := batchesOf(documents)
	InParallel(len(batches), func(i int) {
		defer runtime.KeepAlive(parseTogether(batches[i]))
		for _, d := range batches[i] {
			if aliases.exceeded.Load() == nil {
				d.read(&aliases)
			}
		}
	})
	if p := aliases.exceeded.Load(); p != nil {
		return Problems{*p}
	}
	return nil
}

// judge decides for the file as a whole. One object in it makes it a manifest,
// and its other documents mistakes.
func (s stream) judge() outcome {
	all := outcome{problems: s.problems}
	for _, r := range s.documents {
		all.objects = append(all.objects, r.objects...)
		all.problems = append(all.problems, r.problems...)
		all.skipped = append(all.skipped, r.skipped...)
		all.foreign = append(all.foreign, r.foreign...)
	}
	if s.Discovered && s.isBackup {
		return skipBackup(s.Name, all.objects)
	}
	if s.Discovered && len(all.objects) == 0 {
		switch {
		case len(all.problems) == 0 && len(all.foreign) > 0 && all.foreign[0].Reason == ForOtherTool:
			return outcome{skipped: []Problem{{Origin: Origin{File: s.Name}, Cause: all.foreign[0].Cause, Fix: all.foreign[0].Fix, Reason: ForOtherTool}}}
		case len(all.problems) == 0 && len(all.foreign) > 0:
			return s.skip(all.foreign[0].Cause)
		case len(all.problems) > 0 && isToolFile(s.File):
			return s.skip("this is another tool's file, not a Kubernetes manifest")
		}
	}
	all.problems = append(all.problems, all.foreign...)
	if len(all.objects)+len(all.problems)+len(all.skipped) == 0 {
		return s.skip("the file declares no objects")
	}
	slices.SortStableFunc(all.problems, func(a, b Problem) int { return cmp.Compare(a.Origin.Line, b.Origin.Line) })
	all.problems = slices.Compact(all.problems)
	return all
}

func (s stream) skip(cause string) outcome {
	return outcome{skipped: []Problem{{Origin: Origin{File: s.Name}, Cause: cause}}}
}

func emptyBundle(files []File, skipped []Problem) Problem {
	p := Problem{Reason: NoObjects, Cause: "the bundle is empty", Fix: "check the path, or the command that produced the input"}
	switch {
	case len(files) == 1:
		p.Origin.File = files[0].Name
		p.Cause += ": " + skipped[0].Cause
	case len(files) > 1:
		p.Cause += fmt.Sprintf(": none of its %d files declares an object to apply", len(files))
	}
	return p
}
