package report

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slipway-k8s/slipway/internal/event"
)

// fill sets every field that v has, however deep.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(noon))
			return
		}
		for declared, field := range v.Fields() {
			if declared.Tag.Get("json") != "-" {
				fill(field)
			}
		}
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]any{"name": "s"}))
	case reflect.String:
		v.SetString("s")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}

// shapes returns an empty and a full document of a kind, and checks that the full one decodes to what it was.
func shapes[T any](t *testing.T, kind Kind[T]) string {
	var empty, full, decoded T
	fill(reflect.ValueOf(&full).Elem())
	var first, second strings.Builder
	for _, err := range []error{kind.WriteLine(&first, empty), kind.WriteLine(&second, full), json.Unmarshal([]byte(second.String()), &decoded)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(full, decoded); diff != "" {
		t.Errorf("%s does not decode to what it was:\n%s", kind, diff)
	}
	return first.String() + second.String()
}

func allShapes(t *testing.T) string {
	return shapes(t, KindPlan) + shapes(t, KindDiff) + shapes(t, KindEvent) + shapes(t, KindResult) + shapes(t, KindStatus) +
		shapes(t, KindBundleList) + shapes(t, KindHistory) + shapes(t, KindVersion) + shapes(t, KindError) +
		shapes(t, KindLockResult) + shapes(t, KindOutdatedList) + shapes(t, KindImageList) + shapes(t, KindInitResult) +
		shapes(t, KindCheckReport) + shapes(t, KindReport) + shapes(t, KindReportList) + shapes(t, KindRepairPlan) + shapes(t, KindRepairResult) +
		shapes(t, KindOverview) + shapes(t, KindAgentFile) + shapes(t, KindExport) + shapes(t, KindManifest) + shapes(t, KindChartList) +
		shapes(t, KindPlatformPlan) + shapes(t, KindPlatformDiff) + shapes(t, KindPlatformResult) + shapes(t, KindPlatformStatus) +
		shapes(t, KindRolloutEvent) + shapes(t, KindRolloutResult) + shapes(t, KindFleetStatus)
}

func TestDocumentsKeepTheirShapes(t *testing.T) {
	all := allShapes(t)
	golden(t, "shapes.jsonl", all)
	if strings.Contains(all, "null") {
		t.Error("a document holds null")
	}
}

func TestEveryKindAndFieldIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/json.md")
	if err != nil {
		t.Fatal(err)
	}
	missing := map[string]bool{}
	for _, match := range regexp.MustCompile(`"kind":"([A-Z]\w+)"|"(\w+)":`).FindAllStringSubmatch(allShapes(t), -1) {
		if name := match[1] + match[2]; !strings.Contains(string(manual), "`"+name+"`") {
			missing[name] = true
		}
	}
	if len(missing) > 0 {
		t.Errorf("docs/json.md lacks %v", missing)
	}
}

func TestEscapingDoesNotChangeAString(t *testing.T) {
	want := event.Result{Bundle: "a\x1b\x7f\u009b\u202e\"\\😀"}
	var got event.Result
	text := printed(t, func(p Printer) error { return KindResult.Write(p.Out, want) })
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}
