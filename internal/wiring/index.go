package wiring

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A podIndex finds workloads by the labels of their pods, so that a selector is
// not tried on a whole namespace.
type podIndex map[podLabel][]*Workload

// A podLabel without a key stands for every pod of the namespace.
type podLabel struct{ namespace, key, value string }

func (x podIndex) add(w *Workload) {
	all := podLabel{namespace: w.ID.Namespace}
	x[all] = append(x[all], w)
	for key, value := range w.Labels {
		if label := (podLabel{w.ID.Namespace, key, value}); label != all {
			x[label] = append(x[label], w)
		}
	}
}

// candidates returns the workloads with the rarest of the labels, among which are all that have every one.
func (x podIndex) candidates(namespace string, labels map[string]string) []*Workload {
	fewest := x[podLabel{namespace: namespace}]
	for key, value := range labels {
		if bearers := x[podLabel{namespace, key, value}]; len(bearers) < len(fewest) {
			fewest = bearers
		}
	}
	return fewest
}

// A nameIndex finds objects by a name, which is often the same in every namespace. It is sorted by that name and then by namespace.
type nameIndex []nameEntry

type nameEntry struct {
	name, namespace string
	object          *unstructured.Unstructured
}

func (e nameEntry) compare(other nameEntry) int {
	return cmp.Or(strings.Compare(e.name, other.name), strings.Compare(e.namespace, other.namespace))
}

// indexNames indexes the objects for which nameOf has a name.
func indexNames(objects []*unstructured.Unstructured, nameOf func(*unstructured.Unstructured) string) (x nameIndex) {
	for _, object := range objects {
		if name := nameOf(object); name != "" {
			x = append(x, nameEntry{name, object.GetNamespace(), object})
		}
	}
	slices.SortStableFunc(x, nameEntry.compare)
	return x
}

// near returns what a name can mean in a namespace. A cluster-scoped object may
// mean any namespace: it finds Secrets in one that only its controller knows.
func (x nameIndex) near(namespace, name string) (ids []manifest.ID) {
	for _, in := range slices.Compact([]string{namespace, ""}) {
		i, _ := slices.BinarySearchFunc(x, nameEntry{name: name, namespace: in}, nameEntry.compare)
		for ; i < len(x) && x[i].name == name && (x[i].namespace == in || namespace == ""); i++ {
			ids = append(ids, manifest.IDOf(x[i].object))
		}
	}
	return ids
}
