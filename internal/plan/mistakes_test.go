package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A commandLine holds the text of each source by its name. "dir/a.yaml" is a file of the source "dir",
// and "deploy/app//a.yaml" one of the source "deploy/app".
type commandLine map[string]string

func numbered(prefix string, n int) string {
	var documents []string
	for i := range n {
		documents = append(documents, configMapDoc(fmt.Sprint(prefix, i), ""))
	}
	return strings.Join(documents, "\n---\n")
}

func (s *situation) draftOf(namespace string, line commandLine, options Options) *Planner {
	s.t.Helper()
	var files []manifest.File
	sources := &Sources{}
	for _, name := range slices.Sorted(maps.Keys(line)) {
		source, _, inFolder := strings.Cut(name, "/")
		if folder, _, nested := strings.Cut(name, "//"); nested {
			source = folder
		}
		file := manifest.File{Name: path.Clean(name), Source: source, Data: []byte(line[name]), Generated: s.generated}
		if files = append(files, file); line[name] == "" && inFolder {
			sources.EmptyFiles = append(sources.EmptyFiles, file.Name)
		} else if line[name] == "" {
			sources.Empty = append(sources.Empty, name)
		}
	}
	parsed, err := manifest.Parse(files)
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	target := fixtureTarget
	target.Namespace = namespace
	bundle, err := NewBundle(target, parsed.Objects, s.snapshot.Catalog)
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	bundle.Sources = sources
	return NewPlanner(bundle, s.inventory, s.snapshot, options)
}

// ran leaves the cluster and the inventory as a first run of a command line in "ns" would.
func (s *situation) ran(line commandLine) *situation {
	draft := s.draftOf("ns", line, Options{})
	for _, item := range draft.Bundle.Items {
		record, live := draft.NewRecord(item, event.Create), draft.Body(item, nil).DeepCopy()
		setManager(live, kube.Manager, "Apply", fieldSetOf(managed(live)))
		s.exists(live)
		record.UID, record.ResourceVersion, record.Hash = live.GetUID(), "1", item.Hash
		s.inventory.Records = append(s.inventory.Records, record)
	}
	s.inventory.Namespace = "ns"
	return s
}

