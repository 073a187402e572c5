package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func doctorClient(t testing.TB, config *rest.Config) *cluster.Client {
	t.Helper()
	client, err := cluster.New(config)
	labCheck(t, err)
	return client
}

func doctorRun(ctx context.Context, client *cluster.Client) (*examine.Diagnosis, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	d, err := examine.Cluster(ctx, client, examine.Scope{State: "slipway-system"})
	if err == nil {
		// Nearly every add-on of these tests has one replica.
		d.Findings = slices.DeleteFunc(d.Findings, func(f *diagnose.Finding) bool { return f.Is(diagnose.WebhookSinglePod) })
	}
	return d, err
}

// doctorNames returns the sorted IDs of findings, with "risk:" before those of risks.
func doctorNames(findings []*diagnose.Finding) []string {
	var names []string
	for _, f := range findings {
		names = append(names, strings.TrimPrefix(string(f.Severity)+":"+f.ID, "fault:"))
	}
	slices.Sort(names)
	return names
}

func doctorDescribe(findings []*diagnose.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "\n%s %s: %s\n    %s\n    fix: %s", f.Severity, f.ID, f.Message, strings.Join(f.Evidence, "\n    "), f.Fix)
		for _, effect := range f.Blocks {
			fmt.Fprintf(&text, "\n    blocks: %s", effect.Message)
		}
	}
	return text.String()
}

// doctorUntil examines the cluster until check passes, since controllers take a moment to show a fault.
func doctorUntil(t testing.TB, c *lab.Cluster, check func(*examine.Diagnosis) error) (last *examine.Diagnosis) {
	t.Helper()
	client := doctorClient(t, c.Config)
	labEventually(t, func(ctx context.Context) (err error) {
		if last, err = doctorRun(ctx, client); err != nil {
			return err
		}
		if err = check(last); err != nil {
			_ = cluster.Pause(ctx, time.Second) // an examination is too much work to repeat at once
			return fmt.Errorf("%w\nunchecked: %v%s", err, last.Report.Unchecked, doctorDescribe(last.Findings))
		}
		return nil
	})
	if testing.Verbose() {
		t.Log(doctorDescribe(last.Findings))
	}
	return last
}

// doctorFinds waits until the cluster has these findings and no others, and nothing is unchecked.
func doctorFinds(t testing.TB, c *lab.Cluster, want ...string) []*diagnose.Finding {
	t.Helper()
	return doctorUntil(t, c, func(d *examine.Diagnosis) error {
		if got := doctorNames(d.Findings); !slices.Equal(got, want) || len(d.Report.Unchecked) > 0 {
			return fmt.Errorf("found %v, want %v", got, want)
		}
		return nil
	}).Findings
}

// doctorSays checks that each of the words is somewhere in what a user reads of a finding.
func doctorSays(t testing.TB, f *diagnose.Finding, words ...string) {
	t.Helper()
	text := doctorDescribe([]*diagnose.Finding{f})
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:%s", word, text)
		}
	}
}

func doctorFixes[T diagnose.AutoFix](f *diagnose.Finding) (fixes []T) {
	for _, fix := range f.AutoFixes {
		if c, ok := fix.(T); ok {
			fixes = append(fixes, c)
		}
	}
	return fixes
}

func doctorKeys(t testing.TB, addon testaddon.Options, subject pki.Subject) *testaddon.Keys {
	t.Helper()
	keys, err := addon.NewKeys(subject)
	labCheck(t, err)
	return keys
}

// doctorApply applies the add-on, with pairs of old and new text replaced in its manifest.
func doctorApply(t testing.TB, c *lab.Cluster, addon testaddon.Options, edits ...string) {
	t.Helper()
	manifest := string(addon.Manifest())
	for pair := range slices.Chunk(edits, 2) {
		if !strings.Contains(manifest, pair[0]) {
			t.Fatalf("%q is not in the manifest:\n%s", pair[0], manifest)
		}
		manifest = strings.ReplaceAll(manifest, pair[0], pair[1])
	}
	labCheck(t, c.Apply(t.Context(), []byte(manifest)))
}

func doctorPatch(t testing.TB, c *lab.Cluster, r kinds.Resource, namespace, name, patch string, subresource ...string) {
	t.Helper()
	kind := types.MergePatchType
	if strings.HasPrefix(patch, "[") {
		kind = types.JSONPatchType
	}
	_, err := c.Dynamic.Resource(r.GroupVersion().WithResource(r.Plural)).Namespace(namespace).
		Patch(t.Context(), name, kind, []byte(patch), metav1.PatchOptions{}, subresource...)
	labCheck(t, err)
}

func doctorDelete(t testing.TB, c *lab.Cluster, r kinds.Resource, namespace, name string) {
	t.Helper()
	labCheck(t, c.Dynamic.Resource(r.GroupVersion().WithResource(r.Plural)).Namespace(namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
}

func doctorGet(ctx context.Context, c *lab.Cluster, r kinds.Resource, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Dynamic.Resource(r.GroupVersion().WithResource(r.Plural)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
}

func doctorNamespace(name string) []byte {
	return []byte("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}")
}
