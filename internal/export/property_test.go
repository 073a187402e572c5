package export

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// randomDocuments draws a bundle whose objects refer to one another, often in cycles.
func randomDocuments(t *rapid.T, realCA string) []string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "option") }
	documents := []string{configMap("always", "")}
	for i, name := range []string{"a", "b", "c"} {
		other, kind, ca := pick("a", "b", "c"), []string{"Widget", "Gadget", "Certificate"}[i], pick("", "caBundle: Cg==", "caBundle: "+realCA)
		for _, document := range []string{
			configMap(name, "annotations: {argocd.argoproj.io/sync-wave: '"+pick("0", "0", "0", "-1", "1")+"'}"),
			server(name, pick("", mounts("configMap: {name: "+other+"}"), mounts("secret: {secretName: "+other+"}"), mounts("persistentVolumeClaim: {claimName: "+other+"}"))),
			definition(kind, pick("", conversion(other, ca))), custom(kind, name, "secretName: "+other),
			rights(name, pick("*", "", "example.test", "admissionregistration.k8s.io"), pick("*", "configmaps")),
			registration(name, "", hook(name, pick("", "*", "example.test"), pick("*", "", "pods", "configmaps", "widgets"), ca)),
			apiService(name, ca), job(name, pick("", "pre-install", "post-install", "pre-delete"), ""),
			doc("v1", "Secret", name, "", "stringData: {key: value}"), doc("v1", "PersistentVolumeClaim", name, "", "spec: {}"),
		} {
			if rapid.Bool().Draw(t, "included") {
				documents = append(documents, document)
			}
		}
	}
	return documents
}

func TestEveryExportKeepsItsPromises(t *testing.T) {
	realCA := caBundle(t, now.AddDate(1, 0, 0))
	rapid.Check(t, func(t *rapid.T) {
		documents := randomDocuments(t, realCA)
		p, tool := planOf(t, documents...), rapid.SampledFrom(tools).Draw(t, "tool")
		checkAll(t, p)
		shuffled := planOf(t, rapid.Permutation(documents).Draw(t, "shuffled")...)
		if !reflect.DeepEqual(exportOf(t, p, tool).Files, exportOf(t, shuffled, tool).Files) {
			t.Fatalf("the order of the documents changes the export")
		}
	})
}

func TestNamesStayInsideTheFolderAndNeverCollide(t *testing.T) {
	plain := regexp.MustCompile(`^workloads/[a-z][a-z0-9._-]*\.yaml$`)
	part := rapid.SampledFrom([]string{"a", "A", "_", "__", "-", ":", "..", `\`, "é", " x", "*", string(slices.Repeat([]byte("n"), 120))})
	name := rapid.Custom(func(t *rapid.T) string { return part.Draw(t, "first") + part.Draw(t, "second") })
	rapid.Check(t, func(t *rapid.T) {
		var documents []string
		for _, name := range rapid.SliceOfNDistinct(name, 1, 20, rapid.ID).Draw(t, "names") {
			documents = append(documents, doc("rbac.authorization.k8s.io/v1", "ClusterRole", name, "", ""))
		}
		e := exportOf(t, planOf(t, documents...), ConfigSync)
		if r := read(t, e, ConfigSync); len(r.objects) != len(documents) {
			t.Fatalf("%d objects for %d", len(r.objects), len(documents))
		}
		for _, f := range e.Files {
			if !plain.MatchString(f.Path) {
				t.Fatalf("path %q", f.Path)
			}
		}
	})
}

func checkRoundTrip(t tester, f File) {
	content, err := f.Encode()
	var got, want any
	encoded, _ := json.Marshal(f.Documents[0])
	if err := errors.Join(err, yaml.UnmarshalStrict(content, &got), json.Unmarshal(encoded, &want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s reads back differently (%v):\n%.2000s", f.Path, err, content)
	}
}

func TestEveryValueReadsBackAsItWas(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"", " ", "\t", "\n", "\r\n", "\u0085", "\u2028", "\x7f", "\ufeff", "a", "y", "No", "on", "null", "~", "<<", "=", "1", "0x1f", "0o7", "1_0", "1e3", ".5", ".inf",
		"12:30", "2030-01-01", "#", ": ", "- ", "---", "...", "'", `"`, "|", "&", "*", "!", "%", "é", "😀",
	})
	text := rapid.Custom(func(t *rapid.T) (s string) {
		for _, piece := range rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces") {
			s += piece
		}
		return s
	})
	rapid.Check(t, func(t *rapid.T) {
		document := object{"others": []any{nil, true, int64(1) << 52, 0.5, 1e21, object{}, []any{}}}
		for _, s := range rapid.SliceOfN(text, 20, 20).Draw(t, "texts") {
			document[s] = []any{s, object{"key": s}}
		}
		checkRoundTrip(t, File{Documents: []object{document}})
	})
}

