package plan

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// WithTests returns a revision's objects together with its charts' tests. A test takes the place
// of another hook of its name, and never that of an ordinary object.
func WithTests(objects, tests []*manifest.Object, namespace string) []*manifest.Object {
	all := slices.Clone(objects)
	for _, test := range tests {
		id, placed := test.ID(), test.ID()
		placed.Namespace = cmp.Or(placed.Namespace, namespace)
		switch i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.ID() == id || o.ID() == placed }); {
		case i < 0:
			all = append(all, test)
		case wiring.HookOf(&objects[i].Unstructured) != nil:
			all[i] = test
		}
	}
	return all
}

func isTest(item *Item) bool {
	return item.Hook != nil && slices.ContainsFunc(item.Hook.Events, state.IsTestEvent)
}
