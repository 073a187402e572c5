package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type object = unstructured.Unstructured

// get returns an object, and whether it is known to be there or absent. It guesses at
// version v1, which is exact for built-in kinds and spares discovery for most others.
func (s *Snapshot) get(id manifest.ID) (o *object, known bool) {
	ref := kube.V1(id)
	if o, err := ask(s, Get{Ref: ref}); o != nil || err != nil || kinds.Builtin(id.Group) {
		return o, err == nil
	}
	catalog, err := ask(s, Kinds{})
	if err != nil {
		return nil, false
	}
	resource, served := catalog.Preferred(id.GroupKind())
	if !served {
		return nil, !catalog.Silent(id.Group)
	}
	o, err = ask(s, Get{Ref: kube.At(resource, id.Namespace, id.Name)})
	return o, err == nil
}

// catalog is empty where discovery fails, so that a rule finds no kind to go on with.
func (s *Snapshot) catalog() *kinds.Catalog {
	if catalog, err := ask(s, Kinds{}); err == nil {
		return catalog
	}
	return &kinds.Catalog{}
}

// definition returns a live CRD, or nil.
func (s *Snapshot) definition(id manifest.ID) (d *crd.Definition) {
	if live, _ := s.get(id); live != nil {
		d, _ = crd.Read(live)
	}
	return d
}

func (s *Snapshot) absent(id manifest.ID) bool {
	o, known := s.get(id)
	return known && o == nil
}

func (s *Snapshot) list(r kinds.Resource, namespace, labels string) (all []*object, known bool) {
	all, err := ask(s, List{Ref: kube.In(r, namespace), Filter: kube.Filter{Labels: labels}})
	return all, err == nil
}

// inOtherNamespaces returns the objects of id's kind and name in other namespaces.
func (s *Snapshot) inOtherNamespaces(id manifest.ID) []manifest.ID {
	filter := kube.Named(id.Name)
	filter.MetadataOnly = true
	all, _ := ask(s, List{Ref: kube.In(kube.V1(id).Resource, ""), Filter: filter})
	var others []manifest.ID
	for _, o := range all {
		if o.GetNamespace() != id.Namespace && o.GetDeletionTimestamp() == nil {
			others = append(others, manifest.IDOf(o))
		}
	}
	return others
}

// workloads returns the Deployments, StatefulSets and DaemonSets of a namespace, and then its Jobs.
func (s *Snapshot) workloads(namespace string) (all []*object, known bool) {
	known = true
	for _, r := range []kinds.Resource{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.Job} {
		some, ok := s.list(r, namespace, "")
		all, known = append(all, some...), known && ok
	}
	return all, known
}

// pods returns the pods of a workload in all its revisions, apart from those on their way out.
func (s *Snapshot) pods(w *wiring.Workload) (pods []*corev1.Pod, known bool) {
	if wiring.Is(w.ID, kinds.Pod) {
		pod, known := s.get(w.ID)
		return livePods([]*object{pod}), known
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(w.Selector, &metav1.LabelSelector{MatchLabels: w.Labels}))
	if err != nil || selector.Empty() {
		return nil, false
	}
	all, known := s.list(kinds.Pod, w.ID.Namespace, selector.String())
	return livePods(all), known
}

// livePods puts the newest first.
func livePods(all []*object) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, o := range all {
		if o != nil && o.GetDeletionTimestamp() == nil {
			pods = append(pods, as[corev1.Pod](o))
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return pods
}

func podID(pod *corev1.Pod) manifest.ID { return wiring.IDOf(kinds.Pod, pod.Namespace, pod.Name) }

// age returns how long ago an object was created.
func (s *Snapshot) age(o metav1.Object) time.Duration {
	return s.Now.Sub(o.GetCreationTimestamp().Time)
}

// warnings returns an object's warning events, the latest first, or only those with one of the reasons.
func (s *Snapshot) warnings(o metav1.Object, reasons ...string) []*corev1.Event {
	filter := kube.Filter{Fields: "type=Warning,involvedObject.uid=" + string(o.GetUID())}
	all, _ := ask(s, List{Ref: kube.In(kinds.Event, cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)), Filter: filter})
	var events []*corev1.Event
	for _, o := range all {
		if e := as[corev1.Event](o); len(reasons) == 0 || slices.Contains(reasons, e.Reason) {
			events = append(events, e)
		}
	}
	slices.Reverse(events) // their names end in the time, which settles ties within a second
	slices.SortStableFunc(events, func(a, b *corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	return events
}

func lastSeen(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
}

// as reads an object that the API server has validated, so all of it fits its type.
func as[T any](o *object) *T {
	value := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, value)
	return value
}

func text(o *object, path ...string) string { return manifest.Field[string](o.Object, path...) }

func number(o *object, path ...string) int64 { return manifest.Field[int64](o.Object, path...) }

// trueCondition returns the words of a condition that is true, or "".
func trueCondition(o *object, kind string) string {
	if status, words := ready.Condition(o, kind); status == "True" {
		return cmp.Or(words, kind)
	}
	return ""
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
