package wiring

import (
	"slices"
	"time"

	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func answering(e Endpoint, to Node, why string) Need {
	need := structural(e.Owner, to, why)
	need.From.State = Answers
	return need
}

func needBackend(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		add(answering(e, Node{e.Service, Exists}, "which the API server calls"))
		for _, backend := range w.Backends(e) {
			add(answering(e, Node{backend.ID, Ready}, "whose pods are behind "+e.Service.String()))
		}
	}
}

// needAggregatedRoute follows a webhook that calls back into the API server to reach an aggregated API.
func needAggregatedRoute(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		if api, ok := e.Via(); ok {
			add(answering(e, Node{api, Answers}, "through which it is called"))
		}
	}
}

// Injectors returns the workloads that may fill in an endpoint's CA. One that
// is declared may be a sample, but only a role that names the kind suggests so.
func (w *World) Injectors(e Endpoint) []*Workload {
	switch {
	case e.Insecure, !e.Injected && e.URL != "":
		return nil
	case !e.Injected && UsableCA(e.CA, time.Time{}):
		return w.likeliest(e, patchers(e, w.workloads, ByName))
	}
	return w.Patchers(e)
}

// needCA does not wait for an injector to be ready: the CA is what counts, and
// a workload that could inject it may have nothing to do with it.
func needCA(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		source := e.CASource
		if certificate, ok := w.issuers[source]; ok {
			source = certificate
		}
		add(answering(e, Node{source, Ready}, "which its CA comes from"))
		injectors := w.Injectors(e)
		for _, injector := range injectors {
			if len(injectors) == 1 {
				add(answering(e, Node{injector.ID, Exists}, "which may inject its CA"))
			}
			add(Need{From: Node{e.Owner, Answers}, To: Node{injector.ID, Ready}, Tier: Hint})
			// A controller that serves nothing will notice a registration whenever it comes.
			if injector.Finishes() || slices.Contains(w.Backends(e), injector) {
				add(preferred(injector.ID, Node{e.Owner, Exists}, "into which it may inject a CA"))
			}
		}
	}
}

// needSecretMakers lets through whoever may make or fill a Secret that a backend mounts.
func needSecretMakers(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		for _, backend := range w.Backends(e) {
			for _, secret := range w.missingSecrets(backend) {
				for _, maker := range w.secretMakers(backend, secret) {
					add(Need{From: Node{backend.ID, Ready}, To: Node{maker.ID, Ready}, Tier: Hint})
				}
			}
		}
	}
}

// missingSecrets returns the Secrets that workloads use, and that the world neither fills nor issues.
func (w *World) missingSecrets(workloads ...*Workload) []manifest.ID {
	var secrets []manifest.ID
	for _, workload := range workloads {
		for _, secret := range workload.UsesOf(kinds.Secret) {
			if _, issued := w.issuers[secret]; !issued && !w.filled(secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// secretMakers narrows down who may write a Secret, since each of them may be let past a webhook.
func (w *World) secretMakers(backend *Workload, secret manifest.ID) []*Workload {
	makers := filter(w.workloads, func(c *Workload) bool { return c.writes(secret) })
	makers = prefer(makers, func(c *Workload) bool { return c.ID.Namespace == secret.Namespace })
	// A backend can fill a Secret that it mounts, but cannot start in order to create one.
	startsWithout := w.byID[secret] != nil || slices.Contains(backend.Uses(), Use{ID: secret, Optional: true})
	return prefer(makers, func(c *Workload) bool { return c.Finishes() || c.Account() == backend.Account() && startsWithout })
}

// prefer returns the candidates that are likely, or if none is, all of them.
func prefer(candidates []*Workload, likely func(*Workload) bool) []*Workload {
	if kept := filter(candidates, likely); len(kept) > 0 {
		return kept
	}
	return candidates
}

// needMatchedKinds lets a webhook be probed with the kinds that it was written for.
func needMatchedKinds(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		for _, owner := range w.MatchedCRDs(e) {
			add(answering(e, Node{owner, Ready}, "whose objects it checks"))
		}
	}
}

// MatchedCRDs returns the world's CRDs whose group a webhook names and whose objects it takes.
func (w *World) MatchedCRDs(e Endpoint) []manifest.ID {
	var owners []manifest.ID
	for _, d := range w.crds {
		if e.Names(d.Group) && slices.ContainsFunc(d.Served(), func(version string) bool {
			return e.Covers(d.Resource(version), w.catalog, admission.Create, admission.Update)
		}) {
			owners = append(owners, IDOf(kinds.CRD, "", d.Name))
		}
	}
	return owners
}

// filled reports whether the world declares a Secret with some value in it.
func (w *World) filled(id manifest.ID) bool {
	secret := w.byID[id]
	if secret == nil {
		return false
	}
	for _, field := range []string{"data", "stringData"} {
		for _, value := range manifest.Field[map[string]any](secret.Object, field) {
			if value != "" {
				return true
			}
		}
	}
	return false
}
