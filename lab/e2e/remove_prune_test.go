package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
)

const removeClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: NAME, %s},
  spec: {accessModes: [ReadWriteOnce], volumeName: NAME, storageClassName: "", resources: {requests: {storage: 1Gi}}}}`

func TestPruneTakesOnlyWhatTheBundleStillOwnsAndHoldsNoData(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: NAME}, stringData: {declared: x, placeholder: ''}}"
	marks := []string{
		"annotations: {helm.sh/resource-policy: keep}", "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", "labels: {kustomize.toolkit.fluxcd.io/prune: disabled}",
		"annotations: {argocd.argoproj.io/sync-options: 'Replace=true,Prune=false'}", "annotations: {cli-utils.sigs.k8s.io/on-remove: keep}",
	}
	documents := []string{
		removeConfigMap("stays"), removeConfigMap("dropped"), removeConfigMap("moved"), removeConfigMap("replaced"), removeConfigMap("helms"),
		fmt.Sprintf(secret, "plain"), fmt.Sprintf(secret, "filled"), fmt.Sprintf(removeClaim, "data", "annotations: {slipway.dev/wait: 'false'}"),
		removeCRD("Empty"), removeCRD("Used"), removeCustom("Empty", "own"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: NAME-empty}}", "{apiVersion: v1, kind: Namespace, metadata: {name: NAME-used}}",
	}
	for i, mark := range marks {
		documents = append(documents, removeConfigMap(fmt.Sprint("marked-", i), mark))
	}
	s.apply(documents...)
	const copied = "labels: {slipway.dev/bundle: NAME}, annotations: {slipway.dev/state-namespace: slipway-system}"
	s.destroy("ConfigMap NAME/replaced")
	s.set(removeConfigMap("replaced", copied), removeConfigMap("child", copied), removeCustom("Used", "users"),
		removeConfigMap("helms", "annotations: {meta.helm.sh/release-name: later, meta.helm.sh/release-namespace: NAME}"),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: users, namespace: NAME-used}}")
	s.patch("Secret NAME/filled", cluster.Patch{"stringData": map[string]any{"placeholder": "key"}})
	s.op.apply(bundleOf(s.name+"-b", s.yaml(removeConfigMap("moved"))), slipway.ApplyOptions{TakeOwnership: true})

	s.wantRefused(s.bundle(documents[0]), slipway.ApplyOptions{}, "large-shrink", "AllowShrink")
	var input *slipway.InputError
	if _, err := s.op.try(s.bundle("# nothing"), slipway.ApplyOptions{AllowShrink: true}); !errors.As(err, &input) {
		t.Errorf("got %v for an empty source", err)
	}
	s.op.apply(s.bundle(documents[0]), slipway.ApplyOptions{NoPrune: true})
	const broken = "{apiVersion: v1, kind: Service, metadata: {name: broken, namespace: NAME}, spec: {ports: [{port: 99999}]}}"
	if _, err := s.op.try(s.bundle(documents[0], broken), slipway.ApplyOptions{AllowShrink: true}); !errors.Is(err, slipway.ErrNotConverged) {
		t.Errorf("got %v for an invalid object", err)
	}
	s.wantPresent("ConfigMap NAME/dropped", "Empty.NAME.test NAME/own", "Namespace/NAME-empty")

	result := s.op.apply(s.bundle(documents[0]), slipway.ApplyOptions{AllowShrink: true})
	s.wantGone("ConfigMap NAME/dropped", "Secret NAME/plain", "CustomResourceDefinition/emptys.NAME.test", "Namespace/NAME-empty")
	s.wantPresent("ConfigMap NAME/stays", "ConfigMap NAME/child", "Used.NAME.test NAME/users")
	s.wantKept(result, "ConfigMap NAME/moved", "not-owned", "NAME-b")
	s.wantKept(result, "ConfigMap NAME/helms", "not-owned", "Helm release")
	s.wantKept(result, "ConfigMap NAME/replaced", "not-owned")
	s.wantKept(result, "Secret NAME/filled", "holds-data", "placeholder")
	s.wantKept(result, "PersistentVolumeClaim NAME/data", "holds-data")
	s.wantKept(result, "CustomResourceDefinition/useds.NAME.test", "holds-data", "Used NAME/users")
	s.wantKept(result, "Namespace/NAME-used", "holds-data", "ConfigMap NAME-used/users")
	for i := range marks {
		s.wantKept(result, fmt.Sprint("ConfigMap NAME/marked-", i), "keep-annotation")
	}
	if plan, err := s.op.Plan(t.Context(), s.bundle(documents[0]), slipway.ApplyOptions{}); err != nil || plan.Pending {
		t.Errorf("the next run has work to do: %v, %+v", err, plan)
	}
}

func TestRollbackKeepsWhatUsersStoredSince(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	s.apply(removeConfigMap("first"))
	s.apply(removeConfigMap("first"), removeConfigMap("second"), removeCRD("Thing"))
	s.set(removeCustom("Thing", "users"))
	result, err := s.op.Rollback(t.Context(), s.name, 0, slipway.ApplyOptions{})
	labCheck(t, err)
	s.wantKept(result, "CustomResourceDefinition/things.NAME.test", "holds-data")
	s.wantGone("ConfigMap NAME/second")
}

func TestOwnerReferencesTakeNoDataAlong(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NAME}}"
	const set = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: NAME}, spec: {serviceName: db, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: lab.example/db:1}]}}}}`
	s.apply(removeConfigMap("parent"), removeConfigMap("stays"), role, set, removeCRD("Parent"))
	s.set(removeConfigMap("between", s.ownedBy("ConfigMap NAME/parent")), removeConfigMap("litter", s.ownedBy("ConfigMap NAME/parent")))
	s.set(removeTLSSecret("tls", s.ownedBy("ConfigMap NAME/between")), removeConfigMap("stays", s.ownedBy("ConfigMap NAME/parent")),
		fmt.Sprintf(removeClaim, "data", s.ownedBy("StatefulSet NAME/db")),
		removeCRD("Made", s.ownedBy("ClusterRole/NAME")), removeCustom("Made", "users"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: NAME-made, "+s.ownedBy("CustomResourceDefinition/parents.NAME.test")+"}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: users, namespace: NAME-made}}")

	result := s.apply(removeConfigMap("stays"))
	s.wantFree("Secret NAME/tls", "ConfigMap NAME/stays", "PersistentVolumeClaim NAME/data", "CustomResourceDefinition/mades.NAME.test", "Namespace/NAME-made")
	s.wantCause(result.Warnings, "spared", "Secret NAME/tls", "PersistentVolumeClaim NAME/data", "Namespace/NAME-made")
	s.wantGone("ConfigMap NAME/parent", "ConfigMap NAME/between", "ConfigMap NAME/litter", "StatefulSet NAME/db")
	s.awaitGone("Pod NAME/db-0")
	if bundles, err := s.op.Status(t.Context(), s.name); err != nil || len(bundles.Objects) != 1 {
		t.Errorf("the status is %+v, %v", bundles, err)
	}
}

