package export

import (
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A reading is an export as its tool would understand it, from its files alone.
type reading struct {
	t       tester
	tool    Tool
	objects map[manifest.ID]*unstructured.Unstructured
	// unit is what an object is applied with: its Kustomization, its wave, or itself.
	unit map[manifest.ID]string
	// after holds the units that each unit names.
	after map[string][]string
	// checked holds the objects that have a health check.
	checked map[manifest.ID]bool
}

// checkAll holds what is promised of every export.
func checkAll(t tester, p planned) {
	t.Helper()
	for _, tool := range tools {
		e := exportOf(t, p, tool)
		r := read(t, e, tool)
		r.checkObjects(p, e)
		r.checkNoCycle()
		r.checkOrder(p)
		r.checkApart(p)
		if !reflect.DeepEqual(e.Files, exportOf(t, p, tool).Files) {
			t.Errorf("%s: a second export differs", tool)
		}
	}
}

func read(t tester, e *Export, tool Tool) *reading {
	r := &reading{t, tool, map[manifest.ID]*unstructured.Unstructured{}, map[manifest.ID]string{}, map[string][]string{}, map[manifest.ID]bool{}}
	paths := map[string]bool{}
	for _, f := range e.Files {
		if paths[strings.ToLower(f.Path)] || !filepath.IsLocal(f.Path) || len(filepath.Base(f.Path)) > 255 {
			t.Errorf("%s: bad or repeated path %s", tool, f.Path)
		}
		paths[strings.ToLower(f.Path)] = true
		if strings.Contains(f.Path, "_") {
			r.readObject(f)
		}
	}
	if tool == Flux {
		r.readStages(e)
	}
	return r
}

func (r *reading) readObject(f File) {
	body := &unstructured.Unstructured{Object: f.Documents[0]}
	id := manifest.IDOf(body)
	if r.objects[id] != nil {
		r.t.Errorf("%s: %s is written twice", r.tool, id)
	}
	switch r.objects[id] = body; r.tool {
	case ArgoCD:
		r.unit[id] = wiring.Annotation(body, wiring.WaveAnnotation)
	case ConfigSync:
		r.unit[id] = reference(id)
		dependencies, err := wiring.Dependencies(body)
		if err != nil {
			r.t.Errorf("%v", err)
		}
		for _, other := range append(dependencies, wiring.IDOf(kinds.Namespace, "", id.Namespace)) {
			r.after[r.unit[id]] = append(r.after[r.unit[id]], reference(other))
		}
	}
}

func (r *reading) readStages(e *Export) {
	for _, k := range documentsIn(e, stagesFile) {
		spec := k.Object["spec"].(object)
		folder := strings.TrimPrefix(spec["path"].(string), "./addons/addon/")
		for _, f := range e.Files {
			if f.Path != folder+"/"+kustomization {
				continue
			}
			for _, name := range f.Documents[0]["resources"].([]any) {
				r.unit[manifest.IDOf(documentsIn(e, folder+"/"+name.(string))[0])] = k.GetName()
			}
		}
		dependsOn, _ := spec["dependsOn"].([]any)
		for _, other := range dependsOn {
			r.after[k.GetName()] = append(r.after[k.GetName()], other.(object)["name"].(string))
		}
		checks, _ := spec["healthChecks"].([]any)
		for _, check := range checks {
			c := check.(object)
			r.checked[manifest.IDOf(&unstructured.Unstructured{Object: object{"apiVersion": c["apiVersion"], "kind": c["kind"], "metadata": c}})] = true
		}
	}
}

// follows reports whether the tool waits for one unit before it applies another.
func (r *reading) follows(later, earlier string) bool {
	if r.tool == ArgoCD {
		a, _ := strconv.Atoi(later)
		b, _ := strconv.Atoi(earlier)
		return a > b
	}
	seen := map[string]bool{}
	for queue := slices.Clone(r.after[later]); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, r.after[queue[0]]...)
		}
	}
	return seen[earlier]
}

