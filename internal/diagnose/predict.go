package diagnose

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Forecast holds what will go wrong when a bundle is applied, and what well may.
type Forecast struct{ Certain, Likely []*Finding }

func (f *Forecast) add(finding *Finding, certain bool) {
	switch {
	case finding == nil:
	case certain:
		f.Certain = append(f.Certain, finding)
	default:
		f.Likely = append(f.Likely, finding)
	}
}

// Predict looks for causes in a bundle that has not been written. A cause is
// certain only if the cluster confirms it and nothing in the bundle could fix it.
func Predict(s *Snapshot, bundle *wiring.World) Forecast {
	var forecast Forecast
	for _, w := range bundle.Workloads() {
		if e, ok := declaredElection(w); ok && !hasZeroReplicas(bundle.Object(w.ID)) {
			forecast.add(predictLock(s, bundle, e))
		}
	}
	forecast.addReferences(s, bundle)
	// Each controller has a line to change, but one word on a reference is enough.
	for _, f := range slices.Concat(forecast.Certain, forecast.Likely) {
		if f.Is(LockRefused, LockNoRole, LockNoNamespace) {
			f.root = ""
		}
	}
	return Forecast{Merge(forecast.Certain), Merge(forecast.Likely)}
}

func predictLock(s *Snapshot, bundle *wiring.World, e election) (f *Finding, certain bool) {
	kind, granted := lockKind(e.Workload, e.namespace)
	access, err := ask(s, Access{Account: e.Account(), Verb: "create", Ref: kube.In(kind, e.namespace)})
	fault, _ := ask(s, TryCreate{Ref: kube.In(kind, e.namespace)})
	missing := fault.Class == kube.NamespaceMissing || fault.Class == kube.Forbidden && s.absent(wiring.IDOf(kinds.Namespace, "", e.namespace))
	switch {
	case s.waiting():
		return nil, false
	case access.Denied:
		return e.refused(kind, access.Reason), true
	case fault.Class == kube.Denied, fault.Class == kube.Forbidden && managed.MatchString(fault.Message) && err != nil:
		if leads(s, e) {
			return nil, false
		}
		return e.refused(kind, fault.Message), !changesAdmission(bundle, fault) && !policySpares(s, fault, e.Account())
	case missing && !declaresIn(bundle, e.namespace):
		return lockNamespaceMissing(s, e), len(bundle.Creators(kinds.Namespace, "")) == 0
	case granted || access.Allowed:
		return nil, false
	}
	return predictRole(s, bundle, e, err == nil)
}

// declaresIn reports whether the bundle has the namespace, or a Role for which it will be made.
func declaresIn(bundle *wiring.World, namespace string) bool {
	return bundle.Object(wiring.IDOf(kinds.Namespace, "", namespace)) != nil ||
		slices.ContainsFunc(bundle.Workloads(), func(w *wiring.Workload) bool { return w.ID.Namespace == namespace }) ||
		slices.ContainsFunc(bundle.OfKind(kinds.RoleBinding), func(o *object) bool { return o.GetNamespace() == namespace })
}

// changesAdmission reports whether the bundle declares the policy or webhook that refused.
func changesAdmission(bundle *wiring.World, fault kube.Fault) bool {
	if m := policyName.FindStringSubmatch(fault.Message); m != nil {
		return bundle.Object(policyID("ValidatingAdmissionPolicy", m[1])) != nil || bundle.Object(policyID("ValidatingAdmissionPolicyBinding", m[2])) != nil
	}
	// A policy engine's rules are custom resources, any of which the bundle may change.
	return fault.Webhook != ""
}

// predictRole lays the bundle's roles and bindings over the cluster's, since either may have half of a grant.
func predictRole(s *Snapshot, bundle *wiring.World, e election, reviewed bool) (f *Finding, certain bool) {
	live, err := ask(s, Rights{Namespace: e.namespace})
	objects := []*object{bundle.Object(e.ID)}
	for _, r := range []kinds.Resource{kinds.Role, kinds.RoleBinding, kinds.ClusterRole, kinds.ClusterRoleBinding} {
		objects = append(objects, bundle.OfKind(r)...)
		if err == nil {
			objects = append(objects, filter(live.OfKind(r), func(o *object) bool { return bundle.Object(manifest.IDOf(o)) == nil })...)
		}
	}
	if _, granted := lockKind(wiring.New(objects, nil, nil).Workloads()[0], e.namespace); granted {
		return nil, false
	}
	return e.noRole(), reviewed && err == nil && len(bundle.Creators(kinds.RoleBinding, e.namespace)) == 0
}

// PredictReferences is the part of Predict that only reads: it follows each endpoint to its Service and the source of its CA.
func PredictReferences(s *Snapshot, bundle *wiring.World) Forecast {
	var forecast Forecast
	forecast.addReferences(s, bundle)
	return Forecast{Merge(forecast.Certain), Merge(forecast.Likely)}
}

func (f *Forecast) addReferences(s *Snapshot, bundle *wiring.World) {
	for _, e := range bundle.Endpoints() {
		f.add(predictService(s, bundle, e))
		f.add(predictSource(s, bundle, e))
	}
}
