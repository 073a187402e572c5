package agent

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/source"
)

// desired is what a bundle's sources yielded at one time. It does not change.
// It keeps their text and not the objects, which take many times the memory.
type desired struct {
	files   []source.File
	secrets []string
	digest  [sha256.Size]byte
	commit  string
	// sources tells a rollback whether it still holds.
	sources string
	// problems are those of the sources. The content has its own.
	problems []event.Cause
	// unread is true if a source failed here, and not in its fetch.
	unread bool
	// unknown is true if a source failed and left no trace of what it holds.
	unknown bool
	// fetching is true if a repository has not answered yet.
	fetching bool
	// unrendered is the text of the files that could not be rendered.
	unrendered   [][]byte
	rendersChart bool
	*content
	// remembered is what an unknown source was last known to declare.
	remembered map[manifest.ID]bool
}

// content is what the other bundles need to know of the files.
type content struct {
	// declared holds each object with its namespace and without, since its scope may not be known yet.
	declared map[manifest.ID]bool
	// outline is what the order between the bundles is worked out from.
	outline []byte
	faults  []event.Cause
	// faulty is the text of the files that have a fault.
	faulty [][]byte
}

func (d *desired) complete() bool { return len(d.problems)+len(d.faults) == 0 }

// untilRenewal returns how long it is until a chart's certificate nears its end. One that
// is short-lived by the chart's own doing is renewed no more often than a reading may take.
func (d *desired) untilRenewal() time.Duration {
	wait := never
	for _, chart := range input.ChartsOf(d.files) {
		if at := chart.Render.RenewAt; !at.IsZero() {
			wait = min(wait, max(time.Until(at), readTimeout))
		}
	}
	return wait
}

// parseFiles parses the files, unless they are those of before, which may be nil.
func (d *desired) parseFiles(spec *config.Bundle, before *desired) {
	sum := sha256.New()
	for _, f := range d.files {
		fmt.Fprintf(sum, "%q %d\n", f.Name, len(f.Data))
		sum.Write(f.Data)
	}
	for _, chart := range input.ChartsOf(d.files) {
		fmt.Fprintln(sum, chart.ChartSummary)
	}
	if sum.Sum(d.digest[:0]); before != nil && d.digest == before.digest {
		d.files, d.content = before.files, before.content
	} else {
		d.content = summarize(spec, d.files)
	}
	if len(d.declared) == 0 && d.complete() {
		d.problems = []event.Cause{{
			ID: event.IDSourceEmpty, Message: "the sources have no objects, or include and exclude leave none",
			Fix: "check the paths and the filters; to remove the bundle, take it out of the file and run " + advice.Slipway.Quoted("delete "+spec.Name),
		}}
	}
	if d.unknown && before != nil {
		d.remembered = maps.Clone(before.declared)
		maps.Copy(d.remembered, before.remembered)
	}
}

func summarize(spec *config.Bundle, files []source.File) *content {
	in, faults := input.Parse(rendered(spec, files))
	c := &content{declared: map[manifest.ID]bool{}, faults: in.Redactor().Causes(input.Causes("bad-input", faults))}
	for _, object := range in.Objects {
		id := object.ID()
		if id.Namespace == "" {
			id.Namespace = spec.Namespace
		}
		c.declared[id] = true
		id.Namespace = ""
		c.declared[id] = true
	}
	for _, f := range files {
		if slices.ContainsFunc(faults, func(p manifest.Problem) bool { return p.Origin.File == f.Name }) {
			c.faulty = append(c.faulty, f.Data)
		}
	}
	c.outline = outlineOf(in.Objects)
	return c
}

func rendered(spec *config.Bundle, files []source.File) slipway.Rendered {
	return slipway.Rendered{Namespace: spec.Namespace, Files: files, Takes: spec.Takes}
}

// mayDeclare reports whether the sources declare an object, or a file that cannot be read looks as if it did.
func (d *desired) mayDeclare(id manifest.ID) bool {
	mentions := func(text []byte) bool {
		// SOPS may have encrypted the name too.
		return bytes.Contains(text, []byte(id.Name)) && bytes.Contains(text, []byte(id.Kind)) ||
			wiring.Is(id, kinds.Secret) && bytes.Contains(text, []byte("name: ENC["))
	}
	return d.declared[id] || d.remembered[id] || slices.ContainsFunc(d.unrendered, mentions) || slices.ContainsFunc(d.faulty, mentions)
}
