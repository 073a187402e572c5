package inventory

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// Unreadable is the error for an inventory that is damaged, half there or of a
// newer format. What the bundle owns is then unknown, so nothing may be deleted.
type Unreadable struct{ Cause event.Cause }

func (u *Unreadable) Error() string { return u.Cause.Message + "; " + u.Cause.Fix }

// Held is the error of a Lock that was still waiting when its context ended.
type Held struct {
	Bundle, Holder string
	// Agent is true if the holder is the agent, which would take the lock again after its run.
	Agent bool

	cause error
}

func (h *Held) Error() string {
	if h.Agent {
		return fmt.Sprintf("bundle %s is locked by the agent, which is applying it: %s; change the bundle in the agent's sources, or first stop the agent's run with %s",
			h.Bundle, h.Holder, advice.Slipway.Quoted("suspend "+h.Bundle))
	}
	return fmt.Sprintf("bundle %s is locked by another run: %s", h.Bundle, h.Holder)
}

// Unwrap returns the reason why the context ended.
func (h *Held) Unwrap() error { return h.cause }

// A newerFormat is the number of a format that this release does not know.
type newerFormat int

func (n newerFormat) Error() string {
	return fmt.Sprintf("it has format %d, and this release of Slipway reads format %d", int(n), Format)
}

func (s *Store) newer(bundle string, format newerFormat) error {
	return s.unreadable("inventory-newer", bundle,
		fmt.Sprintf("the inventory of bundle %s was written by a newer release: %v", bundle, format),
		"upgrade Slipway")
}

func (s *Store) damaged(bundle string, why error) error {
	return s.unreadable("inventory-damaged", bundle,
		fmt.Sprintf("the inventory of bundle %s (Secret %s/%s) is damaged: %v", bundle, s.namespace, Prefix+bundle, why),
		"restore its Secrets from a backup of the cluster; or delete the inventory with "+advice.Kubectl.Command("delete secret --namespace "+s.namespace+" --selector "+StateLabel+"="+bundle)+
			" and apply the bundle again, which adopts the objects that it still declares")
}

func (s *Store) damagedRevision(bundle string, number int, why error) error {
	return s.unreadable("revision-damaged", bundle,
		fmt.Sprintf("the manifests of revision %d of bundle %s are damaged: %v", number, bundle, why),
		"apply them from their source, or use another revision")
}

func (s *Store) unreadable(id, bundle, message, fix string) error {
	head := &event.Object{Kind: "Secret", Namespace: s.namespace, Name: Prefix + bundle}
	return &Unreadable{event.Cause{ID: id, Object: head, Message: message, Fix: fix}}
}
