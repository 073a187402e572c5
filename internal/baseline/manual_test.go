package baseline

import (
	"fmt"
	"go/constant"
	"go/types"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manual"
)

const jsonIntroduction = `# JSON output

<!-- Generated from the Go types and their comments: make baselines -->

Pass ~-o json~ to use a command in a script. For example, to print why an apply failed:

~~~sh
slipway apply web -f web/ -o json |
  jq -r 'select(.kind == "Result") | .objects[] | select(.state == "failed") | .cause.message'
~~~

Standard output then holds only JSON. Every document has a ~kind~, and the ~apiVersion~ ~slipway/v1~. Within that version, fields
and values are only added, so ignore those that you do not know. Match on a cause's ~id~, since messages may change.

A list is always present, and nothing is ~null~ outside your own objects and values. An optional field is left out when it
is empty. Times are RFC 3339. Secret values appear only with ~--show-secrets~. The Go package has the same types.

| Command | Output |
| --- | --- |
| ~plan~, ~diff~, ~status NAME~ | [Plan](#plan), [Diff](#diff), [Status](#status) |
| ~apply~, ~install~, ~rollback~, ~delete~, ~test~, ~release~, ~migrate~, ~wait~ | One document per line: each [Event](#event), then the [Result](#result). For ~wait~, the API is an object of the kind ~APIGroup~ or ~Bundle~. |
| The same commands on [slipway.yaml](platform.md) | [PlatformPlan](#platformplan), [PlatformDiff](#platformdiff), [PlatformStatus](#platformstatus) or [PlatformResult](#platformresult) instead |
| ~install~, ~rollback~ or ~release~ with ~--dry-run~ | A Plan. If ~install~ refuses the release, a Result with ~refusals~. |
| ~delete~ without ~--yes~ | The Plan, then an Error if there is anything to delete. It never prompts. |
| ~status~ without a name or a file, ~suspend~, ~resume~ | [Overview](#overview) |
| ~status~ on several clusters | [FleetStatus](#fleetstatus) |
| ~rollout~ | One per line: each [RolloutEvent](#rolloutevent), then the [RolloutResult](#rolloutresult) |
| ~check~ | [CheckReport](#checkreport) |
| ~doctor~ | [Report](#report), or [ReportList](#reportlist) with ~--contexts~ |
| ~repair~ | One per line: each [RepairPlan](#repairplan) and its Events, then the [RepairResult](#repairresult). Without ~--yes~ an Error follows the first plan, and with ~--dry-run~ nothing does. |
| ~list~, ~history~, ~version~ | [BundleList](#bundlelist), [History](#history), [Version](#version) |
| ~template~, ~get manifest~, ~get hooks~ | [Manifest](#manifest) |
| ~get values~, ~get notes~ | [ChartList](#chartlist) |
| ~init~, ~lock~, ~outdated~, ~images~ | [InitResult](#initresult), [LockResult](#lockresult), [OutdatedList](#outdatedlist), [ImageList](#imagelist) |
| ~export~ | [Export](#export) |
| ~agent --check~ | [AgentFile](#agentfile) |
| Any command that cannot do its work | [Error](#error), on one line. If a run had started, its Result follows. |

`

func TestTheManualMatchesTheJSONTypes(t *testing.T) {
	packages := load(t)
	r := reference{declared: map[string][]manual.Declaration{}, kinds: map[string]string{}, listed: map[string]bool{}}
	for name := range packages {
		r.declared[name] = manual.Declarations(t, "../"+path.Base(name))
	}
	lookup := func(pkg, name string) *types.Named {
		return packages[module+"/internal/"+pkg].Scope().Lookup(name).Type().(*types.Named)
	}
	var documents []*types.Named
	for _, kind := range constants(lookup("report", "Kind")) {
		document := types.Unalias(kind.Type().(*types.Named).TypeArgs().At(0)).(*types.Named)
		r.kinds[document.String()] = constant.StringVal(kind.Val())
		documents = append(documents, document)
	}
	page := strings.ReplaceAll(jsonIntroduction, "~", "`")
	for _, document := range documents {
		r.link(document)
	}
	page += "## Documents\n\n" + r.flush()
	page += "## Parts of documents\n\n" + r.flushAll()
	r.link(lookup("event", "SavedPlan"))
	r.link(lookup("state", "Record"))
	page += "## Stored data\n\nThese types are in [saved plans](plans.md#the-file-format-1) and [inventories](state.md#the-inventory-format-2).\n\n" + r.flushAll()
	if r.unexplained != nil {
		t.Errorf("these have no meaning in docs/json.md; give each a comment in Go: %v", r.unexplained)
	}
	manual.CheckGenerated(t, "../../docs/json.md", page, *update)
}

// A reference writes one section for each type that it has linked to.
type reference struct {
	// declared holds each package's comments, and kinds the kind of each type that is a document.
	declared map[string][]manual.Declaration
	kinds    map[string]string
	listed   map[string]bool
	pending  []*types.Named
	// unexplained names the types, fields and values that have no comment.
	unexplained []string
}

