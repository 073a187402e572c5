package engine

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestAFaultLiesInTheLastObjectThatStartsBeforeIt(t *testing.T) {
	at := func(file string, line int) manifest.Origin { return manifest.Origin{File: file, Line: line} }
	second, first, other := &manifest.Object{Origin: at("a.yaml", 10)}, &manifest.Object{Origin: at("a.yaml", 3)}, &manifest.Object{Origin: at("b.yaml", 5)}
	for place, want := range map[manifest.Origin]*manifest.Object{
		at("a.yaml", 2): nil, at("a.yaml", 3): first, at("a.yaml", 9): first, at("a.yaml", 10): second, at("a.yaml", 99): second,
		at("b.yaml", 99): other, at("c.yaml", 99): nil,
	} {
		if declaredAt([]*manifest.Object{second, first, other}, place) != want {
			t.Errorf("%v is put in the wrong object", place)
		}
	}
}
