package inventory

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// sample returns the Secrets of a stored inventory, its head first. The file
// stands for what is in users' clusters, and must never be regenerated.
func sample(t testing.TB) []corev1.Secret { return sampleIn(t, "testdata/format1.yaml") }

func sampleIn(t testing.TB, path string) []corev1.Secret {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var list corev1.SecretList
	if err := yaml.Unmarshal(text, &list); err != nil {
		t.Fatal(err)
	}
	return list.Items
}

func sampleInventory() *Inventory {
	return &Inventory{
		Bundle: "demo", Namespace: "apps",
		Records: []state.Record{
			{
				ID: manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "apps", Name: "web"}, UID: "uid-1", Hash: "h1", Seen: "s1",
				ResourceVersion: "7", Ready: true, Origin: manifest.Origin{File: "web.yaml", Line: 3},
			},
			{ID: manifest.ID{Group: "batch", Kind: "Job", Namespace: "apps", Name: "check"}, Hash: "h2", Unverified: true, Hook: true},
			{ID: manifest.ID{Group: "apps", Kind: "ReplicaSet", Namespace: "apps", Name: "web-1"}, UID: "uid-3", Orphan: true},
		},
		Revisions: []Revision{{
			Number: 3, Time: noon, Objects: 1, Sources: []string{"web.yaml"}, Converged: true, RollbackOf: 1,
			Digest: "d3", Chunks: []string{"slipway.demo.sample2345-0"},
		}},
	}
}

func sampleObject() *manifest.Object {
	o := &manifest.Object{Origin: manifest.Origin{File: "web.yaml", Line: 3}}
	o.Object = map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": "web", "namespace": "apps"},
		"spec": map[string]any{"replicas": int64(2), "large": int64(1<<62 + 1), "share": 0.5, "text": "<é>\n"},
	}
	return o
}

func readHead(data map[string][]byte) (*Inventory, error) {
	h, err := parseHead(data, "demo")
	if err != nil {
		return nil, err
	}
	return unpack(h.index, "demo")
}

var sameInventory = cmp.Options{cmp.AllowUnexported(Revision{}), cmpopts.IgnoreUnexported(Inventory{}), cmpopts.EquateEmpty()}

func TestFormat1StaysReadable(t *testing.T) {
	secrets := sample(t)
	inv, err := readHead(secrets[0].Data)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sampleInventory(), inv, sameInventory); diff != "" {
		t.Error(diff)
	}
	contents, err := decodeManifests(secrets[1].Data[chunkKey], 1)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sampleObject(), contents.Objects[0], cmpopts.IgnoreUnexported(manifest.Object{})); diff != "" {
		t.Error(diff)
	}
}

