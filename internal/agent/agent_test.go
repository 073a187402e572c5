package agent

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
)

func TestOnlyTheSecretMakesAPushGenuine(t *testing.T) {
	const secret, body = "open sesame", `{"ref":"refs/heads/main"}`
	sign := func(key, text string) string {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(text))
		return fmt.Sprintf("sha256=%x", mac.Sum(nil))
	}
	for _, c := range []struct {
		header, value string
		want          bool
	}{
		{"X-Hub-Signature-256", sign(secret, body), true},
		{"X-Hub-Signature-256", sign(secret, body+" "), false},
		{"X-Hub-Signature-256", sign("", body), false},
		{"X-Hub-Signature-256", sign(secret, body)[:20], false},
		{"X-Hub-Signature-256", secret, false},
		{"X-Gitlab-Token", secret, true},
		{"X-Gitlab-Token", secret[:4], false},
		{"Authorization", "Bearer " + secret, true},
		{"Authorization", "Basic " + secret, false},
		{"Authorization", "Bearer ", false},
		{"Other", secret, false},
	} {
		if got := authentic(http.Header{c.header: {c.value}}, strings.NewReader(body), secret); got != c.want {
			t.Errorf("%s: %s is genuine: %t", c.header, c.value, got)
		}
	}
}

func TestAFieldThatKeepsChangingIsCorrectedLessAndLessOften(t *testing.T) {
	id, now, fs := manifest.ID{Kind: "ConfigMap", Name: "a"}, time.Unix(1e9, 0), conflicts{}
	contested := &drift{fields: []string{"data.a"}, manager: "rival"}
	var pauses []float64
	for range 14 {
		fs.corrected(id, contested, now)
		pause := max(fs.notBefore(id, contested).Sub(now), 0)
		pauses, now = append(pauses, pause.Seconds()), now.Add(pause)
	}
	if diff := cmp.Diff([]float64{0, 0, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600, 600}, pauses); diff != "" {
		t.Error(diff)
	}
	if !fs.notBefore(id, &drift{fields: []string{"data.a", "data.b"}}).IsZero() {
		t.Error("another field of the object has to wait too")
	}
	if got := fs.warnings(now); len(got) != 1 || !strings.HasPrefix(got[0].Message, "rival keeps changing data.a of ConfigMap/a") {
		t.Errorf("the warnings are %v", got)
	}
	if got := fs.warnings(now.Add(2 * quietPeriod)); len(got)+len(fs) > 0 {
		t.Errorf("after a quiet period there are still %v and %v", got, fs)
	}
}

func TestRetriesNeverStopAndNeverComeInAFlood(t *testing.T) {
	for _, failures := range []int{1, 2, 7, 64, 1 << 30} {
		for _, nudged := range []bool{false, true} {
			if why, pause := (&runResult{failed: true}).nextRun(failures, nudged); why != retry || pause < minRetryDelay || pause > time.Minute {
				t.Errorf("after %d failures comes %q in %s", failures, why, pause)
			}
		}
	}
	if why, _ := new(runResult).nextRun(0, true); why != "" {
		t.Errorf("a bundle that has converged is run for %q", why)
	}
}

func TestOnlyAChangeToWhatIsDeclaredIsDrift(t *testing.T) {
	const ours = `{manager: slipway, operation: Apply, fieldsV1: {f:data: {f:a: {}}}}`
	object := func(metadata, rest string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(`{apiVersion: v1, kind: Secret, metadata: {name: s, `+metadata+`}, `+rest+`}`), u); err != nil {
			t.Fatal(err)
		}
		return u
	}
	// It is large enough to be compressed.
	before := baselineOf(object(`uid: u, managedFields: [`+ours+`]`, `data: {a: one, large: `+strings.Repeat("x", 2*smallObject)+`}`))
	for want, live := range map[string]*unstructured.Unstructured{
		"":              object(`uid: u, labels: {more: m}, managedFields: [`+ours+`]`, `data: {a: one, b: two}`),
		"data.a":        object(`uid: u, managedFields: [{manager: rival, fieldsV1: {f:data: {f:a: {}}}}]`, `data: {a: two, b: two}`),
		"its existence": object(`uid: v, managedFields: [`+ours+`]`, `data: {a: one}`),
	} {
		var got string
		if d := before.compare(live); d != nil {
			got = strings.Join(d.fields, " ")
		}
		if got != want {
			t.Errorf("the drift is %q, want %q", got, want)
		}
	}
}

