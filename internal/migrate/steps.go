package migrate

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
)

// store makes the surviving version the stored one, and waits until the API
// server acts on that. Until then a rewrite succeeds and changes nothing.
func (m *migration) store(ctx context.Context) error {
	g := m.goal
	if !g.everything {
		return nil
	}
	if m.live.Storage() != g.storage || !slices.Contains(m.live.Served(), g.through) {
		m.progress("making %s the storage version", g.storage)
		versions := m.live.versions(nil, func(v *crd.Version) {
			v.Storage, v.Served = v.Name == g.storage, v.Served || v.Name == g.through
		})
		if err := m.patch(ctx, "spec", cluster.Patch{"versions": versions}); err != nil {
			return err
		}
	}
	return m.await(ctx, "store objects in "+g.storage, m.stores)
}

// withdraw stops serving the versions to remove, or a late writer would bring
// them back into managedFields.
func (m *migration) withdraw(ctx context.Context) error {
	if len(m.goal.remove) == 0 {
		return nil
	}
	if err := UpdateOwnerReferences(ctx, m.client, m.live.Definition, m.goal.remove, m.goal.through); err != nil {
		return err
	}
	served := slices.DeleteFunc(m.live.Served(), func(name string) bool { return !slices.Contains(m.goal.remove, name) })
	if len(served) > 0 {
		if err := m.serve(ctx, served, false); err != nil {
			return err
		}
		m.withdrawn = append(m.withdrawn, served...)
	}
	return m.await(ctx, "stop serving "+strings.Join(m.goal.remove, ", "), m.stoppedServing)
}

func (m *migration) serve(ctx context.Context, names []string, served bool) error {
	return m.patch(ctx, "spec", cluster.Patch{"versions": m.live.serving(names, served)})
}

// serveAgain undoes withdraw after a refusal. The migration now waits for a
// person, and the add-on's running controller may still use the old version.
func (m *migration) serveAgain(ctx context.Context, refused *Refused) {
	if len(m.withdrawn) == 0 {
		return
	}
	live, err := m.read(ctx)
	if err == nil {
		m.live = live
		err = m.serve(ctx, m.withdrawn, true)
	}
	if err != nil {
		refused.Cause.Evidence = append(refused.Cause.Evidence, "the CRD no longer serves "+strings.Join(m.withdrawn, ", ")+": "+err.Error())
	}
}

// trim records that no object is stored in another version.
func (m *migration) trim(ctx context.Context) error {
	only := []string{m.goal.storage}
	if slices.Equal(m.live.Stored, only) {
		return nil
	}
	m.progress("recording %s as the only stored version", m.goal.storage)
	return m.patch(ctx, "status", cluster.Patch{"storedVersions": only})
}

// drop removes the old versions and the conversion. The whole block goes at
// once, because an injector's caBundle left in it makes the CRD invalid.
func (m *migration) drop(ctx context.Context) error {
	spec := cluster.Patch{}
	if len(m.goal.remove) > 0 {
		m.progress("removing %s from the CRD", strings.Join(m.goal.remove, ", "))
		spec["versions"] = m.live.versions(m.goal.remove, func(*crd.Version) {})
	}
	if m.goal.unwire {
		m.progress("removing the conversion webhook from the CRD")
		spec["conversion"] = nil
	}
	if len(spec) == 0 {
		return nil
	}
	return m.patch(ctx, "spec", spec)
}
