package probe

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// proberOfOneConfigMap asks a server whose one ConfigMap has the label skip, and which echoes patches.
func proberOfOneConfigMap(t *testing.T, namespaceFields string) *Prober {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPatch:
			var patch any
			_ = json.NewDecoder(r.Body).Decode(&patch)
			_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "patch": patch})
		case strings.HasSuffix(r.URL.Path, "/configmaps"):
			fmt.Fprint(w, `{"kind": "ConfigMapList", "items": [{"metadata": {"namespace": "shop", "name": "mine", "labels": {"skip": "yes"}}}]}`)
		default:
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"%s}}`, namespaceFields)
		}
	}))
	t.Cleanup(server.Close)
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return NewProber(client, wiring.New(nil, nil, nil), "shop", nil)
}

func onUpdates() wiring.Endpoint {
	all := []string{"*"}
	return wiring.Endpoint{Admission: wiring.Admission{FailClosed: true, Rules: []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Update}, Rule: admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: all},
	}}}}
}

func TestAnUpdateProbeTakesOffALabelThatWouldSkipTheWebhook(t *testing.T) {
	p, e := proberOfOneConfigMap(t, ""), onUpdates()
	e.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "skip", Operator: metav1.LabelSelectorOpDoesNotExist}}}
	reply, err := p.send(t.Context(), p.existing(t.Context(), e, kinds.ConfigMap), "")
	if err != nil {
		t.Fatal(err)
	}
	changes := manifest.Field[map[string]any](reply.Object, "patch", "metadata", "labels")
	if value, named := changes["skip"]; !named || value != nil {
		t.Errorf("the patch has the labels %v", changes)
	}
}

func TestAnObjectInATerminatingNamespaceProvesNoWebhook(t *testing.T) {
	p, e := proberOfOneConfigMap(t, `, "labels": {"policy": "strict"}, "deletionTimestamp": "2026-01-01T00:00:00Z"`), onUpdates()
	e.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"policy": "strict"}}
	if s := p.existing(t.Context(), e, kinds.ConfigMap); s.direct {
		t.Errorf("%s counts as sure to reach it", s.ref)
	}
}

func TestAProbeIsLabelledToPassAnySelector(t *testing.T) {
	for _, text := range []string{"a=b", "a in (x, y)", "a", "!a", "a notin (own)", "a in (x), !b, c=d", "a=y, a in (x, y)"} {
		selector, err := metav1.ParseToLabelSelector(text)
		if err != nil {
			t.Fatal(err)
		}
		e := wiring.Endpoint{Admission: wiring.Admission{ObjectSelector: selector}}
		if set := satisfy(labels.Set{"a": "own", "b": "own"}, selector); !e.Selects(set, nil) {
			t.Errorf("%s does not take %v", text, set)
		}
	}
}
