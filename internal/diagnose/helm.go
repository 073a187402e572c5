package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A release is what the labels of Helm's records tell. Their content, which holds the chart's values, is not read.
type release struct {
	name, namespace string
	latest          *object
	// deployed is true when some revision succeeded.
	deployed bool
}

func (r release) String() string { return "Helm release " + r.namespace + "/" + r.name }

// Releases finds the Helm releases whose last operation failed or never ended. An empty namespace means all.
func Releases(s *Snapshot, namespace string) (findings []*Finding) {
	for _, r := range s.releases(namespace) {
		findings = append(findings, releaseStuck(s, r)...)
	}
	return findings
}

func (s *Snapshot) releases(namespace string) (sorted []release) {
	releases := map[string]release{}
	for _, driver := range []kinds.Resource{kinds.Secret, kinds.ConfigMap} {
		records, _ := ask(s, List{Ref: kube.In(driver, namespace), Filter: kube.Filter{Labels: "owner=helm", MetadataOnly: true}})
		for _, record := range records {
			key := record.GetNamespace() + "/" + wiring.Label(record, "name")
			r := cmp.Or(releases[key], release{name: wiring.Label(record, "name"), namespace: record.GetNamespace(), latest: record})
			if claim.HelmRevision(record) > claim.HelmRevision(r.latest) {
				r.latest = record
			}
			r.deployed = r.deployed || wiring.Label(record, "status") == "deployed"
			releases[key] = r
		}
	}
	for _, key := range slices.Sorted(maps.Keys(releases)) {
		sorted = append(sorted, releases[key])
	}
	return sorted
}

func releaseStuck(s *Snapshot, r release) []*Finding {
	status := wiring.Label(r.latest, "status")
	if status != "failed" && status != "uninstalling" && !strings.HasPrefix(status, "pending-") {
		return nil
	}
	id := manifest.IDOf(r.latest)
	f := found(HelmStuck, id, "%s is %s at revision %d", r, status, claim.HelmRevision(r.latest))
	switch {
	case status != "failed":
		f.blocks(id, "Helm refuses to upgrade %s until the operation in progress ends, which it never does if Helm was interrupted", r)
	case r.deployed:
		f.asRisk().blocks(id, "%s may be partly at one revision and partly at another", r)
	default:
		f.blocks(id, "%s has never been deployed: its name is taken, and an upgrade may be refused", r)
	}
	cause, target := explainRelease(s, r, f), ShellWord(r.name)+" -n "+ShellWord(r.namespace)
	fix, command := "uninstall the release, which deletes its objects and any CRDs in its templates", advice.Helm.Command("uninstall "+target)
	if r.deployed && status != "uninstalling" {
		fix, command = "go back to the previous revision with", advice.Helm.Command("rollback "+target)
	}
	if status != "uninstalling" {
		fix = "either adopt the objects as they are (" + advice.Slipway.Quoted("apply "+target+" --chart CHART --take-ownership") + "), or " + fix
	}
	if cause != nil {
		fix = "fix " + cause.ID + " first; then " + fix
	}
	if status != "failed" {
		fix = "make sure that Helm is no longer running; " + fix
	}
	return []*Finding{f.fix("%s", fix).run(command), cause}
}

// explainRelease looks past a hook Job, whose last line says only that it timed
// out, to the add-on that it was waiting for.
func explainRelease(s *Snapshot, r release, f *Finding) (cause *Finding) {
	workloads, _ := s.workloads(r.namespace)
	workloads = filter(workloads, r.owns)
	hooks := filter(workloads, func(o *object) bool { return awaitedHook(o) && trueCondition(o, "Complete") == "" })
	servers := filter(workloads, func(o *object) bool { return wiring.HookOf(o) == nil })
	endpoints, _ := ask(s, Registered{})
	cause = among(s, endpoints, func(s *Snapshot, e wiring.Endpoint) *Finding {
		if e.Service.Namespace != r.namespace {
			return nil
		}
		if service, _ := s.get(e.Service); service == nil || !r.owns(service) {
			return nil
		}
		return traceReported(s, e, "")
	})
	if cause == nil {
		cause = among(s, slices.Concat(servers, hooks), workloadTrouble)
	}
	for _, hook := range hooks {
		state := "has not finished"
		if reason := trueCondition(hook, "Failed"); reason != "" {
			state = "failed: " + reason
		}
		f.because("its hook " + manifest.IDOf(hook).String() + " " + state)
	}
	if cause != nil {
		f.because("the cause is " + cause.ID + ": " + cause.Message)
		cause.Severity = f.Severity
	}
	return cause.blocks(f.Subject(), "%s cannot finish", r)
}

// awaitedHook is false for a test, and for the workloads that Helm only loads.
func awaitedHook(o *object) bool {
	hook := wiring.HookOf(o)
	return hook != nil && o.GetKind() == kinds.Job.Kind && slices.ContainsFunc(hook.Events, func(event string) bool { return !strings.HasPrefix(event, "test") })
}

// owns also goes by labels and the name, since Helm does not annotate hooks.
func (r release) owns(o *object) bool {
	if name := cmp.Or(wiring.Annotation(o, "meta.helm.sh/release-name"), wiring.Label(o, "app.kubernetes.io/instance"), wiring.Label(o, "release")); name != "" {
		return name == r.name
	}
	return wiring.HookOf(o) != nil || strings.HasPrefix(o.GetName(), r.name)
}
