package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	passwordDoc = "{apiVersion: v1, kind: Secret, metadata: {name: password}, data: {a: eA==}}"
	databaseDoc = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: ns}, spec: {volumeClaimTemplates: [{metadata: {name: data}}],
		template: {spec: {containers: [{name: main, envFrom: [{secretRef: {name: password}}]}]}}}}`
)

func (s *situation) record(object string) *state.Record {
	return &s.inventory.Records[slices.IndexFunc(s.inventory.Records, func(r state.Record) bool { return r.ID.String() == object })]
}

func dependentOf(t *testing.T, document string, owners ...string) []Dependent {
	d := Dependent{Object: liveObject(t, document)}
	for _, owner := range owners {
		d.Ancestors = append(d.Ancestors, types.UID("uid of "+owner))
	}
	return []Dependent{d}
}

func TestWhatNoRevisionCouldBringBackStays(t *testing.T) {
	const store, password, definition = "Store ns/db", "Secret ns/password", "CustomResourceDefinition/stores.example.test"
	claim := func(name string, owners ...string) []Dependent {
		return dependentOf(t, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ns, name: "+name+"}}", owners...)
	}
	volumes := func(claims, sets []Dependent) func(*situation) {
		return func(s *situation) { s.snapshot.Volumes.Add("ns", claims, sets, "") }
	}
	generated := func(claims []Dependent, names ...string) func(*situation) {
		return func(s *situation) {
			s.record(password).Values, s.record(password).Claims = state.Generated, names
			volumes(claims, nil)(s)
		}
	}
	adopted := func(object string) func(*situation) { return func(s *situation) { s.record(object).Adopted = true } }
	storeDoc := customDoc("Store", "db", "login: {from: password}")
	for name, test := range map[string]struct {
		line   commandLine
		set    func(*situation)
		object string
		stays  bool
	}{
		"a custom resource without a claim": {commandLine{"a": storeDoc}, volumes(claim("other"), nil), store, false},
		"one that owns a claim":             {commandLine{"a": storeDoc}, volumes(claim("data", "Pool ns/between", store), nil), store, true},
		"one whose StatefulSet has a claim": {commandLine{"a": storeDoc}, volumes(claim("data-db-0"), dependentOf(t, databaseDoc, store)), store, true},
		"one where claims are not known":    {commandLine{"a": storeDoc}, func(s *situation) { s.snapshot.Volumes.Add("ns", nil, nil, "forbidden") }, store, true},
		"the Secret that it names":          {commandLine{"a": storeDoc, "b": passwordDoc}, volumes(claim("data", store), nil), password, true},

		"a generated password with its volume":    {commandLine{"a": databaseDoc, "b": passwordDoc}, generated(claim("data-db-0")), password, true},
		"the same after its workload has gone":    {commandLine{"b": passwordDoc}, generated(claim("data-db-0"), "data-db-"), password, true},
		"the same after its volume has gone":      {commandLine{"a": databaseDoc, "b": passwordDoc}, generated(claim("data-db-old-0")), password, false},
		"a declared password with its volume":     {commandLine{"a": databaseDoc, "b": passwordDoc}, volumes(claim("data-db-0"), nil), password, false},
		"a generated password of another program": {commandLine{"b": passwordDoc}, generated(claim("data-db-0")), password, false},
		"a password of unknown origin": {commandLine{"a": databaseDoc, "b": passwordDoc}, func(s *situation) {
			s.record(password).Values = ""
			volumes(claim("data-db-0"), nil)(s)
		}, password, true},

		"an adopted Secret":          {commandLine{"a": passwordDoc}, adopted(password), password, true},
		"an adopted ConfigMap":       {commandLine{"a": configMapDoc("c", "")}, adopted("ConfigMap ns/c"), "ConfigMap ns/c", false},
		"a CRD that crds/ found":     {commandLine{"chart/crds/a": crdDoc("Store")}, adopted(definition), definition, true},
		"a CRD that crds/ installed": {commandLine{"chart/crds/a": crdDoc("Store")}, func(*situation) {}, definition, false},
		"a Secret that a Job needs": {commandLine{"a": passwordDoc}, func(s *situation) {
			s.snapshot.Impacts[s.record(password).ID] = Impact{Users: []manifest.ID{wiring.IDOf(kinds.Job, "ns", "nightly")}}
		}, password, true},
	} {
		s := newSituation(t).ran(test.line)
		test.set(s)
		record := s.record(test.object)
		for _, run := range []struct {
			options Options
			want    Fate
		}{{Options{}, Retained}, {Options{Operation: Rollback}, Retained}, {Options{Operation: Delete}, Kept}, {Options{ApplyOptions: event.ApplyOptions{DeleteData: true}}, BackedUp}} {
			switch {
			case run.options.Operation == Rollback && record.Adopted:
				run.want = Kept
			case !test.stays:
				run.want = Deleted
			}
			draft := s.draftOf("ns", commandLine{"rest": configMapDoc("stays", "")}, run.options)
			got, cause := draft.Fate(record, s.snapshot.Live[record.ID], s.snapshot.Impacts[record.ID])
			if got != run.want || got == Retained && !strings.Contains(cause.Fix, advice.DeleteData.String()) {
				t.Errorf("%s, with %+v: the fate is %d because of %+v, want %d", name, run.options, got, cause, run.want)
			}
		}
	}
}

func TestARetainedObjectIsNoWorkForLaterRunsUntilItIsDeclaredAgain(t *testing.T) {
	both, rest := commandLine{"a": configMapDoc("c", ""), "b": passwordDoc}, commandLine{"a": configMapDoc("c", "")}
	s := newSituation(t).ran(both)
	record := s.record("Secret ns/password")
	record.Adopted, record.Retained = true, true
	p := s.draftOf("ns", rest, Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitNone}}).build()
	if step := p.Step(record.ID, event.ActionDelete); p.finish().Pending() || len(p.Refusals) > 0 || step.Cause == nil || len(step.Needs) > 0 {
		t.Errorf("the plan is %s", asJSON(p.Export(p.finish())))
	}
	p = s.draftOf("ns", both, Options{}).build()
	if step := p.Step(record.ID, event.ActionApply); step.Change != event.Update || p.NewRecord(step.Item, step.Change).Retained || !p.NewRecord(step.Item, step.Change).Adopted {
		t.Errorf("declared again, its change is %s", step.Change)
	}
}

func TestOnlyADeleteTakesAHooksObjects(t *testing.T) {
	hook := configMapDoc("once", "annotations: {helm.sh/hook: pre-install}")
	s := newSituation(t).ran(commandLine{"chart": hook + "\n---\n" + configMapDoc("c", "")})
	for _, operation := range []Operation{Upgrade, Rollback, Delete} {
		p := s.draftOf("ns", commandLine{"chart": configMapDoc("c", "")}, Options{Operation: operation}).build()
		if deleted := stepOf(p, "delete ConfigMap ns/once") != nil; deleted != (operation == Delete) {
			t.Errorf("in an %s the hook is deleted: %t", operation, deleted)
		}
	}
}

func TestWhoStillNeedsAnObject(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ns}, spec: {serviceAccountName: old, volumes: [{name: v, configMap: {name: old}}]}}"
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: ns}, spec: {template: {spec: {volumes: [{name: v, configMap: {name: old}}]}}}}"
	s := newSituation(t).ran(commandLine{"a": configMapDoc("old", ""), "b": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}", "c": deploymentDoc("web", "")})
	draft := s.draftOf("ns", commandLine{"c": deploymentDoc("web", "")}, Options{})
	for _, test := range []struct {
		document string
		status   map[string]any
		want     string
	}{
		{pod, map[string]any{"phase": "Pending"}, "[ServiceAccount ns/old ConfigMap ns/old]"},
		{pod, map[string]any{"phase": "Succeeded"}, "[]"},
		{job, nil, "[ConfigMap ns/old]"},
		{job, map[string]any{"conditions": []any{map[string]any{"type": "Failed", "status": "True"}}}, "[]"},
	} {
		user := liveObject(t, test.document)
		user.Object["status"] = test.status
		if got := fmt.Sprint(draft.StillNeeds(user)); got != test.want {
			t.Errorf("%s with %v needs %s, want %s", user.GetKind(), test.status, got, test.want)
		}
	}
	old := wiring.IDOf(kinds.ConfigMap, "ns", "old")
	if !draft.RollsOver(dependentOf(t, pod, "Deployment ns/web")[0], old) || draft.RollsOver(dependentOf(t, pod, "Deployment ns/other")[0], old) {
		t.Error("only the pods of a declared workload are replaced by the run")
	}
}
