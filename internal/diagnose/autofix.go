package diagnose

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An AutoFix is one of the types below: the facts that a repair needs. Whether it
// may be used unasked is for the repair to decide.
type AutoFix interface{ isAutoFix() }

// Restore brings back a missing Service and its backend from the bundle that owns it, if one does.
type Restore struct{ Service manifest.ID }

// Unregister removes a webhook or APIService whose backend is gone, not merely down.
// It is never offered for a conversion webhook, without which data may be lost.
type Unregister struct{ Endpoint wiring.Endpoint }

// Repoint gives an endpoint the Service, or the source of its CA, that it was meant to name.
type Repoint struct {
	Endpoint wiring.Endpoint
	From, To manifest.ID
}

// InjectCA writes a CA, which the Secret Source holds, into an endpoint's registration.
type InjectCA struct {
	Endpoint wiring.Endpoint
	CA       []byte
	Source   manifest.ID
}

// Exempt lets some requests pass a dead webhook for a moment.
type Exempt struct {
	Endpoint  wiring.Endpoint
	Exemption webhook.Exemption
	// Workload is the one whose pods are refused, if that is the trouble.
	Workload manifest.ID
}

// RemoveFinalizer takes one finalizer off an object that is being deleted, and so skips its clean-up.
type RemoveFinalizer struct {
	Ref       kube.Ref
	UID       types.UID
	Finalizer string
}

// RestoreVersion gives a CRD back a version in which objects are stored, so that they can be migrated.
type RestoreVersion struct{ CRD, Version string }

// Migrate rewrites a CRD's objects in its storage version, and moves their managedFields out of versions that are not served.
type Migrate struct {
	CRD string
	// Relabel lists the served versions that managedFields are moved out of too.
	Relabel []string
}

// FinishWebhooks takes Slipway's limits, probe webhooks and exemptions off a configuration.
type FinishWebhooks struct{ Configuration manifest.ID }

// Reapply applies a bundle's latest revision again.
type Reapply struct{ Bundle string }

// Touch changes a namespace, so that its controller stops backing off.
type Touch struct{ Namespace string }

func (Restore) isAutoFix()         {}
func (Unregister) isAutoFix()      {}
func (Repoint) isAutoFix()         {}
func (InjectCA) isAutoFix()        {}
func (Exempt) isAutoFix()          {}
func (RemoveFinalizer) isAutoFix() {}
func (RestoreVersion) isAutoFix()  {}
func (FinishWebhooks) isAutoFix()  {}
func (Reapply) isAutoFix()         {}
func (Migrate) isAutoFix()         {}
func (Touch) isAutoFix()           {}
