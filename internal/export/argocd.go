package export

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	syncOptions = "argocd.argoproj.io/sync-options"
	argoObjects = "objects"
	// unknownURL is in a domain that never resolves.
	unknownURL = "https://git.invalid/set-with--sync-url.git"
)

// argoCD gives each stage a wave of one Application.
func (x *exporter) argoCD() {
	x.warnOfExternal()
	var ignored []any
	for _, n := range x.graph.nodes {
		annotate(n.body, wiring.WaveAnnotation, strconv.Itoa(n.stage.wave()))
		if n.protected() {
			addSyncOptions(n, "Prune=false", "Delete=false")
		} else if x.ordinaryJob(n) {
			// A Job cannot change in place. A forced client-side apply recreates it only then, where Replace would at every sync.
			addSyncOptions(n, "Force=true", "ServerSideApply=false")
		}
		if n.custom() {
			addSyncOptions(n, "SkipDryRunOnMissingResource=true")
		}
		if rule := ignoredIn(n); rule != nil {
			ignored = append(ignored, rule)
		}
	}
	x.addObjects(argoObjects + "/")
	x.Files = append(x.Files, File{Path: "application.yaml", Documents: []object{x.application(ignored)}})
	if x.Sync.URL == "" {
		x.Warnings = append(x.Warnings, event.Cause{
			ID: "repository-unknown", Message: "the Application's repoURL is a placeholder, since the folder is in no Git repository with an origin", Fix: advice.Pass(advice.SyncURL),
		})
	}
}

// wave leaves gaps, so that an object keeps its wave when other stages come and
// go. Settings share the wave of the workloads, which they would otherwise hold up.
func (s *Stage) wave() int {
	if role(s.rank)%roles != settings {
		return s.rank
	}
	return s.rank + int(workloads-settings)
}

// addSyncOptions replaces an option that the object sets to something else.
func addSyncOptions(n *node, added ...string) {
	var options []string
	for option := range strings.SplitSeq(wiring.Annotation(n.body, syncOptions), ",") {
		option = strings.TrimSpace(option)
		name, _, _ := strings.Cut(option, "=")
		if option != "" && !slices.ContainsFunc(added, func(a string) bool { return strings.HasPrefix(a, name+"=") }) {
			options = append(options, option)
		}
	}
	annotate(n.body, syncOptions, strings.Join(append(options, added...), ","))
}

// ignoredIn returns the entry of ignoreDifferences for the fields that others fill in, or nil.
func ignoredIn(n *node) object {
	rule := object{}
	switch lacking := n.lacksCA(); {
	case wiring.Registers(n.item.ID):
		ignoreWebhooks(rule, n, lacking, ".clientConfig.caBundle")
		ignoreWebhooks(rule, n, slices.DeleteFunc(wiring.Endpoints(n.body), func(e wiring.Endpoint) bool { return len(e.Rules) > 0 }), ".rules")
		extend(rule, "managedFieldsManagers", "admissionsenforcer") // AKS extends every namespaceSelector
	case len(lacking) > 0:
		extend(rule, "jsonPointers", "/"+strings.Join(wiring.CAPath(n.body, lacking[0]), "/"))
	case n.is(kinds.ClusterRole) && has(n.body, "aggregationRule"):
		extend(rule, "jsonPointers", "/rules")
	case n.is(kinds.Secret, kinds.ConfigMap) && n.createOnly():
		extend(rule, "jsonPointers", "/data")
	default:
		return nil
	}
	rule["kind"], rule["name"] = n.item.ID.Kind, n.item.ID.Name
	if n.item.ID.Group != "" {
		rule["group"] = n.item.ID.Group
	} else {
		rule["namespace"] = n.item.ID.Namespace
	}
	return rule
}

func ignoreWebhooks(rule object, n *node, chosen []wiring.Endpoint, field string) {
	if len(chosen) == len(wiring.Entries(n.body)) {
		extend(rule, "jqPathExpressions", ".webhooks[]?"+field)
		return
	}
	for _, e := range chosen {
		name, _ := json.Marshal(e.Name) // a string always encodes, and jq reads JSON's
		extend(rule, "jqPathExpressions", ".webhooks[]? | select(.name == "+string(name)+") | "+field)
	}
}

// application has no finalizer, so deleting it leaves the add-on running.
func (x *exporter) application(ignored []any) object {
	spec := object{
		"project":     "default",
		"destination": object{"server": "https://kubernetes.default.svc", "namespace": x.planner.Bundle.Namespace},
		"source": object{
			"repoURL": cmp.Or(x.Sync.URL, unknownURL), "targetRevision": cmp.Or(x.Sync.Ref, "HEAD"),
			"path": path.Join(x.Sync.Path, argoObjects), "directory": object{"recurse": true},
		},
		"syncPolicy": object{
			"automated": object{"prune": true, "selfHeal": true},
			// Argo CD waits only for what a sync has applied. With ApplyOutOfSyncOnly, a retry would skip a wave that has failed.
			"syncOptions": []any{"ServerSideApply=true", "RespectIgnoreDifferences=true"},
			// Without a limit, a sync that cannot succeed would keep the commit that fixes it waiting.
			"retry": object{"limit": int64(15), "backoff": object{"duration": "5s", "factor": int64(2), "maxDuration": "1m"}},
		},
	}
	if len(ignored) > 0 {
		spec["ignoreDifferences"] = ignored
	}
	return object{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": spec, "metadata": object{
		"name": x.planner.Bundle.Name, "namespace": cmp.Or(x.Sync.Namespace, "argocd"),
		// A diff on the server is a dry-run, and a dead webhook would fail it for the whole Application.
		"annotations": object{"argocd.argoproj.io/compare-options": "ServerSideDiff=false"},
	}}
}
