package slipway_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
)

func TestEveryManifestOfTheCorpusPlansOffline(t *testing.T) {
	releases, _ := filepath.Glob("../shared/corpus/*/v*")
	if len(releases) == 0 {
		t.Skip("needs ../shared/corpus")
	}
	for _, release := range releases {
		addon := filepath.Base(filepath.Dir(release))
		t.Run(addon+"/"+filepath.Base(release), func(t *testing.T) {
			t.Parallel()
			plan, err := slipway.PlanOffline(t.Context(), slipway.Bundle{Name: addon, Sources: []source.Source{source.Path(release)}}, slipway.ApplyOptions{})
			if err != nil || !plan.Pending || !plan.Offline {
				t.Fatalf("%v", err)
			}
			for _, step := range plan.Steps {
				if slices.ContainsFunc(step.Needs, func(need slipway.Need) bool { return need.Step >= step.ID || need.Reason == "" }) {
					t.Errorf("%s: %+v", step.Summary, step.Needs)
				}
			}
			// Only Argo CD declares no namespace.
			warned := slices.ContainsFunc(plan.Warnings, func(w slipway.Cause) bool { return w.Fix == "use Namespace: argocd" })
			if warned != (addon == "argo-cd") {
				t.Errorf("warnings: %v", plan.Warnings)
			}
		})
	}
}

func clientThatMustNotAsk(t *testing.T) *slipway.Client {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it asked for %s", r.URL) }))
	t.Cleanup(server.Close)
	client, err := slipway.New(&rest.Config{Host: server.URL}, slipway.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestBadOptionsAreRefusedBeforeAnyRequest(t *testing.T) {
	client := clientThatMustNotAsk(t)
	good := source.Bytes("good.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"))
	for name, test := range map[string]struct {
		bundle  slipway.Bundle
		options slipway.ApplyOptions
		want    []string
	}{
		"a name":      {bundle: slipway.Bundle{Name: "Not/a label", Sources: []source.Source{good}}, want: []string{"bundle name"}},
		"a namespace": {bundle: slipway.Bundle{Name: "a", Namespace: "..", Sources: []source.Source{good}}, want: []string{"namespace"}},
		"no source":   {bundle: slipway.Bundle{Name: "a"}, want: []string{"no source"}},
		"a wait":      {slipway.Bundle{Name: "a", Sources: []source.Source{good}}, slipway.ApplyOptions{Wait: "some"}, []string{"some"}},
		"a pattern":   {slipway.Bundle{Name: "a", Sources: []source.Source{good}}, slipway.ApplyOptions{NoWaitFor: []string{"Job/"}}, []string{"Job/"}},
		"a time-out": {
			slipway.Bundle{Name: "a", Sources: []source.Source{good}}, slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: -time.Second}}, []string{"negative"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkRefused(t, client, test.bundle, test.options, test.want...)
		})
	}
}

// Sources are read after the server's version, which a chart needs. Their faults must not hide behind an outage.
func TestEveryBadSourceIsReportedWithoutACluster(t *testing.T) {
	// Nothing listens on port 1.
	client, err := slipway.New(&rest.Config{Host: "http://127.0.0.1:1"}, slipway.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sources := []source.Source{source.Path(filepath.Join(t.TempDir(), "missing.yaml")), source.Bytes("bad.yaml", []byte("kind: ["))}
	checkRefused(t, client, slipway.Bundle{Name: "a", Sources: sources}, slipway.ApplyOptions{}, "missing.yaml", "bad.yaml")
}

func checkRefused(t *testing.T, client *slipway.Client, bundle slipway.Bundle, options slipway.ApplyOptions, want ...string) {
	t.Helper()
	result, err := client.Apply(t.Context(), bundle, options)
	var input *slipway.InputError
	if result == nil || !errors.As(err, &input) || len(input.Problems) != len(want) {
		t.Fatalf("got %v and %v", result, err)
	}
	for i, problem := range input.Problems {
		if !strings.Contains(problem.String(), want[i]) {
			t.Errorf("%q does not mention %q", problem, want[i])
		}
	}
}

func TestDoctorRefusesANegativeTimeout(t *testing.T) {
	if _, err := clientThatMustNotAsk(t).Doctor(t.Context(), slipway.DoctorOptions{Timeout: -time.Second}); !errors.As(err, new(*slipway.InputError)) {
		t.Errorf("got %v", err)
	}
}

func TestTheModuleHasNoReplaceLines(t *testing.T) {
	content, err := os.ReadFile("go.mod")
	if err != nil || strings.Contains(string(content), "replace") {
		t.Errorf("go install cannot work: %v", err)
	}
}