func TestWhatCannotBeReadIsLeftOutAndStillCountsAsDeclared(t *testing.T) {
	configMap := func(name, value string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {v: %s}}\n---\n", name, value)
	}
	spec := &config.Bundle{Namespace: "home", Exclude: []config.Kinds{{Kinds: []string{"Secret"}}}}
	d := &desired{files: []source.File{
		{Name: "a", Data: []byte(configMap("good", "a") + configMap("twice", "a") + "{apiVersion: v1, kind: Secret, metadata: {name: excluded}}")},
		{Name: "b", Data: []byte(configMap("twice", "b") + configMap("broken", "{"))},
	}}
	d.parseFiles(spec, nil)
	if in, _ := input.Parse(rendered(spec, d.files)); len(in.Objects) != 1 || in.Objects[0].GetName() != "good" || len(d.faults) != 2 || d.complete() {
		t.Errorf("it takes %v, with the faults %v", in.Objects, d.faults)
	}
	for name, want := range map[string]bool{"good": true, "twice": true, "broken": true, "absent": false} {
		if d.mayDeclare(manifest.ID{Kind: "ConfigMap", Namespace: "home", Name: name}) != want {
			t.Errorf("%s may be declared: %t", name, !want)
		}
	}
	empty := &desired{files: []source.File{{Name: "a"}}}
	if empty.parseFiles(spec, d); len(empty.faults) > 0 || len(empty.problems) != 1 || empty.problems[0].ID != event.IDSourceEmpty {
		t.Errorf("an empty file has %v and %v", empty.faults, empty.problems)
	}
}

func TestARetryThatFailsAsBeforeIsNoNews(t *testing.T) {
	failing := func(message string) event.Sync {
		return event.Sync{State: event.SyncFailing, Objects: []event.Outcome{{Cause: &event.Cause{ID: "denied", Message: message}}}}
	}
	reasons := func(before, now event.Sync) (all []string) {
		for _, n := range news(before, now) {
			all = append(all, n.reason)
		}
		return all
	}
	ready := event.Sync{State: event.SyncReady}
	got := slices.Concat(reasons(ready, failing("port 1")), reasons(failing("port 1"), failing("port 2")), reasons(failing("port 2"), ready), reasons(ready, ready))
	if diff := cmp.Diff([]string{"Failing", "Ready"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestACredentialIsMaskedInEachOfItsForms(t *testing.T) {
	var m mask
	m.add("p@ss/word", "x")
	got := m.text("p@ss/word p%40ss%2Fword cEBzcy93b3Jk https://me:unheard@host/x@main")
	if want := "(masked) (masked) (masked) https://host/x@main"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestATokenInAnyAddressOfASourceIsMasked(t *testing.T) {
	a := &agent{mask: &mask{}, log: slog.New(slog.DiscardHandler)}
	a.adopt(&settings{Config: &config.Config{Bundles: []config.Bundle{{Sources: []config.Source{{
		Chart: "https://chart-token@charts.example/app.tgz", ValueFiles: []string{"https://values-token@files.example/values.yaml"},
		SetFile: []string{"key=https://file-token@files.example/key"}, Patches: []config.Patch{{Path: "https://files.example/patch.yaml?sig=patch-token"}},
	}}}}}})
	if got := a.mask.text("chart-token values-token file-token sig=patch-token"); got != "(masked) (masked) (masked) (masked)" {
		t.Errorf("got %s", got)
	}
}

func TestARotatedTokenDoesNotGrowTheMaskForEver(t *testing.T) {
	var m mask
	m.add("in-address")
	from := config.Secret{File: "token"}
	for i := range 1000 {
		m.addFrom(from, fmt.Sprintf("token-%03d", i))
	}
	if got := m.text("in-address token-998 token-999"); got != "(masked) (masked) (masked)" || len(m.values[from]) != mostRotations {
		t.Errorf("got %s, with %d tokens", got, len(m.values[from]))
	}
}
