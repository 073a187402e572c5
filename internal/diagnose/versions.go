package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Versions finds what a CRD and its objects still hold of its old versions.
func Versions(s *Snapshot, d *crd.Definition) []*Finding {
	// Objects that cannot be read cannot be rewritten either, so that is the only finding.
	if f := versionMissing(s, d); f != nil || s.waiting() {
		return []*Finding{f}
	}
	live, _ := s.get(wiring.IDOf(kinds.CRD, "", d.Name))
	if live == nil || live.GetDeletionTimestamp() != nil || len(d.Served()) == 0 {
		return nil
	}
	return []*Finding{oldStoredVersions(d), staleManagedFields(s, d, live)}
}

// oldStoredVersions finds a CRD from which the API server will not let an upgrade remove a version.
func oldStoredVersions(d *crd.Definition) *Finding {
	old := few(filter(d.Stored, func(version string) bool { return version != d.Storage() }))
	if old == "" {
		return nil
	}
	id := wiring.IDOf(kinds.CRD, "", d.Name)
	f := found(OldStoredVersions, id, "CRD %s stores its objects as %s, but status.storedVersions still lists %s", d.Name, d.Storage(), old).advisory().
		blocks(id, "the API server will reject an upgrade that removes %s from the CRD", old).autoFix(Migrate{CRD: d.Name})
	return f.fix("rewrite the objects as %s with", d.Storage()).runRepair()
}

// staleManagedFields finds objects whose managedFields name a version that the CRD has lost, no longer serves, or deprecates.
func staleManagedFields(s *Snapshot, d *crd.Definition, live *object) *Finding {
	uses := s.managedVersions(d, live)
	id, deprecated := manifest.IDOf(live), deprecatedVersions(d, live)
	var gone, going, evidence []string
	for _, version := range slices.Sorted(maps.Keys(uses)) {
		switch v, exists := d.Version(version); {
		case !exists:
			gone = append(gone, version)
		case version != d.Readable().Version && (!v.Served || slices.Contains(deprecated, version)):
			going = append(going, version)
		default:
			continue
		}
		evidence = append(evidence, version+": "+uses[version].String())
	}
	var f *Finding
	switch {
	case len(gone) > 0:
		f = found(StaleManagedFields, id, "objects of %s have managedFields for version %s, which the CRD no longer has", d.Name, few(gone)).
			blocks(id, "server-side apply fails on these objects")
	case len(going) > 0:
		f = found(StaleManagedFields, id, "objects of %s have managedFields for version %s, which is deprecated or no longer served", d.Name, few(going)).advisory().
			blocks(id, "server-side apply will fail on these objects once an upgrade removes %s from the CRD", few(going))
	default:
		return nil
	}
	relabel := filter(going, func(version string) bool { return slices.Contains(d.Served(), version) })
	fix := "move the entries to " + d.Readable().Version + " with"
	if len(relabel) > 0 {
		fix = "switch the clients that still write " + few(relabel) + " to " + d.Readable().Version + ", then " + fix
	}
	return f.because(evidence...).autoFix(Migrate{CRD: d.Name, Relabel: relabel}).fix("%s", fix).runRepair()
}

// managedVersions reads a CRD's objects only where they could name an old version, and can be listed at once.
func (s *Snapshot) managedVersions(d *crd.Definition, live *object) map[string]VersionUse {
	if neverChanged := live.GetGeneration() == 1; neverChanged && len(deprecatedVersions(d, live)) == 0 {
		return nil
	}
	ref := kube.In(d.Readable(), "")
	if fault, err := ask(s, TryRead{Ref: ref}); err != nil || fault.Message != "" {
		return nil
	}
	if e, ok := s.endpointOf(manifest.IDOf(live)); ok && !s.uncalled(e) {
		if f, _ := probed(s, e); f != nil || s.waiting() {
			return nil
		}
	}
	uses, _ := ask(s, ManagedVersions{Ref: ref})
	return uses
}

func deprecatedVersions(d *crd.Definition, live *object) (names []string) {
	for _, version := range manifest.Items[map[string]any](live.Object, "spec", "versions") {
		if name := manifest.Field[string](version, "name"); manifest.Field[bool](version, "deprecated") && name != d.Storage() {
			names = append(names, name)
		}
	}
	return names
}

// A VersionUse sums up the objects whose managedFields name one version.
type VersionUse struct {
	Objects int
	// Examples and Managers hold the first few names.
	Examples, Managers []string
}

// CountVersions adds an object to the uses of the versions that its managedFields name.
func CountVersions(uses map[string]VersionUse, o *object) {
	const kept = 3
	sample := func(names []string, name string) []string {
		if len(names) == kept {
			return names
		}
		return union(names, name)
	}
	counted := map[string]bool{}
	for _, entry := range manifest.ManagedFields(o) {
		_, version, _ := strings.Cut(manifest.Field[string](entry, "apiVersion"), "/")
		use := uses[version]
		if !counted[version] {
			counted[version] = true
			use.Objects++
		}
		use.Examples = sample(use.Examples, strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/"))
		use.Managers = sample(use.Managers, manifest.Field[string](entry, "manager"))
		uses[version] = use
	}
}

func (u VersionUse) String() string {
	names := strings.Join(u.Examples, ", ")
	if more := u.Objects - len(u.Examples); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return names + ", written by " + strings.Join(u.Managers, ", ")
}
