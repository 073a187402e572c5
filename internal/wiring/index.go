package wiring

import (
	"slices"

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

// A nameIndex finds objects by a name, which is often the same in every namespace.
type nameIndex struct {
	anywhere map[string][]manifest.ID
	placed   map[placedName][]manifest.ID
}

type placedName struct{ namespace, name string }

func newNameIndex() nameIndex {
	return nameIndex{map[string][]manifest.ID{}, map[placedName][]manifest.ID{}}
}

func (x nameIndex) add(name string, id manifest.ID) {
	place := placedName{id.Namespace, name}
	x.anywhere[name], x.placed[place] = append(x.anywhere[name], id), append(x.placed[place], id)
}

// near returns what a name can mean in a namespace. A cluster-scoped object may
// mean any namespace: it finds Secrets in one that only its controller knows.
func (x nameIndex) near(namespace, name string) []manifest.ID {
	if namespace == "" {
		return x.anywhere[name]
	}
	return slices.Concat(x.placed[placedName{namespace, name}], x.placed[placedName{"", name}])
}