func (r *reading) checkNoCycle() {
	for unit := range r.after {
		if r.follows(unit, unit) {
			r.t.Errorf("%s: %s depends on itself", r.tool, unit)
		}
	}
}

func (r *reading) checkObjects(p planned, e *Export) {
	// Config Sync creates a Namespace that no source declares.
	wanted := slices.DeleteFunc(slices.Clone(p.Items()), func(item *plan.Item) bool { return r.tool == ConfigSync && p.Bundle.Declared(item.ID) == nil })
	if len(r.objects) != len(wanted) {
		r.t.Errorf("%s: %d objects for %d", r.tool, len(r.objects), len(wanted))
	}
	for _, item := range p.Bundle.Items {
		body := r.objects[item.ID]
		if omitted := slices.Contains(e.Omitted, p.Object(item.ID)); omitted == (r.unit[item.ID] != "") {
			r.t.Errorf("%s: %s is in %q, and omitted is %t", r.tool, item.ID, r.unit[item.ID], omitted)
		}
		declared := wiring.Endpoints(item.Content())
		for i, written := range wiring.Endpoints(body) {
			if kept := !declared[i].Injected && wiring.UsableCA(declared[i].CA, now); kept && !slices.Equal(written.CA, declared[i].CA) || !kept && len(written.CA) > 0 {
				r.t.Errorf("%s: %s has the wrong CA", r.tool, written)
			}
		}
	}
}

// checkOrder follows every need of the plan that does not give way, from write to write.
func (r *reading) checkOrder(p planned) {
	for _, step := range p.plan.Steps {
		if step.Action != event.ActionApply {
			continue
		}
		seen := map[int]bool{}
		var walk func(*plan.Step, bool)
		walk = func(s *plan.Step, top bool) {
			for _, need := range s.Needs {
				if seen[need.Step] || top && len(need.Unless) > 0 {
					continue
				}
				seen[need.Step] = true
				needed := p.plan.Steps[need.Step]
				r.checkNeed(p, step.ID, needed)
				if needed.Action != event.ActionApply {
					walk(needed, false)
				}
			}
		}
		walk(step, true)
	}
}

func (r *reading) checkNeed(p planned, id manifest.ID, need *plan.Step) {
	later, earlier, write := r.unit[id], r.unit[need.ID], need.Action == event.ActionApply
	switch {
	case earlier == "": // a gate, or outside the bundle
	case r.tool == ConfigSync && p.Bundle.Declared(id) == nil: // a Namespace that Config Sync creates
	case write && later == earlier:
	case write && r.tool == ConfigSync && wiring.Is(need.ID, kinds.VolumeClaim):
	case write && wiring.Registers(need.ID) && takes(p, need.ID, id): // no other tool can limit a webhook to probes
	case !r.follows(later, earlier):
		r.t.Errorf("%s: %s in %s does not wait to %s in %s", r.tool, id, later, need.Summary, earlier)
	case r.tool == Flux && need.Action == event.ActionWait && !wiring.Is(need.ID, kinds.VolumeClaim) && !r.checked[need.ID]:
		r.t.Errorf("%s needs %s, which has no health check", id, need.ID)
	}
}

func takes(p planned, registration, id manifest.ID) bool {
	return slices.ContainsFunc(wiring.Endpoints(p.Item(registration).Content()), func(e wiring.Endpoint) bool {
		return slices.ContainsFunc(p.World.Matches(e), func(m wiring.Match) bool { return m.ID == id })
	})
}

// checkApart holds that no custom resource is applied together with a workload, which might be its webhook's fix.
func (r *reading) checkApart(p planned) {
	for _, item := range p.Items() {
		for _, workload := range p.World.Workloads() {
			if !kinds.Builtin(item.ID.Group) && r.unit[item.ID] == r.unit[workload.ID] {
				r.t.Errorf("%s: %s is applied together with %s", r.tool, item.ID, workload.ID)
			}
		}
	}
}
