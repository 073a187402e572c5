package plan

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// randomDocuments draws a bundle whose objects refer to one another, often in cycles.
func randomDocuments(t *rapid.T, label string) []string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
	documents := []string{configMapDoc("always", "")}
	for _, name := range []string{"a", "b", "c"} {
		other := pick("a", "b", "c")
		kind := map[string]string{"a": "Widget", "b": "Gadget", "c": "Certificate"}[name]
		for _, document := range []string{
			configMapDoc(name, "annotations: {argocd.argoproj.io/sync-wave: '"+pick("0", "0", "-1", "1")+"'}"),
			deploymentDoc(name, pick("", "volumes: [{name: v, configMap: {name: "+other+"}}]", "volumes: [{name: v, secret: {secretName: "+other+"}}]")),
			serviceDoc(name), crdDoc(kind), customDoc(kind, name, "secretName: "+other),
			rightsDocs(name, pick("*", "example.test", "admissionregistration.k8s.io"), "*", "*"),
			webhookDoc(name, pick("", "*", "example.test"), pick("*", "pods", "configmaps", "widgets"), pick("", "failurePolicy: Ignore")),
			"{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {key: value}}",
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {}}",
			"{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}",
		} {
			if rapid.Bool().Draw(t, label) {
				documents = append(documents, document)
			}
		}
	}
	return documents
}

// disturb lets others at the installed objects, and returns those that must never be deleted.
func disturb(t *rapid.T, s *situation) map[manifest.ID]string {
	protected := map[manifest.ID]string{}
	for _, record := range s.inventory.Records {
		live := s.snapshot.Live[record.ID]
		switch what := rapid.SampledFrom([]string{"nothing", "nothing", "gone", "replaced", "moved", "kept", "filled"}).Draw(t, "disturbance"); {
		case what == "gone":
			delete(s.snapshot.Live, record.ID)
		case what == "replaced":
			live.SetUID("another")
			protected[record.ID] = what
		case what == "moved":
			rewrite(live, kube.Manager, "other", "metadata", "labels", manifest.BundleLabel)
			protected[record.ID] = what
		case what == "kept":
			set(live.Object, "keep", "metadata", "annotations", "helm.sh/resource-policy")
			protected[record.ID] = what
		case what != "filled":
		case Container(record.ID):
			s.snapshot.Impacts[record.ID] = Impact{Data: []manifest.ID{{Kind: "Thing", Name: "theirs"}}}
			protected[record.ID] = what
		case wiring.Is(record.ID, kinds.Secret):
			rewrite(live, "operator", "eA==", "data", "theirs")
			protected[record.ID] = what
		case wiring.Is(record.ID, kinds.VolumeClaim):
			rewrite(live, "binder", "pv", "spec", "volumeName")
			protected[record.ID] = what
		}
	}
	return protected
}

func randomOptions(t *rapid.T) Options {
	return Options{
		Operation: rapid.SampledFrom([]Operation{Upgrade, Upgrade, Rollback, Delete}).Draw(t, "operation"),
		ApplyOptions: event.ApplyOptions{
			Wait: rapid.SampledFrom([]event.Wait{event.WaitAll, event.WaitAPIs, event.WaitNone}).Draw(t, "wait"), AllowShrink: true, TakeOwnership: true,
		},
	}
}

func TestNoPlanDeletesWhatTheBundleDoesNotOwnOrWhatHoldsData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSituation(t).installed(randomDocuments(t, "installed")...)
		protected := disturb(t, s)
		p := s.plan(randomOptions(t), randomDocuments(t, "declared")...)
		for _, step := range p.Steps {
			destroys := step.Change == event.Delete || step.Change == event.Recreate || step.Action == event.ActionPurge
			recorded := slices.ContainsFunc(s.inventory.Records, func(r state.Record) bool { return r.ID == step.ID })
			switch {
			case !destroys:
			case !recorded, protected[step.ID] != "":
				t.Fatalf("%s, although it is %q and recorded is %t", step.Summary, protected[step.ID], recorded)
			case step.Item != nil:
				t.Fatalf("%s, although it is declared", step.Summary)
			}
		}
	})
}

func TestNoStepRunsBeforeItsNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSituation(t)
		if rapid.Bool().Draw(t, "upgrade") {
			disturb(t, s.installed(randomDocuments(t, "installed")...))
		}
		p := s.plan(randomOptions(t), randomDocuments(t, "declared")...)
		for i, step := range p.Steps {
			for _, need := range step.Needs {
				if need.Step.Index >= i || p.Steps[need.Step.Index] != need.Step || need.Reason == "" {
					t.Fatalf("%q needs %q, which does not come before it or has no reason", step.Summary, need.Step.Summary)
				}
			}
		}
		for _, n := range p.World.Needs() {
			checkNeed(t, p, n)
		}
	})
}

// checkNeed holds the API server's own demands and admission, apart from needs that give way in a cycle.
func checkNeed(t *rapid.T, p *builder, n wiring.Need) {
	from := p.approaching(n.From)
	if from == nil || !from.Writes() || n.Tier == wiring.Hint {
		return
	}
	to := p.reaching(n.To)
	if to != nil && reach([]*node{from}, anyStep)[to] {
		return
	}
	firm := n.Tier == wiring.Structure && n.From.State == wiring.Exists && n.To.ID.Kind != "Certificate"
	admission := n.Tier == wiring.BuiltinAdmission || n.Tier == wiring.CustomAdmission
	if firm || admission && !from.BackendNeeds {
		t.Fatalf("%q does not wait for %s", from.Summary, n.Reason)
	}
}

func TestTheOrderOfDocumentsChangesNoPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents := randomDocuments(t, "declared")
		outline := func(documents []string) (lines []string) {
			p := newSituation(t).plan(Options{}, documents...)
			for _, step := range p.Export(p.finish()).Steps {
				lines = append(lines, fmt.Sprint(step.Summary, asJSON(step.Needs)))
			}
			return lines
		}
		if !slices.Equal(outline(documents), outline(rapid.Permutation(documents).Draw(t, "shuffled"))) {
			t.Fatalf("the plans differ")
		}
	})
}

func TestAnInstalledBundlePlansNoWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents := randomDocuments(t, "declared")
		s := newSituation(t).installed(documents...)
		for _, live := range s.snapshot.Live {
			live.SetResourceVersion("2")
		}
		for _, step := range s.plan(Options{}, documents...).Steps {
			if step.Writes() || step.AddsProbeWebhooks {
				t.Fatalf("it would %s", step.Summary)
			}
		}
	})
}

func BenchmarkPlanning(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		documents := []string{webhookDoc("hook", "*", "*", ""), deploymentDoc("hook", ""), serviceDoc("hook")}
		for i := range n {
			documents = append(documents, configMapDoc(fmt.Sprint("c", i), ""))
		}
		b.Run(fmt.Sprint(n, " objects"), func(b *testing.B) {
			s := newSituation(b)
			bundle := s.bundle(documents...)
			for b.Loop() {
				NewPlanner(bundle, s.inventory, s.snapshot, Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitAll}}).build()
			}
		})
	}
}
