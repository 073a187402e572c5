package inventory

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/state"
)

func sampleChart(revision int) *state.Chart {
	return &state.Chart{
		ChartSummary: state.ChartSummary{Release: "web", Namespace: "apps", Revision: revision, Name: "nginx", Version: "1.2.3", Digest: "c1"},
		Metadata:     json.RawMessage(`{"name":"nginx"}`), Values: map[string]any{"replicas": 2.0}, Notes: "Welcome",
		Documents:  []state.Document{{Template: "nginx/templates/test.yaml", Text: "kind: Pod\n", Lines: []int{1}, Events: []string{"test"}}},
		HelmValues: map[string]any{"replicas": 3.0}, Secrets: []string{"Zq7-generated"},
		Render: &state.Render{
			Revision: 1, IsInstall: true, Time: noon, Rotation: "may", Output: "o1", Basis: "b1", RenewAt: noon,
			Reads: state.Reads{Files: "f1", Versions: "v1.34.0 v4.3", APIs: map[string]bool{"a/v1": false}, Lookups: []state.Lookup{
				{Query: state.Query{APIVersion: "v1", Kind: "Secret", Namespace: "apps", Name: "web"}, Outside: "l1", Own: []map[string]any{{"kind": "Secret"}}},
			}},
			Generated: []state.Call{{
				CallID: state.CallID{Template: "nginx/templates/secret.yaml", Function: "randAlpha", Number: 1}, Arguments: "a1",
				Result: []string{"New"}, Derived: []string{"old"}, Replaced: map[string]string{"new": "old"},
			}},
		},
	}
}

func TestARevisionKeepsItsCharts(t *testing.T) {
	inv := New("demo")
	for i, step := range []struct {
		charts    []*state.Chart
		changed   bool
		revisions int
	}{
		{nil, true, 1},
		{[]*state.Chart{sampleChart(1)}, true, 1}, // as in a revision from before charts were recorded
		{[]*state.Chart{sampleChart(1)}, false, 1},
		{[]*state.Chart{sampleChart(2)}, true, 2},
	} {
		changed, err := inv.Stage("same", Contents{}, step.charts, 0, noon)
		if err != nil || changed != step.changed || len(inv.Revisions) != step.revisions {
			t.Fatalf("step %d: changed is %v, with %d revisions: %v", i, changed, len(inv.Revisions), err)
		}
		got, err := (&Store{}).Charts(t.Context(), inv, step.revisions)
		if diff := cmp.Diff(step.charts, got); diff != "" || err != nil {
			t.Errorf("step %d: %v %s", i, err, diff)
		}
	}
}

func TestFormat2StaysReadable(t *testing.T) {
	secrets := sampleIn(t, "testdata/format2.yaml")
	inv, err := readHead(secrets[0].Data)
	if err != nil {
		t.Fatal(err)
	}
	want := []*state.Chart{sampleChart(1)}
	if r := inv.Latest(); !slices.Equal(r.Charts, state.Summaries(want)) || !slices.Equal(r.ChartChunks, []string{secrets[2].Name}) {
		t.Errorf("the index has %+v", r)
	}
	got, err := decodeCharts(secrets[2].Data[chunkKey], 1)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestAnIndexWithChartsIsStillWrittenAsInFormat2(t *testing.T) {
	packed := sampleIn(t, "testdata/format2.yaml")[0].Data[indexKey]
	inv, err := unpack(packed, "demo")
	if err != nil {
		t.Fatal(err)
	}
	want, _ := decompress(packed, maxIndexSize)
	var written bytes.Buffer
	if err, got := writeIndex(&written, inv), written.Bytes(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