func TestALikelyMistakeIsRefused(t *testing.T) {
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [{kind: ServiceAccount, name: a, namespace: %s}]}"
	a, b, placed := numbered("a", 4), numbered("b", 2), configMapDoc("p", "namespace: own")
	two := commandLine{"a.yaml": a, "b.yaml": b}
	const shared = "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: ns}}"
	in := func(namespace string) string { return configMapDoc("of-"+namespace, "namespace: "+namespace) }
	role := func(namespace string) string {
		return deploymentDoc("app", "") + "\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: lease, namespace: " + namespace + "}}"
	}
	mounts := deploymentDoc("app", "volumes: [{name: v, configMap: {name: b0}}]")
	shrink, move := Options{ApplyOptions: event.ApplyOptions{AllowShrink: true}}, Options{ApplyOptions: event.ApplyOptions{AllowNamespaceChange: true}}
	for name, test := range map[string]struct {
		before, after commandLine
		namespace     string
		options       Options
		// unnamed is true where the records are from before sources were recorded.
		unnamed bool
		want    string
	}{
		"the same again":                      {before: two, after: two},
		"a forgotten namespace":               {before: two, after: two, namespace: "default", want: namespaceChanged},
		"the same without a prune":            {before: two, after: two, namespace: "default", options: Options{ApplyOptions: event.ApplyOptions{NoPrune: true}}, want: namespaceChanged},
		"the same with another flag":          {before: two, after: two, namespace: "default", options: shrink, want: namespaceChanged},
		"a move that is meant":                {before: two, after: two, namespace: "default", options: move},
		"a second team's objects":             {before: two, after: commandLine{"a.yaml": numbered("c", 1)}, namespace: "team", want: namespaceChanged},
		"a namespace that places nothing":     {before: commandLine{"a": placed}, after: commandLine{"a": placed}, namespace: "default"},
		"the namespace that all objects name": {before: commandLine{"a": placed}, after: commandLine{"a": placed, "b": configMapDoc("new", "namespace: own")}, namespace: "own"},
		"a namespace that only a chart has":   {before: commandLine{"a": fmt.Sprintf(binding, "ns")}, after: commandLine{"a": fmt.Sprintf(binding, "default")}, namespace: "default", want: namespaceChanged},
		"an object's dropped namespace":       {before: commandLine{"a": placed}, after: commandLine{"a": configMapDoc("p", "")}, want: namespaceChanged},
		"one of two namesakes dropped":        {before: commandLine{"a": placed + "\n---\n" + configMapDoc("p", "")}, after: commandLine{"a": placed}},
		"a Role that joins the workloads":     {before: commandLine{"a": role("kube-system")}, after: commandLine{"a": role("ns")}},
		"a Role that leaves them":             {before: commandLine{"a": role("ns")}, after: commandLine{"a": role("default")}, want: namespaceChanged},
		"a second team's own names":           {before: commandLine{"a": in("one")}, after: commandLine{"a": in("two")}, want: namespaceChanged},
		"the same, as a move":                 {before: commandLine{"a": in("one")}, after: commandLine{"a": in("two")}, namespace: "two", options: move},
		"the same beside a common object":     {before: commandLine{"d/a": in("one"), "d/b": in("kube-system")}, after: commandLine{"d/a": in("two"), "d/b": in("kube-system")}, want: namespaceChanged},
		"a lock that leaves kube-system":      {before: commandLine{"d/a": in("one"), "d/b": in("kube-system")}, after: commandLine{"d/a": in("one"), "d/b": in("two")}},
		"a namespace that is given up":        {before: commandLine{"d/a": in("one"), "d/b": in("two")}, after: commandLine{"d/a": in("one")}},

		"an empty source":                          {before: two, after: commandLine{"a.yaml": a, "b.yaml": ""}, want: event.IDEmptySource},
		"the same, and meant":                      {before: two, after: commandLine{"a.yaml": a, "b.yaml": ""}, options: shrink},
		"an empty source with no prune":            {before: two, after: commandLine{"a.yaml": a, "b.yaml": b, "c.yaml": ""}},
		"an emptied file in a folder":              {before: commandLine{"dir/a": a, "dir/b": b}, after: commandLine{"dir/a": a, "dir/b": ""}, want: event.IDEmptySource},
		"a deleted file in a folder":               {before: commandLine{"dir/a": a, "dir/b": b}, after: commandLine{"dir/a": a, "dir/other": ""}},
		"a forgotten source":                       {before: two, after: commandLine{"a.yaml": a}, want: event.IDSourceLeftOut},
		"the same, and not pruned":                 {before: two, after: commandLine{"a.yaml": a}, options: Options{ApplyOptions: event.ApplyOptions{NoPrune: true}}},
		"a source that the pods stop using":        {before: commandLine{"a": mounts, "b": numbered("b", 1)}, after: commandLine{"a": deploymentDoc("app", "")}},
		"one that they still use":                  {before: commandLine{"a": mounts, "b": numbered("b", 1)}, after: commandLine{"a": mounts}, want: event.IDSourceLeftOut},
		"one with more than they used":             {before: commandLine{"a": mounts, "b": b}, after: commandLine{"a": deploymentDoc("app", "")}, want: event.IDSourceLeftOut},
		"a source under a new name":                {before: two, after: commandLine{"a.yaml": a, "c.yaml": numbered("b", 1)}},
		"a source with all new objects":            {before: two, after: commandLine{"a.yaml": a, "b.yaml": numbered("c", 1)}},
		"a forgotten first pipe":                   {before: commandLine{"63": b, "62": a}, after: commandLine{"63": a}, want: event.IDSourceLeftOut},
		"a forgotten file of old records":          {before: two, after: commandLine{"a.yaml": a}, unnamed: true, want: event.IDSourceLeftOut},
		"a deleted file of old records":            {before: commandLine{"dir/a": a, "dir/b": b}, after: commandLine{"dir/a": a}, unnamed: true},
		"an emptied file, spelled otherwise":       {before: commandLine{"dir/a": a, "dir/b": b}, after: commandLine{"/home/dir//a": a, "/home/dir//b": ""}, want: event.IDEmptySource},
		"a forgotten file with a shared Namespace": {before: commandLine{"a": b + shared, "b": a + shared}, after: commandLine{"b": a + shared}, want: event.IDSourceLeftOut},
		"the same of old records":                  {before: commandLine{"a": b + shared, "b": a + shared}, after: commandLine{"b": a + shared}, unnamed: true, want: event.IDSourceLeftOut},
		"a new name for a Namespace's file":        {before: commandLine{"v1": b + shared}, after: commandLine{"v2": a + shared}},
		"two files merged into one":                {before: two, after: commandLine{"a.yaml": a + "\n---\n" + numbered("b", 1)}},
		"a forgotten folder of old records":        {before: commandLine{"d/app//a": a, "d/db//b": b}, after: commandLine{"d/app//a": a}, unnamed: true, want: event.IDSourceLeftOut},
		"the same with absolute paths":             {before: commandLine{"/d/app//a": a, "/d/db//b": b}, after: commandLine{"/d/app//a": a}, unnamed: true, want: event.IDSourceLeftOut},
		"a new version of old records":             {before: commandLine{"v1/sub/a": a, "v1/b": b}, after: commandLine{"v2/sub/a": a}, unnamed: true},

		"another add-on of the same size": {before: commandLine{"a": numbered("a", 6)}, after: commandLine{"a": numbered("b", 6)}, want: event.IDLargeShrink},
		"exactly half":                    {before: commandLine{"a": numbered("a", 12)}, after: commandLine{"a": numbered("a", 6)}, want: event.IDLargeShrink},
		"less than half":                  {before: commandLine{"a": numbered("a", 13)}, after: commandLine{"a": numbered("a", 7)}},
		"only five":                       {before: commandLine{"a": numbered("a", 6)}, after: commandLine{"a": numbered("a", 1)}},

		"a delete in the bundle's namespace": {before: two, after: two, options: Options{Operation: Delete, ApplyOptions: event.ApplyOptions{RequireNamespace: "ns"}}},
		"a delete in another":                {before: two, after: two, options: Options{Operation: Delete, ApplyOptions: event.ApplyOptions{RequireNamespace: "team"}}, want: "other-namespace"},
		"a delete where all its objects are": {before: commandLine{"a": placed}, after: commandLine{"a": placed}, options: Options{Operation: Delete, ApplyOptions: event.ApplyOptions{RequireNamespace: "own"}}},
	} {
		s := newSituation(t).ran(test.before)
		for i := 0; test.unnamed && i < len(s.inventory.Records); i++ {
			s.inventory.Records[i].Source = ""
		}
		p := s.draftOf(cmp.Or(test.namespace, "ns"), test.after, test.options).build()
		if got := strings.Join(causeIDs(p.Refusals), " "); got != test.want {
			t.Errorf("%s: refused for %q, want %q: %v", name, got, test.want, p.Refusals)
		} else if got != "" && !strings.Contains(p.Refusals[0].Fix, advice.Verb.String()) {
			t.Errorf("%s: the fix names no option: %s", name, p.Refusals[0].Fix)
		}
		if moved := p.Namespace() != "ns"; moved != (test.options.AllowNamespaceChange || test.namespace == "own") {
			t.Errorf("%s: the namespace to record is %s", name, p.Namespace())
		}
	}
}

