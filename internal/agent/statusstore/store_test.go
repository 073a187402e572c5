package statusstore

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/event"
)

func stored(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{key: text}}
}

func TestFormat1OpensAndIsLaidOverTheInventories(t *testing.T) {
	sample, _ := os.ReadFile("testdata/format1.json")
	record, err := decode(stored(string(sample)))
	if err != nil || record.Encode() != strings.TrimSpace(string(sample)) {
		t.Fatalf("%v: it is written back as\n%s", err, record.Encode())
	}
	overview := Combine([]Record{record}, []event.Summary{
		{Name: "app", Latest: event.Revision{Number: 4}}, {Name: "old", Latest: event.Revision{Number: 2}}, {Name: "manual", Latest: event.Revision{Number: 1, Converged: true}},
	})
	var got []string
	for _, b := range overview.Bundles {
		got = append(got, fmt.Sprintf("%s %s %s %d %s", b.Name, b.Agent, b.State, b.Revision, b.Commit))
	}
	if diff := cmp.Diff([]string{"app agent failing 4 bbbb", "manual  ready 1 ", "old agent removed 2 "}, got); diff != "" || overview.Healthy {
		t.Errorf("healthy: %t\n%s", overview.Healthy, diff)
	}
	if _, err := decode(stored(`{"format":2}`)); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later format gives %v", err)
	}
}

func TestARecordFitsIntoAConfigMapAndCountsWhatItLeavesOut(t *testing.T) {
	bundle := event.Sync{Objects: slices.Repeat([]event.Outcome{{Message: strings.Repeat("x", 1000)}}, 100)}
	encoded := Record{Bundles: slices.Repeat([]event.Sync{bundle}, 100)}.Encode()
	record, err := decode(stored(encoded))
	if err != nil {
		t.Fatal(err)
	}
	if b := record.Bundles[99]; len(encoded) > maxSize || len(b.Objects) == 0 || len(b.Objects)+b.Omitted != 100 {
		t.Errorf("%d bytes list %d objects and omit %d", len(encoded), len(b.Objects), b.Omitted)
	}
}