func corpus(t *testing.T, pattern string) []string {
	const dir = "../../../shared/corpus"
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("needs %s", dir)
	}
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func corpusPlan(t *testing.T, paths ...string) planned {
	var files []manifest.File
	for _, path := range paths {
		inside, _ := filepath.Glob(filepath.Join(path, "*.yaml"))
		if inside == nil {
			inside = []string{path}
		}
		for _, name := range inside {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, manifest.File{Name: name, Data: data})
		}
	}
	return planOfFiles(t, files...)
}

// The corpus is too large to parse in every run with the race detector. This holds one bundle of each shape.
var corpusSample = []string{"cert-manager/v0.6.2.yaml", "cert-manager/v0.11.0.yaml", "gatekeeper/v3.14.0.yaml", "ingress-nginx/*", "knative-serving/*", "metallb/*", "metrics-server/*"}

func TestTheCorpusExports(t *testing.T) {
	patterns := corpusSample
	if *sweep {
		patterns = []string{"*/*"}
	}
	bundles := [][]string{slices.Concat(corpus(t, "aws-load-balancer-controller/*"), corpus(t, "cert-manager/v1.11.1.yaml"))}
	for _, pattern := range patterns {
		for _, path := range corpus(t, pattern) {
			bundles = append(bundles, []string{path})
		}
	}
	for _, paths := range bundles {
		t.Run(filepath.Base(filepath.Dir(paths[0]))+"/"+filepath.Base(paths[0]), func(t *testing.T) {
			t.Parallel()
			p := corpusPlan(t, paths...)
			checkAll(t, p)
			e := exportOf(t, p, ConfigSync)
			if !reflect.DeepEqual(e.Files, exportOf(t, shuffle(t, p), ConfigSync).Files) {
				t.Error("the order of the documents changes the export")
			}
			for _, f := range e.Files {
				if *sweep || f.Documents[0]["kind"] != "CustomResourceDefinition" {
					checkRoundTrip(t, f)
				}
			}
		})
	}
}

func shuffle(t *testing.T, p planned) planned {
	var objects []*manifest.Object
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(p.Bundle.Items)) {
		objects = append(objects, p.Bundle.Items[i].Clone())
	}
	bundle, err := plan.NewBundle(p.Bundle.Target, objects, nil)
	if err != nil {
		t.Fatal(err)
	}
	return planBundle(bundle, p.Options)
}

func TestTheApplicationFitsArgoCDsSchema(t *testing.T) {
	var schema *crd.Definition
	for _, d := range corpusPlan(t, corpus(t, "argo-cd/*")[0]).World.Definitions() {
		if d.Name == "applications.argoproj.io" {
			schema = d
		}
	}
	p := planOf(t, webhook("op", "", ""), apiService("op", ""), doc("v1", "Secret", "tls", "", "data: {key: ''}"))
	application := documentsIn(exportOf(t, p, ArgoCD), "application.yaml")[0].Object
	if rejected := schema.Rejected("v1alpha1", application); len(rejected) > 0 {
		t.Errorf("it rejects %v", rejected)
	}
	application["spec"].(object)["ignoreDifference"] = []any{}
	if len(schema.Rejected("v1alpha1", application)) == 0 {
		t.Error("the check passes a misspelt field")
	}
}
