package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/crd"
)

// A goal is what is left to do, given the options and the CRD as it stands.
type goal struct {
	storage string
	// remove lists the versions to remove that the CRD still has.
	remove []string
	// served lists the versions that are served at the end, and that managedFields may name.
	served []string
	// through is the version in which objects are read and written. It differs
	// from storage only if that is not served, and is empty if nothing is.
	through string
	// everything is true if any object may be stored in another version.
	// Otherwise only those with stale managedFields need a write.
	everything bool
	unwire     bool
}

func newGoal(live state, o Options) (goal, error) {
	g := goal{storage: cmp.Or(o.To, live.Storage()), unwire: o.Unwire && live.Converts}
	for _, v := range live.Versions {
		if slices.Contains(o.Remove, v.Name) {
			g.remove = append(g.remove, v.Name)
		} else if v.Served && !slices.Contains(o.Relabel, v.Name) {
			g.served = append(g.served, v.Name)
		}
	}
	// Removing the last served version would leave the objects out of reach.
	if len(g.served) == 0 && len(live.Served()) > 0 {
		g.served = []string{g.storage}
	}
	if slices.Contains(g.served, g.storage) {
		g.through = g.storage
	} else if len(g.served) > 0 {
		g.through = g.served[0]
	}
	// storedVersions may have been trimmed by hand, so it is not trusted with a
	// change that would strand an object for good.
	g.everything = len(g.remove) > 0 || g.unwire && len(live.Versions) > 1 ||
		g.storage != live.Storage() || !slices.Equal(live.Stored, []string{g.storage})
	return g, g.check(live)
}

func (g goal) check(live state) error {
	var names []string
	for _, v := range live.Versions {
		names = append(names, v.Name)
	}
	switch {
	case !slices.Contains(names, g.storage):
		return refuse(live.Name, "unknown-version", "has no version "+g.storage, "choose one of "+strings.Join(names, ", "))
	case slices.Contains(g.remove, g.storage):
		return refuse(live.Name, "storage-version-removed", fmt.Sprintf("cannot store its objects in %s, because that version is to be removed", g.storage),
			"migrate to a version that stays")
	case g.everything && g.through == "":
		return refuse(live.Name, "no-served-version", "serves no version, so its objects cannot be rewritten",
			fmt.Sprintf("set served: true on %s", g.storage))
	case g.unwire && !g.sameSchemas(live):
		return refuse(live.Name, "conversion-needed", "needs its conversion webhook: the schemas of its versions differ, and objects would be corrupted without it",
			fmt.Sprintf("keep the webhook, or remove every version but %s", g.storage))
	}
	return nil
}

// sameSchemas reports whether the versions that stay can do without conversion.
func (g goal) sameSchemas(live state) bool {
	end := live.object.DeepCopy()
	end.Object["spec"].(map[string]any)["versions"] = live.versions(g.remove, func(v *crd.Version) { v.Storage = v.Name == g.storage })
	d, err := crd.Read(end)
	return err == nil && crd.SameSchemas(d)
}
