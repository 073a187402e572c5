package diagnose

import (
	"regexp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var unknownVersion = regexp.MustCompile(`convert CR from an invalid group/version: ([^/\s]+)/([a-z0-9]+)`)

// MissingVersion returns the version that an error says objects are stored in and their CRD lacks, or "".
func MissingVersion(message string) string {
	if m := unknownVersion.FindStringSubmatch(message); m != nil {
		return m[2]
	}
	return ""
}

// readable returns the served version of a CRD that needs the least conversion.
func readable(d *crd.Definition) kinds.Resource {
	if served := d.Served(); !slices.Contains(served, d.Storage()) {
		return d.Resource(served[0])
	}
	return d.Resource(d.Storage())
}

// Definition checks that the stored objects of a CRD can be read. It has to
// read them: storedVersions, which should tell, is what was edited.
func Definition(s *Snapshot, d *crd.Definition) *Finding {
	if len(d.Served()) == 0 {
		return nil
	}
	fault, _ := ask(s, TryRead{Ref: kube.In(readable(d), "")})
	m := unknownVersion.FindStringSubmatch(fault.Message)
	if m == nil {
		return nil
	}
	id := wiring.IDOf(kinds.CRD, "", d.Name)
	return found(VersionMissing, id, "objects of %s are stored in version %s, which the CRD no longer has", d.Name, m[2]).
		because(fault.Message).blocks(id, "%s cannot be listed, which also stops garbage collection and the deletion of their namespaces", d.Name).
		cure(RestoreVersion{d.Name, m[2]}).
		fix("put version %s back into the CRD, run slipway migrate %s, and only then remove it; slipway repair can do so", m[2], d.Name)
}

// versionMissingIn starts from a controller's error, which names only the group.
func versionMissingIn(s *Snapshot, message string) *Finding {
	m := unknownVersion.FindStringSubmatch(message)
	if m == nil {
		return nil
	}
	catalog, err := ask(s, Kinds{})
	if err != nil {
		return nil
	}
	return among(s, filter(catalog.All(), func(r kinds.Resource) bool { return r.Group == m[1] }), func(s *Snapshot, r kinds.Resource) *Finding {
		if live, _ := s.get(wiring.IDOf(kinds.CRD, "", r.String())); live != nil {
			if d, err := crd.Read(live); err == nil {
				return Definition(s, d)
			}
		}
		return nil
	})
}
