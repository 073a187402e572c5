package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/state"
)

// database returns a command line with a password and a host in an object of some kind, which a StatefulSet uses.
func database(kind, password, host string) commandLine {
	user := strings.Replace(databaseDoc, "secretRef", map[string]string{"Secret": "secretRef", "ConfigMap": "configMapRef"}[kind], 1)
	return commandLine{"chart/a": user, "chart/b": fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: password}, data: {password: %s, host: %s}}", kind, password, host)}
}

// withDatabase installs one whose password is generated, and whose volume has the given claim.
func withDatabase(t *testing.T, kind, claim string) *situation {
	s := newSituation(t)
	s.generated = []string{kind + "/password/password"}
	s.ran(database(kind, "b2xk", "b2xk"))
	s.snapshot.Volumes.Add("ns", dependentOf(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ns, name: "+claim+"}}"), nil, "")
	return s
}

func TestAGeneratedValueThatOpensAVolumeIsNotReplacedUnasked(t *testing.T) {
	for name, test := range map[string]struct {
		password, host, claim string
		generated, replaced   bool
	}{
		"a value in its place":       {password: "bmV3", host: "b2xk", claim: "data-db-0", replaced: true},
		"an empty one":               {password: "''", host: "b2xk", claim: "data-db-0", replaced: true},
		"the same value, declared":   {password: "b2xk", host: "bmV3", claim: "data-db-0"},
		"another entry":              {password: "b2xk", host: "bmV3", claim: "data-db-0", generated: true},
		"a text around the password": {password: "bmV3", host: "b2xk", claim: "data-db-0", generated: true},
		"a volume that has gone":     {password: "bmV3", host: "b2xk", claim: "other"},
	} {
		for _, kind := range []string{"Secret", "ConfigMap"} {
			s := withDatabase(t, kind, test.claim)
			if !test.generated {
				s.generated = nil
			}
			for _, asked := range []bool{false, true} {
				p := s.draftOf("ns", database(kind, test.password, test.host), Options{ApplyOptions: event.ApplyOptions{DeleteData: asked}}).Build()
				if slices.Contains(causeIDs(p.Refusals), replacesValues) != (test.replaced && !asked) || p.BacksUp != test.replaced {
					t.Errorf("%s in a %s, asked %t: backs up is %t, and the refusals are %v", name, kind, asked, p.BacksUp, p.Refusals)
				}
			}
		}
	}
}

func TestAGeneratedValueInAConfigMapStaysWithItsVolume(t *testing.T) {
	for claim, want := range map[string]Fate{"data-db-0": Retained, "other": Deleted} {
		s := withDatabase(t, "ConfigMap", claim)
		record := s.record("ConfigMap ns/password")
		if got, _ := s.draftOf("ns", commandLine{"chart/c": numbered("c", 1)}, Options{}).Fate(record, s.snapshot.Live[record.ID], Impact{}); got != want {
			t.Errorf("beside the claim %s its fate is %d, want %d", claim, got, want)
		}
	}
}

func TestAnAdoptionThatTakesASecretsValuesHasToBeAskedFor(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ns}, data: {%s}}"
	for declared, loses := range map[string]bool{"a: b2xk, b: b2xk": false, "a: b2xk, b: b2xk, c: bmV3": false, "a: bmV3, b: b2xk": true, "a: b2xk": true} {
		s, live := newSituation(t), liveObject(t, fmt.Sprintf(secret, "a: b2xk, b: b2xk"))
		setManager(live, "kubectl-client-side-apply", "Update", fieldSetOf(managed(live)))
		s.exists(live)
		for _, asked := range []bool{false, true} {
			p := s.plan(Options{ApplyOptions: event.ApplyOptions{TakeOwnership: asked}}, fmt.Sprintf(secret, declared)).finish()
			if len(p.Refusals) > 0 != (loses && !asked) || p.BacksUp != loses {
				t.Errorf("%s, asked %t: backs up is %t, and the refusals are %v", declared, asked, p.BacksUp, p.Refusals)
			}
		}
	}
}

func TestAConfigMapIsKeptOnlyForKeysThatTheBundleGaveNoValue(t *testing.T) {
	line := commandLine{"a": "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {colour: blue, id: ''}}"}
	for key, goes := range map[string]bool{"colour": true, "id": false, "other": false} {
		s := newSituation(t).ran(line)
		record := s.record("ConfigMap ns/c")
		live := s.snapshot.Live[record.ID]
		writtenBy("kubectl-edit", "red", "data", key)(s, live)
		owned := fieldSetOf(managed(live))
		delete(child(owned, "f:data"), "f:"+key)
		setManager(live, kube.Manager, "Apply", owned)
		pruned, _ := s.draftOf("ns", commandLine{"a": numbered("rest", 1)}, Options{}).Fate(record, live, Impact{})
		record.Keys = nil // as in an earlier release's record
		deleted, _ := s.draftOf("ns", line, Options{Operation: Delete}).Fate(record, live, Impact{})
		if pruned.Goes() != goes || deleted.Goes() != goes {
			t.Errorf("with %s edited, its fate is %d in a prune and %d in a delete", key, pruned, deleted)
		}
	}
}

func TestOnlyARecreateThatLosesSomethingNeedsABackup(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: x}, spec: {type: %s, clusterIP: 198.18.0.%d}}"
	for kind, want := range map[string]bool{"ClusterIP": false, loadBalancer: true} {
		s := newSituation(t).installed(fmt.Sprintf(service, kind, 1), configMapDoc("pruned", ""))
		if got := s.plan(Options{ApplyOptions: event.ApplyOptions{AllowRecreate: true}}, fmt.Sprintf(service, kind, 2), configMapDoc("new", "")).finish().BacksUp; got != want {
			t.Errorf("for the type %s, backs up is %t", kind, got)
		}
	}
}

func TestHelmKeepsItsRecordUntilTheObjectsAreSeenToWork(t *testing.T) {
	for name, test := range map[string]struct {
		wait           event.Wait
		pod            string
		ready, retires bool
	}{
		"a run that waits":          {wait: event.WaitAll, pod: "hostname: new", retires: true},
		"a change without a wait":   {wait: event.WaitNone, pod: "hostname: new", ready: true},
		"a wait for the APIs alone": {wait: event.WaitAPIs, pod: "hostname: new", ready: true},
		"what is still not ready":   {wait: event.WaitNone},
		"what has become ready":     {wait: event.WaitNone, ready: true, retires: true},
	} {
		s := newSituation(t).installed(deploymentDoc("web", ""))
		if s.inventory.Takeovers = []state.Release{{Namespace: "ns", Name: "web"}}; test.ready {
			s.snapshot.Live[s.inventory.Records[0].ID].Object["status"] = map[string]any{
				"replicas": int64(1), "updatedReplicas": int64(1), "readyReplicas": int64(1), "availableReplicas": int64(1),
				"conditions": []any{map[string]any{"type": "Available", "status": "True"}},
			}
		}
		p := s.plan(Options{ApplyOptions: event.ApplyOptions{Wait: test.wait}}, deploymentDoc("web", test.pod)).finish()
		if got := slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Action == event.ActionRetire }); got != test.retires || p.Unproven == got {
			t.Errorf("%s: Helm's record is changed is %t, and unproven is %t", name, got, p.Unproven)
		}
	}
}
