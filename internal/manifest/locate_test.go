package manifest

import (
	"runtime"
	"testing"
)

const deployment = `# line 1
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: &labels
    a: b
    a.b/c: d
spec:
  template:
    metadata:
      labels:
        <<: *labels
    spec:
      containers:
      - name: web
        env:
        - {name: A, value: old}
        - name: B
          value: b
        - {name: A, value: new}
        ports:
        - containerPort: 80
        - containerPort: 443
          name: https
`

func TestLocateFindsAFieldOrItsNearestParent(t *testing.T) {
	const container = "spec.template.spec.containers[0]"
	o := mustParse(t, deployment)[0].Clone()
	runtime.GC() // so that the tree has to be built again
	for path, want := range map[string]int{
		"":                                 2,
		"nothing":                          2,
		".metadata.name":                   5,
		"metadata.name.deeper[0]":          5,
		"metadata.labels[a.b/c]":           8,
		`metadata.labels["a.b/c"]`:         8,
		"metadata.labels.a.b/c":            8,
		"metadata.labels[missing]":         6,
		"spec.template.metadata.labels[a]": 7,
		container + ".image":               16,
		container + ".env[0].value":        20,
		container + ".env[1].name":         21,
		container + `.env[name="A"]`:       21,
		container + ".env[2]":              17,
		container + ".ports[-1]":           22,
		container + ".ports[":              22,
		`.spec.template.spec.containers[name="web"].ports[containerPort=443,protocol="TCP"].name`: 25,
	} {
		if got := o.Locate(path); got != (Origin{"in.yaml", want}) {
			t.Errorf("%q is at %s, want line %d", path, got, want)
		}
	}
}

func TestLocateWorksInsideJSONLists(t *testing.T) {
	o := mustParse(t, "\n{\"kind\": \"List\", \"items\": [\n"+jsonMap("a")+",\n{\"apiVersion\": \"v1\", \"kind\": \"A\",\n\"metadata\": {\n\"name\": \"b\"}}]}")[1]
	if got := o.Locate("metadata.name").Line; got != 6 {
		t.Errorf("got line %d, want 6", got)
	}
}

func TestAnObjectThatWasNotParsedIsLocatedAtItsOrigin(t *testing.T) {
	o := &Object{Origin: Origin{File: "inventory"}}
	if got := o.Clone().Locate("spec"); got != o.Origin {
		t.Errorf("got %s", got)
	}
}

func TestACloneSharesNoFields(t *testing.T) {
	o := mustParse(t, deployment)[0]
	MapAt(o.Clone().Object, "metadata", "labels")["a"] = "changed"
	if got := o.GetLabels()["a"]; got != "b" {
		t.Errorf("the original's label became %q", got)
	}
}

func TestRenderedTextIsLocatedInTheFileThatItCameFrom(t *testing.T) {
	bundle, err := Parse([]File{{Name: "t.yaml", Data: []byte(widget + "spec: {}\n"), Lines: []int{10, 11, 12, 20}}})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"": "t.yaml:10", "metadata.name": "t.yaml:20", "spec": "t.yaml"} {
		if got := bundle.Objects[0].Locate(path).String(); got != want {
			t.Errorf("%q: got %s, want %s", path, got, want)
		}
	}
}
