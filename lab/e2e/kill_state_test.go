package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A killState is a scene's objects and inventory, without what differs by chance.
type killState map[string]any

var killChance = regexp.MustCompile(`"(caBundle|ca\.crt|tls\.crt|tls\.key|clusterIP|deployment\.kubernetes\.io/revision)":"[^"]+"|"(clusterIPs|secrets)":\[[^]]*\]`)

func (s removeScene) killState() killState {
	state, uids := killState{}, map[manifest.ID]types.UID{}
	widgets := s.ref("Widget.NAME.example.test NAME/users").Resource
	for _, resource := range []kinds.Resource{
		kinds.Namespace, kinds.CRD, kinds.Mutating, kinds.Validating, kinds.ClusterRole, kinds.ClusterRoleBinding, kinds.Lease,
		kinds.ServiceAccount, kinds.Secret, kinds.ConfigMap, kinds.Service, kinds.Deployment, kinds.ReplicaSet, widgets,
	} {
		objects, err := s.client.List(s.Context(), kube.In(resource, ""), kube.Filter{})
		labCheck(s, err)
		for _, object := range objects {
			if id := manifest.IDOf(object); strings.Contains(id.String(), s.name) && id.Name != "kube-root-ca.crt" && !strings.Contains(id.Name, "-token-") {
				s.addToState(state, object)
				uids[id] = object.GetUID()
			}
		}
	}
	inv, err := inventory.NewStore(s.client, slipway.DefaultStateNamespace).Load(s.Context(), s.name)
	if labCheck(s, err); inv == nil {
		return state
	}
	for _, r := range inv.Records {
		state["record of "+strings.ReplaceAll(r.ID.String(), s.name, "NAME")] = fmt.Sprintf("hash %v, ready %v, unverified %v, orphan %v, UID %v",
			r.Hash != "", r.Ready, r.Unverified, r.Orphan, uids[r.ID] == r.UID)
	}
	for _, r := range inv.Revisions {
		state[fmt.Sprint("revision ", r.Number)] = fmt.Sprintf("%d objects, converged %v", r.Objects, r.Converged)
	}
	return state
}

func (s removeScene) addToState(state killState, object *unstructured.Unstructured) {
	tally := func(key string) { n, _ := state[key].(int); state[key] = n + 1 }
	replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	switch {
	case object.GetKind() == "Secret" && object.GetNamespace() == slipway.DefaultStateNamespace:
		tally("Secrets of the inventory")
		return
	case object.GetKind() == "ReplicaSet":
		if replicas > 0 || len(object.GetOwnerReferences()) == 0 {
			tally("ReplicaSets that run or have no owner")
		}
		return
	}
	var managers []string
	for _, entry := range object.GetManagedFields() {
		if entry.Operation == "Apply" {
			managers = append(managers, entry.Manager+" "+entry.APIVersion)
		}
	}
	slices.Sort(managers)
	stored, _, _ := unstructured.NestedStringSlice(object.Object, "status", "storedVersions")
	content := object.DeepCopy().Object
	content["status"] = stored
	content["metadata"] = map[string]any{
		"labels": object.GetLabels(), "annotations": object.GetAnnotations(), "finalizers": object.GetFinalizers(),
		"terminating": object.GetDeletionTimestamp() != nil, "managers": managers,
	}
	text, err := json.Marshal(content)
	labCheck(s, err)
	var normal any
	labCheck(s, json.Unmarshal([]byte(killChance.ReplaceAllString(strings.ReplaceAll(string(text), s.name, "NAME"), `"$1$2":"some"`)), &normal))
	state[strings.ReplaceAll(manifest.IDOf(object).String(), s.name, "NAME")] = normal
}
