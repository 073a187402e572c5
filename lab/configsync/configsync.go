// Package configsync stands in for Config Sync's reconciler, around the applier
// that it uses, sigs.k8s.io/cli-utils. It imports nothing else of the lab.
package configsync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/cmd/util"
	"sigs.k8s.io/cli-utils/pkg/apply"
	"sigs.k8s.io/cli-utils/pkg/apply/event"
	"sigs.k8s.io/cli-utils/pkg/common"
	"sigs.k8s.io/cli-utils/pkg/inventory"
	"sigs.k8s.io/cli-utils/pkg/object/validation"
)

// A Reconciler applies one set of objects to one cluster.
type Reconciler struct {
	// Name is that of its inventory: a ConfigMap in "default", where Config Sync has a ResourceGroup.
	Name       string
	Kubeconfig string
	// CacheDir holds what discovery found.
	CacheDir string
	// Timeout bounds the wait for each group of objects. Config Sync's default is 5 minutes.
	Timeout time.Duration
}

// Sync makes one pass over the objects, and returns all that failed or was
// skipped in it. The caller retries, as Config Sync would.
func (r Reconciler) Sync(ctx context.Context, objects []*unstructured.Unstructured) error {
	flags := genericclioptions.NewConfigFlags(true).WithWrapConfigFn(func(config *rest.Config) *rest.Config {
		config.QPS = -1
		return config
	})
	flags.KubeConfig, flags.CacheDir = &r.Kubeconfig, &r.CacheDir
	factory := util.NewFactory(flags)
	store, err := inventory.ClusterClientFactory{StatusPolicy: inventory.StatusPolicyNone}.NewClient(factory)
	if err != nil {
		return err
	}
	applier, err := apply.NewApplierBuilder().WithFactory(factory).WithInventoryClient(store).Build()
	if err != nil {
		return err
	}
	copies := implicitNamespaces(objects)
	for _, object := range objects {
		copies = append(copies, object.DeepCopy())
	}
	var errs []error
	for e := range applier.Run(ctx, inventoryOf(r.Name), copies, apply.ApplierOptions{
		ServerSideOptions: common.ServerSideOptions{ServerSideApply: true, ForceConflicts: true, FieldManager: "configsync.gke.io"},
		InventoryPolicy:   inventory.PolicyAdoptAll, ReconcileTimeout: r.Timeout, PruneTimeout: r.Timeout,
		// Config Sync too reports an object of an unknown kind, and applies the rest.
		ValidationPolicy: validation.SkipInvalid,
	}) {
		errs = append(errs, failure(e))
	}
	return errors.Join(errs...)
}

// implicitNamespaces returns those that objects name and none declares. A RootSync adds them, and never deletes them.
func implicitNamespaces(objects []*unstructured.Unstructured) (namespaces []*unstructured.Unstructured) {
	known := map[string]bool{"": true, "default": true, "kube-system": true}
	for _, object := range objects {
		if object.GetKind() == "Namespace" {
			known[object.GetName()] = true
		}
	}
	for _, object := range objects {
		if name := object.GetNamespace(); !known[name] {
			namespace := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
			namespace.SetName(name)
			namespace.SetAnnotations(map[string]string{common.LifecycleDeleteAnnotation: common.PreventDeletion})
			known[name], namespaces = true, append(namespaces, namespace)
		}
	}
	return namespaces
}

func inventoryOf(name string) inventory.Info {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	object.SetNamespace("default")
	object.SetName(name)
	object.SetLabels(map[string]string{common.InventoryLabel: name})
	return inventory.WrapInventoryInfoObj(object)
}

func failure(e event.Event) error {
	switch {
	case e.Type == event.ErrorType:
		return e.ErrorEvent.Err
	case e.Type == event.ValidationType:
		return e.ValidationEvent.Error
	case e.Type == event.ApplyType && e.ApplyEvent.Error != nil:
		return fmt.Errorf("%s: %w", e.ApplyEvent.Identifier, e.ApplyEvent.Error)
	case e.Type == event.PruneType && e.PruneEvent.Status == event.PruneFailed:
		return fmt.Errorf("%s: %w", e.PruneEvent.Identifier, e.PruneEvent.Error)
	case e.Type == event.WaitType && e.WaitEvent.Status == event.ReconcileTimeout:
		return fmt.Errorf("%s did not become ready", e.WaitEvent.Identifier)
	}
	return nil
}