func TestARecreatedObjectTakesNoDataAlong(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, namespace: NAME}, immutable: true, data: {a: %s}}"
	s.apply(fmt.Sprintf(frozen, "b"))
	s.set(removeTLSSecret("tls", s.ownedBy("ConfigMap NAME/frozen")))
	s.wantCause(s.apply(fmt.Sprintf(frozen, "c")).Warnings, "spared", "Secret NAME/tls")
	s.wantFree("Secret NAME/tls")
}

func TestDeleteKeepsWhatBecameDataAfterItsPlan(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: NAME-own}}", "{apiVersion: v1, kind: Secret, metadata: {name: late, namespace: NAME-own}}", removeCRD("Thing"))
	secret, things := s.ref("Secret NAME-own/late"), s.yaml(removeCustom("Thing", "late"))
	result := s.op.remove(s.name, slipway.DeleteOptions{RunOptions: slipway.RunOptions{OnEvent: func(e slipway.Event) {
		if e.Type != slipway.EventPlanned {
			return
		}
		_, err := s.client.Merge(t.Context(), secret, cluster.Patch{"stringData": map[string]any{"key": "value"}})
		if err := errors.Join(err, s.lab.Apply(t.Context(), things)); err != nil {
			t.Error(err)
		}
	}}})
	s.wantKept(result, "Secret NAME-own/late", "holds-data")
	s.wantKept(result, "Namespace/NAME-own", "holds-data")
	s.wantKept(result, "CustomResourceDefinition/things.NAME.test", "holds-data")
}

func TestANamespaceWithATLSSecretTakesBothFlags(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}"
	s.apply(namespace)
	s.set(removeTLSSecret("tls"))
	options := slipway.DeleteOptions{DeleteData: true, Backup: filepath.Join(t.TempDir(), "backup.yaml")}
	s.wantKept(s.op.remove(s.name, options), "Namespace/NAME", "holds-data", "DeleteTLSSecrets")
	s.apply(namespace)
	options.DeleteTLSSecrets = true
	backup := s.op.remove(s.name, options).Backup
	s.wantGone("Namespace/NAME")
	s.op.apply(bundleAt(s.name, backup), slipway.ApplyOptions{})
	s.wantPresent("Secret NAME/tls")
}
