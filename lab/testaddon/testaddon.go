// Package testaddon is a small add-on of the lab's own, for tests that need one
// whose webhook really converts, defaults, denies and holds a finalizer.
//
// Its kind is the namespaced Widget, and it has three releases:
//
//	1  serves v1, with spec.size
//	2  serves v1 and v2, stores v2, and converts; v2 calls that field spec.capacity
//	3  serves v2 alone, and no longer converts
//
// A Widget that reaches release 3 unconverted loses its size. The pods of a
// release answer 404 on the webhook paths of versions that it does not know.
//
// It imports bystander, pki, stream and widget.
package testaddon

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/internal/widget"
	"github.com/slipway-k8s/slipway/lab/pki"
)

// DefaultTier is what the mutating webhook puts into a Widget's empty spec.tier.
const DefaultTier = widget.DefaultTier

// Options describe one copy of the add-on. Copies with different names can share a cluster.
//
// By default the pods sign their own certificate, fill the bundle's empty Secret
// with it, and write their CA into every registration that points at their
// Service. They are not ready until the validating registration exists.
type Options struct {
	// Name is that of the Deployment, Service, ServiceAccount, roles and both
	// webhook configurations. The Secret is Name-tls. The default is "widgets".
	Name      string
	Namespace string // the default is Name-system
	Group     string // the default is Name.example.test
	Release   int    // 1, 2 or 3; the default is 1
	Replicas  int    // the default is 1

	// CertManager has cert-manager issue the certificate and inject the CA. The
	// bundle then holds an Issuer and a Certificate in place of the Secret.
	CertManager bool
	// Keys puts a fixed certificate and CA into the bundle. Nothing heals them if a test breaks them.
	Keys *Keys

	// Image replaces the operator's, for example with lab.UnpullableImage.
	Image string
	// ChangedSelector gives the pods, the Deployment and the Service labels that
	// have nothing in common with the usual ones.
	ChangedSelector bool
	// Guard adds the registration Name-guard: a fail-closed webhook on pods,
	// Deployments, Services and ConfigMaps, its own included. It denies those
	// that have the ForbiddenLabel.
	Guard bool
	// GuardNamespaces limits Guard to these and the add-on's own, for a shared cluster.
	GuardNamespaces []string
	// APIService adds v1.metrics.Group, served by the same pods.
	APIService bool
	// RuntimeRegistration has the pods create Name-runtime, a fail-closed webhook
	// on Widgets, and put it back for as long as they run. It has their own CA.
	RuntimeRegistration bool
	// RuntimeCRD has the pods create the CRD of the Gadget kind.
	RuntimeCRD bool
	// FailOpen gives the mutating webhook failurePolicy Ignore.
	FailOpen bool
	// Hardens is like FailOpen, but the pods turn the policy to Fail.
	Hardens bool
	// NoFinalizer keeps the webhook from adding the Finalizer to new Widgets.
	NoFinalizer bool
	// ReportsReady gives Widgets a Ready printer column, and has the pods set that condition.
	ReportsReady bool
	// DropsOldPaths has the pods of release 2 answer 404 on the admission paths of v1.
	DropsOldPaths bool
	// Lingers keeps a pod that has stopped serving terminating, until it is killed.
	Lingers bool
	// Flaw makes release 2 convert some Widgets wrongly.
	Flaw widget.Flaw
}

// Keys are a serving certificate and the CA that registrations expect of it.
type Keys struct {
	CA      []byte
	Serving pki.Pair
}

// Complete returns o with its defaults filled in. No other method needs that done first.
func (o Options) Complete() Options {
	o.Name = cmp.Or(o.Name, "widgets")
	o.Namespace = cmp.Or(o.Namespace, o.Name+"-system")
	o.Group = cmp.Or(o.Group, o.Name+".example.test")
	o.Release, o.Replicas = cmp.Or(o.Release, 1), cmp.Or(o.Replicas, 1)
	return o
}

// At returns o at another release.
func (o Options) At(release int) Options {
	o.Release = release
	return o
}

// Host is the name for which the API server expects a certificate.
func (o Options) Host() string {
	o = o.Complete()
	return o.Name + "." + o.Namespace + ".svc"
}

// NewKeys makes a CA and a certificate. The subject's hosts default to Host.
func (o Options) NewKeys(subject pki.Subject) (*Keys, error) {
	ca, err := pki.NewCA(pki.Subject{Name: o.Complete().Name + "-ca"})
	if err != nil {
		return nil, err
	}
	if subject.Hosts == nil {
		subject.Hosts = []string{o.Host()}
	}
	pair, err := ca.Issue(subject)
	return &Keys{CA: ca.Cert, Serving: pair}, err
}

// CRD is the name of the Widget kind's CRD.
func (o Options) CRD() string { return "widgets." + o.Complete().Group }

// Finalizer is what the webhook adds to a new Widget, and only running pods remove.
func (o Options) Finalizer() string { return widget.Finalizer(o.Complete().Group) }

// ForbiddenLabel is the label that Guard denies, with any value but "".
func (o Options) ForbiddenLabel() string { return widget.ForbiddenLabel(o.Complete().Group) }

// Widgets is the resource, in "v1" or "v2".
func (o Options) Widgets(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: o.Complete().Group, Version: version, Resource: "widgets"}
}

// Widget makes an object. The validating webhook denies a negative size.
func (o Options) Widget(version, namespace, name string, size int64) *unstructured.Unstructured {
	return o.object(version, "Widget", namespace, name, map[string]any{widget.SizeField(version): size})
}

// Gadget makes an object of the kind that RuntimeCRD brings.
func (o Options) Gadget(namespace, name string) *unstructured.Unstructured {
	return o.object("v1", "Gadget", namespace, name, map[string]any{})
}

func (o Options) object(version, kind, namespace, name string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": o.Complete().Group + "/" + version, "kind": kind,
		"metadata": map[string]any{"namespace": namespace, "name": name},
		"spec":     spec,
	}}
}

// Size reads a Widget's size in either version, and reports whether it has one.
func Size(object *unstructured.Unstructured) (int64, bool) {
	size, found, _ := unstructured.NestedInt64(object.Object, "spec", widget.SizeField(object.GroupVersionKind().Version))
	return size, found
}

// Traffic has a bystander list and resize Widgets.
func (o Options) Traffic(version, namespace string) bystander.Target {
	return bystander.Target{Resource: o.Widgets(version), Namespace: namespace, Object: func(name string, n int64) *unstructured.Unstructured {
		return o.Widget(version, namespace, name, n)
	}}
}