func TestAPruneThatIsPutOffIsJudgedAsItWouldHaveBeen(t *testing.T) {
	for name, test := range map[string]struct {
		before, after commandLine
		want          string
	}{
		"a larger add-on in its place": {commandLine{"a": numbered("a", 8)}, commandLine{"a": numbered("b", 10)}, event.IDLargeShrink},
		"a forgotten source":           {commandLine{"a": numbered("a", 4), "b": numbered("b", 2)}, commandLine{"a": numbered("a", 4)}, event.IDSourceLeftOut},
		"an upgrade from another file": {commandLine{"v1": numbered("a", 20)}, commandLine{"v2": numbered("a", 14)}, ""},
	} {
		s := newSituation(t).ran(test.before)
		first, records := s.draftOf("ns", test.after, Options{ApplyOptions: event.ApplyOptions{NoPrune: true}}), RecordsOf(s.inventory.Records, s.snapshot.Catalog)
		first.WriteAhead(records, first.Build())
		s.inventory.Records = nil
		maps.Copy(records, RecordsOf(s.ran(test.after).inventory.Records, s.snapshot.Catalog))
		s.inventory.Records = records.Sorted()
		if got := strings.Join(causeIDs(s.draftOf("ns", test.after, Options{}).Build().Refusals), " "); got != test.want {
			t.Errorf("%s: refused for %q, want %q", name, got, test.want)
		}
	}
}

func TestAKustomizationThatIsReadAsPlainFilesIsToldToBeBuilt(t *testing.T) {
	a, b := numbered("a", 4), numbered("b", 1)
	for name, test := range map[string]struct {
		source, file string
		refused      bool
	}{
		"a base's object":            {"kustomization dir", "base/b", true},
		"a generated object":         {"", "dir/kustomization.yaml", true},
		"a file that has been there": {"dir", "dir/b", false},
	} {
		s := newSituation(t).ran(commandLine{"dir/a": a, "dir/b": b})
		for i := range s.inventory.Records {
			if record := &s.inventory.Records[i]; record.ID.Name == "b0" {
				record.Source, record.Origin.File = test.source, test.file
			}
		}
		p := s.draftOf("ns", commandLine{"dir/a": a}, Options{})
		p.Bundle.Sources.NotBuilt = []manifest.Problem{{Origin: manifest.Origin{File: "dir/kustomization.yaml"}, Fix: "build it"}}
		refusals := p.Build().Refusals
		if (len(refusals) > 0) != test.refused || test.refused && !strings.HasPrefix(refusals[0].Fix, "build it;") {
			t.Errorf("%s: refused with %+v", name, refusals)
		}
	}
}
