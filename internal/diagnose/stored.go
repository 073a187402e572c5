package diagnose

import (
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// versionMissing checks that the stored objects of a CRD can be read. It has to
// read them: storedVersions, which should tell, is what was edited.
func versionMissing(s *Snapshot, d *crd.Definition) *Finding {
	if len(d.Served()) == 0 {
		return nil
	}
	fault, _ := ask(s, TryRead{Ref: kube.In(d.Readable(), "")})
	_, version := kube.MissingVersion(fault.Message)
	if version == "" {
		return nil
	}
	id := wiring.IDOf(kinds.CRD, "", d.Name)
	f := found(VersionMissing, id, "objects of %s are stored in version %s, which the CRD no longer has", d.Name, version).
		because(fault.Message).blocks(id, "%s cannot be listed, which also stops garbage collection and the deletion of their namespaces", d.Name).
		autoFix(RestoreVersion{d.Name, version})
	return f.fix("put version %s back into the CRD, migrate the objects and remove it again, all with", version).runRepair()
}

// versionMissingIn starts from a controller's error, which names only the group.
func versionMissingIn(s *Snapshot, message string) *Finding {
	group, _ := kube.MissingVersion(message)
	if group == "" {
		return nil
	}
	return among(s, filter(s.catalog().All(), func(r kinds.Resource) bool { return r.Group == group }), func(s *Snapshot, r kinds.Resource) *Finding {
		if d := s.definition(wiring.IDOf(kinds.CRD, "", r.String())); d != nil {
			return versionMissing(s, d)
		}
		return nil
	})
}
