package diagnose

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Deletion returns what holds an object that is being deleted. It is empty while the deletion takes its normal course.
func Deletion(s *Snapshot, live *unstructured.Unstructured) []*Finding {
	id := manifest.IDOf(live)
	var holders []*Finding
	switch {
	case wiring.Is(id, kinds.Namespace):
		holders = slices.Concat(heldByDiscovery(s, live), heldByAdmission(s, live), heldByContents(s, live))
	case wiring.Is(id, kinds.CRD):
		holders = heldByObjects(s, live)
	}
	holders = Merge(append(holders, heldByFinalizers(s, []*object{live})...))
	if len(holders) == 0 {
		holders = Merge([]*Finding{overdue(s, live)})
	}
	for _, f := range holders {
		f.holds(id)
	}
	return holders
}

func (f *Finding) holds(id manifest.ID) {
	f.blocks(id, "%s is stuck terminating", id)
	if wiring.Is(id, kinds.Namespace) {
		f.Held = union(f.Held, id.Name)
	}
}

var groupVersion = regexp.MustCompile(`([a-z0-9][a-z0-9.-]*)/(v[a-z0-9]+): `)

// heldByDiscovery finds a dead APIService. The namespace controller cannot rule out that it stores something.
func heldByDiscovery(s *Snapshot, namespace *object) (holders []*Finding) {
	message := trueCondition(namespace, string(corev1.NamespaceDeletionDiscoveryFailure))
	for _, m := range groupVersion.FindAllStringSubmatch(message, -1) {
		if e, ok := s.endpointOf(wiring.IDOf(kinds.APIService, "", m[2]+"."+m[1])); ok {
			holders = append(holders, traceReported(s, e, "").takesDown(e))
		}
	}
	return holders
}

// heldByAdmission finds a webhook or policy that keeps the contents from being listed or deleted.
func heldByAdmission(s *Snapshot, namespace *object) []*Finding {
	message := trueCondition(namespace, string(corev1.NamespaceDeletionContentFailure))
	switch fault := kube.ClassifyText(message); fault.Class {
	case kube.Denied:
		return []*Finding{denied(s, manifest.IDOf(namespace), "the deletion of the objects in", fault)}
	case kube.ConversionDown:
		return []*Finding{Failure(s, fault)}
	case kube.WebhookDown:
		f := Failure(s, fault)
		if e, ok := s.webhookOf(fault); ok && f != nil {
			f.Webhook = fault.Webhook
			f.takesDown(e).autoFix(Exempt{Endpoint: e, Exemption: webhook.Exemption{Namespace: namespace.GetName()}})
		}
		return []*Finding{f}
	}
	return []*Finding{versionMissingIn(s, message)}
}

func denied(s *Snapshot, id manifest.ID, what string, fault kube.Fault) *Finding {
	who, about := "an admission policy", id
	if fault.Webhook != "" {
		who = "webhook " + fault.Webhook
		if e, ok := s.webhookOf(fault); ok {
			about = e.Owner
		}
	}
	return found(DeletionDenied, about, "%s denies %s %s", who, what, id).because(fault.Message).
		fix("do what the message above asks for, or ask the policy's owner for an exception")
}

var remaining = regexp.MustCompile(`([a-z0-9-]+)\.([a-z0-9.-]*) has \d+ resource instances`)

// heldByContents lists only the kinds that the namespace controller says are left.
func heldByContents(s *Snapshot, namespace *object) (holders []*Finding) {
	left := remaining.FindAllStringSubmatch(trueCondition(namespace, string(corev1.NamespaceContentRemaining)), -1)
	if len(left) == 0 {
		return nil
	}
	for _, r := range s.catalog().All() {
		if slices.ContainsFunc(left, func(m []string) bool { return m[1] == r.Plural && m[2] == r.Group }) {
			holders = append(holders, heldByCollection(s, kube.In(r, namespace.GetName()))...)
		}
	}
	return holders
}

func heldByObjects(s *Snapshot, live *object) (holders []*Finding) {
	definition, err := crd.Read(live)
	if err != nil || len(definition.Served()) == 0 {
		return nil
	}
	if e, ok := s.endpointOf(manifest.IDOf(live)); ok && !s.uncalled(e) {
		_, words := ready.Condition(live, "Terminating")
		if !strings.Contains(words, "conversion webhook") {
			words = ""
		}
		f := traceReported(s, e, words).takesDown(e)
		if holders = append(holders, f); f != nil && words != "" {
			return holders
		}
	}
	if f := first(s, definition, versionMissing); f != nil || s.waiting() {
		return []*Finding{f}
	}
	return append(holders, heldByCollection(s, kube.In(definition.Readable(), ""))...)
}

func heldByCollection(s *Snapshot, ref kube.Ref) []*Finding {
	objects, err := ask(s, List{Ref: ref, Filter: kube.Filter{MetadataOnly: true}})
	if err != nil {
		return []*Finding{Failure(s, kube.Classify(err))}
	}
	return heldByFinalizers(s, filter(objects, func(o *object) bool { return o.GetDeletionTimestamp() != nil }))
}

// overdue reports a deletion that nothing explains, with what the object itself says.
func overdue(s *Snapshot, live *object) *Finding {
	limit := startUp
	failing := trueCondition(live, string(corev1.NamespaceDeletionDiscoveryFailure)) + trueCondition(live, string(corev1.NamespaceDeletionContentFailure))
	if s.NoRunActive && failing == "" {
		limit = recent
	}
	if s.Now.Sub(live.GetDeletionTimestamp().Time) < limit {
		return nil
	}
	id := manifest.IDOf(live)
	f := found(DeletionStuck, id, "%s has been terminating since %s", id, date(live.GetDeletionTimestamp().Time)).
		fix("see what it waits for with").run(kubectl("describe", id))
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		f.because("its finalizers: " + few(finalizers))
	}
	if !wiring.Is(id, kinds.Namespace) {
		return f
	}
	for _, c := range as[corev1.Namespace](live).Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			f.because(c.Message)
		}
	}
	return f.autoFix(Touch{id.Name}).
		fix("do not remove the namespace's finalizer, which would leave its objects behind. Fix any errors shown above, then make Kubernetes retry with").runRepair()
}