func TestAnIndexWithoutChartsIsStillWrittenAsInFormat1(t *testing.T) {
	want, _ := decompress(sample(t)[0].Data[indexKey], maxIndexSize)
	inv := sampleInventory()
	slices.Reverse(inv.Records)
	var written bytes.Buffer
	if err, got := writeIndex(&written, inv), written.Bytes(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestADamagedHeadIsRefused(t *testing.T) {
	good := sample(t)[0].Data
	packed := func(text string) []byte {
		data, _ := compress([]byte(text), maxIndexSize)
		return data
	}
	huge := slices.Clone(good[indexKey])
	binary.LittleEndian.PutUint32(huge[len(huge)-4:], maxIndexSize+1)
	for name, tc := range map[string]struct {
		key   string
		value []byte
		want  string
	}{
		"no format":       {formatKey, nil, "no format number"},
		"newer format":    {formatKey, []byte("3"), "it has format 3"},
		"no index":        {indexKey, nil, "is missing"},
		"not gzip":        {indexKey, []byte("text"), "truncated or corrupt"},
		"too large":       {indexKey, huge, "limit of 256 MiB"},
		"not JSON":        {indexKey, packed("{"), "truncated or corrupt"},
		"empty":           {indexKey, packed("{}"), "belongs to bundle"},
		"another bundle":  {indexKey, packed(`{"bundle":"other"}`), `belongs to bundle "other"`},
		"nameless record": {indexKey, packed(`{"bundle":"demo","records":[{}]}`), "without a kind or a name"},
		"disorder":        {indexKey, packed(`{"bundle":"demo","revisions":[{"number":2},{"number":2}]}`), "out of order"},
		"foreign chunk":   {moreKey, []byte("slipway.demo./../x"), "cannot be parts"},
		"repeated chunk":  {moreKey, []byte("slipway.demo.a\nslipway.demo.a"), "cannot be parts"},
	} {
		data := maps.Clone(good)
		data[tc.key] = tc.value
		if _, err := readHead(data); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestNoCutOrChangedByteGivesAnotherInventory(t *testing.T) {
	good := sample(t)[0].Data[indexKey]
	for i := range good {
		if _, err := unpack(good[:i], "demo"); err == nil {
			t.Errorf("the first %d bytes were accepted", i)
		}
		altered := slices.Clone(good)
		altered[i] ^= 0x10
		if inv, err := unpack(altered, "demo"); err == nil && !cmp.Equal(sampleInventory(), inv, sameInventory) {
			t.Errorf("a change of byte %d went unnoticed", i)
		}
	}
}

func TestManifestsWithAnObjectTooFewOrTooManyAreRefused(t *testing.T) {
	for _, count := range []int{0, 2} {
		if _, err := decodeManifests(sample(t)[1].Data[chunkKey], count); !errors.Is(err, errCorrupt) {
			t.Errorf("expecting %d: got %v", count, err)
		}
	}
}

func TestWhatCouldNotBeReadIsNotWritten(t *testing.T) {
	if _, err := compress(make([]byte, 1<<20+1), 1<<20); err == nil {
		t.Error("content over the limit was compressed")
	}
	if _, err := newDraft(&Inventory{Bundle: "demo", Records: []state.Record{{}}}); err == nil {
		t.Error("a record without a name was encoded")
	}
}

func TestAnyRecordsSurviveStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inv := New("demo")
		for _, r := range rapid.SliceOfDistinct(rapid.Make[state.Record](), func(r state.Record) manifest.ID { return r.ID }).Draw(t, "records") {
			r.ID.Kind, r.ID.Name = r.ID.Kind+"K", r.ID.Name+"n"
			inv.Records = append(inv.Records, r)
		}
		d, err := newDraft(inv)
		if err != nil {
			t.Fatal(err)
		}
		got, err := readHead(d.head.data())
		slices.SortFunc(inv.Records, func(a, b state.Record) int { return a.ID.Compare(b.ID) })
		if diff := cmp.Diff(inv, got, sameInventory); err != nil || diff != "" || got.stored.sum != d.sum {
			t.Fatal(err, diff)
		}
	})
}

// FuzzStoredContent also compresses its input, which gets it past the checksum.
func FuzzStoredContent(f *testing.F) {
	for _, packed := range [][]byte{sample(f)[0].Data[indexKey], sample(f)[1].Data[chunkKey]} {
		plain, _ := decompress(packed, maxIndexSize)
		f.Add(packed)
		f.Add(plain)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parseHead(map[string][]byte{formatKey: []byte("1"), writeKey: data, indexKey: data, moreKey: data}, "demo")
		packed, _ := compress(data, maxIndexSize)
		for _, input := range [][]byte{data, packed} {
			if c, err := decodeManifests(input, 1); err == nil && len(c.Objects) != 1 {
				t.Errorf("got %d objects", len(c.Objects))
			}
			inv, err := unpack(input, "demo")
			if err != nil {
				continue
			}
			d, err := newDraft(inv)
			if err != nil {
				t.Fatalf("what was read cannot be written: %v", err)
			}
			if again, err := readHead(d.head.data()); err != nil || len(again.Records) != len(inv.Records) {
				t.Fatalf("what was written cannot be read: %v", err)
			}
		}
	})
}

func compress(plain []byte, limit int) ([]byte, error) {
	c := newCompressor(limit)
	if _, err := c.Write(plain); err != nil {
		return nil, err
	}
	return c.finish()
}