// An entry is a field or a value: its name in Go and in JSON, its type and its comment.
type entry struct{ goName, name, of, doc string }

func (r *reference) title(t *types.Named) string {
	if kind, ok := r.kinds[t.String()]; ok {
		return kind
	}
	return t.Obj().Name()
}

func (r *reference) link(t *types.Named) string {
	title := r.title(t)
	if !r.listed[title] {
		r.listed[title] = true
		r.pending = append(r.pending, t)
	}
	return fmt.Sprintf("[%s](#%s)", title, strings.ToLower(title))
}

// flush returns the pending sections. Their links make others pending.
func (r *reference) flush() string { return joined(r.sections()) }

func (r *reference) flushAll() string {
	var all []string
	for len(r.pending) > 0 {
		all = append(all, r.sections()...)
	}
	return joined(all)
}

func joined(sections []string) string {
	return strings.Join(slices.Sorted(slices.Values(sections)), "")
}

func (r *reference) sections() (all []string) {
	pending := r.pending
	r.pending = nil
	for _, t := range pending {
		all = append(all, r.section(t))
	}
	return all
}

func (r *reference) section(t *types.Named) string {
	// The comment starts with the type's name in Go, and perhaps an article.
	_, sentence, _ := strings.Cut(r.doc(t, t.Obj().Name()), t.Obj().Name())
	text := fmt.Sprintf("### %s\n\n`%[1]s`%s\n\n", r.title(t), r.meaning(t, "", sentence))
	if values := r.values(t); len(values) > 0 {
		text += manual.Header("Value", "Meaning")
		for _, value := range inJSONTerms(values) {
			text += manual.Row("`"+value.name+"`", r.meaning(t, value.goName, value.doc))
		}
		return text + "\n"
	}
	text += manual.Header("Field", "Type", "Meaning")
	for _, field := range r.fields(t) {
		text += manual.Row("`"+field.name+"`", field.of, r.meaning(t, field.goName, field.doc))
	}
	return text + "\n"
}

// meaning returns the comment of a type or of a part of it, and notes if that is empty.
func (r *reference) meaning(t *types.Named, part, doc string) string {
	if doc == "" {
		r.unexplained = append(r.unexplained, t.Obj().Name()+"."+part)
	}
	return doc
}

func (r *reference) doc(t *types.Named, name string) string {
	for _, d := range r.declared[t.Obj().Pkg().Path()] {
		if d.Name == name {
			return d.Doc
		}
	}
	return ""
}

func (r *reference) values(t *types.Named) (all []entry) {
	for _, d := range r.declared[t.Obj().Pkg().Path()] {
		if d.Type == t.Obj().Name() {
			all = append(all, entry{goName: d.Name, name: d.Value, doc: d.Doc})
		}
	}
	return all
}

func (r *reference) fields(t *types.Named) []entry {
	content := t.Underlying().(*types.Struct)
	var embedded, own []entry
	for i := range content.NumFields() {
		field := content.Field(i)
		name, option, _ := strings.Cut(reflect.StructTag(content.Tag(i)).Get("json"), ",")
		switch {
		case name == "" && field.Embedded():
			embedded = append(embedded, r.fields(types.Unalias(field.Type()).(*types.Named))...)
		case name != "" && name != "-":
			of := r.typeName(field.Type())
			if _, list := field.Type().Underlying().(*types.Slice); option != "" && !list {
				of += ", optional"
			}
			own = append(own, entry{field.Name(), name, of, r.doc(t, t.Obj().Name()+"."+field.Name())})
		}
	}
	return append(embedded, inJSONTerms(own)...)
}

func (r *reference) typeName(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return r.typeName(t.Elem())
	case *types.Slice:
		return "list of " + r.typeName(t.Elem())
	case *types.Named:
		if t.String() == "time.Time" {
			return "time"
		}
		if _, ok := t.Underlying().(*types.Struct); ok || len(r.values(t)) > 0 {
			return r.link(t)
		}
		return r.typeName(t.Underlying())
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 {
			return "number"
		}
		return t.Name()
	}
	return "object"
}

// goWord finds a word with the article before it, if any. After an article, a capital word is a type's name and not a field's.
var goWord = regexp.MustCompile(`(?:\b(?:an?|the) )?\b[A-Z]\w*|\bnil\b`)

// inJSONTerms puts JSON's names into the comments. An entry without a comment shares the one above it, if that names it.
func inJSONTerms(entries []entry) []entry {
	names := map[string]string{"nil": "absent"}
	for _, e := range entries {
		names[e.goName] = "`" + e.name + "`"
	}
	above := ""
	for i, e := range entries {
		if e.doc != "" {
			above = goWord.ReplaceAllStringFunc(e.doc, func(word string) string {
				if name, ok := names[word]; ok {
					return name
				}
				return word
			})
		}
		if e.doc != "" || strings.Contains(above, names[e.goName]) {
			entries[i].doc = above
		}
	}
	return entries
}
