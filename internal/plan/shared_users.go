package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A shared CRD lists its users in an annotation. The list is on the CRD because bundles have locks and
// inventories of their own: every change to it, and the CRD's deletion, is conditional on the version that was read.

// A user is a bundle that declares a CRD, as STATE-NAMESPACE/NAME.
type user string

func (p *Planner) self() user { return user(p.Bundle.StateNamespace + "/" + p.Bundle.Name) }

func (u user) split() (stateNamespace, name string) {
	stateNamespace, name, _ = strings.Cut(string(u), "/")
	return stateNamespace, name
}

// holderOf returns the bundle whose label a CRD bears, unless that no longer declares it.
func holderOf(live *unstructured.Unstructured) (_ user, held bool) {
	namespace, name := wiring.Annotation(live, manifest.StateAnnotation), wiring.Label(live, manifest.BundleLabel)
	return user(namespace + "/" + name), namespace != "" && name != "" && wiring.Annotation(live, manifest.RetainedAnnotation) == ""
}

func listedUsers(live *unstructured.Unstructured) (users []user) {
	for entry := range strings.SplitSeq(wiring.Annotation(live, manifest.UsersAnnotation), ",") {
		u := user(strings.TrimSpace(entry))
		if namespace, name := u.split(); namespace != "" && name != "" {
			users = append(users, u)
		}
	}
	return users
}

func (p *Planner) listed(live *unstructured.Unstructured) bool {
	return slices.Contains(listedUsers(live), p.self())
}

// otherUsers returns the other bundles that declare a CRD. For any other object, and for nil, there are none.
func (p *Planner) otherUsers(live *unstructured.Unstructured) []user {
	if live == nil || !wiring.Is(manifest.IDOf(live), kinds.CRD) {
		return nil
	}
	users := listedUsers(live)
	if holder, held := holderOf(live); held && !p.Snapshot.Peers.GivenUp[manifest.IDOf(live)] {
		users = append(users, holder)
	}
	gone := []user{p.self()}
	if p.marked(live) && p.byID[manifest.IDOf(live)] == nil {
		// Those that drop it in the same run leave it first.
		for _, other := range p.removers(manifest.IDOf(live)) {
			gone = append(gone, other.self())
		}
	}
	return slices.DeleteFunc(sortedSet(users), func(u user) bool { return slices.Contains(gone, u) })
}

// sharesWith reports whether a claim is only that of another bundle on a CRD, which need not be taken over.
func sharesWith(c claim.Claim, item *Item) bool {
	return c.Tool == claim.Slipway && c.Namespace != "" && wiring.Is(item.ID, kinds.CRD)
}

func (p *Planner) nameUsers(users []user) string {
	var names []string
	for _, u := range users {
		namespace, name := u.split()
		if namespace == p.Bundle.StateNamespace {
			namespace = ""
		}
		names = append(names, claim.Claim{Tool: claim.Slipway, Name: name, Namespace: namespace}.String())
	}
	return strings.Join(names, " and ")
}

// usersValue returns the annotation that lists some users, or nil for none.
func usersValue(users []user) *string {
	if len(users) == 0 {
		return nil
	}
	entries := make([]string, len(users))
	for i, u := range slices.Sorted(slices.Values(users)) {
		entries[i] = string(u)
	}
	return new(strings.Join(entries, ","))
}

// Marks are changes to the labels and annotations of an object. A nil value removes its key.
type Marks struct{ Labels, Annotations map[string]*string }

// Join returns the marks that an apply step first has to give a CRD, and false if it has them. A bundle that
// writes its own copy and is the only user removes the list: from then on the CRD is like any of its objects.
func (p *Planner) Join(item *Item, live *unstructured.Unstructured) (_ Marks, needed bool) {
	if live == nil || !wiring.Is(item.ID, kinds.CRD) || item.CreateOnly || item.Hook != nil {
		return Marks{}, false
	}
	users := p.otherUsers(live)
	if len(users) > 0 || p.UsesInstalled(item, live) {
		users = append(users, p.self())
	}
	slices.Sort(users)
	return Marks{Annotations: map[string]*string{manifest.UsersAnnotation: usersValue(users)}}, !slices.Equal(users, listedUsers(live))
}

// On returns an object as it is with the marks. It shares all but the metadata with its argument.
func (m Marks) On(live *unstructured.Unstructured) *unstructured.Unstructured {
	with := func(marks map[string]string, changes map[string]*string) map[string]string {
		changed := map[string]string{}
		maps.Copy(changed, marks)
		for key, value := range changes {
			if delete(changed, key); value != nil {
				changed[key] = *value
			}
		}
		return changed
	}
	marked := withOwnMetadata(live)
	marked.SetLabels(with(live.GetLabels(), m.Labels))
	marked.SetAnnotations(with(live.GetAnnotations(), m.Annotations))
	return marked
}

// leavesToOthers reports whether the bundle is a user of a CRD that is not its own to delete.
func (p *Planner) leavesToOthers(live *unstructured.Unstructured) bool {
	if live == nil || !wiring.Is(manifest.IDOf(live), kinds.CRD) {
		return false
	}
	if p.marked(live) {
		return len(p.otherUsers(live)) > 0
	}
	return p.listed(live)
}

// whyShared says why such a CRD stays.
func (p *Planner) whyShared(live *unstructured.Unstructured) *event.Cause {
	if users := p.otherUsers(live); len(users) > 0 {
		return p.cause(event.IDSharedCRD, manifest.IDOf(live), "is still used by "+p.nameUsers(users), "")
	}
	return p.cause(event.IDNotOwned, manifest.IDOf(live), "was installed by someone else, and the bundle only used it", "")
}

// Leave returns the marks that take the bundle off a shared CRD. If the CRD bears its label, the next user gets that.
func (p *Planner) Leave(record *state.Record, live *unstructured.Unstructured) Marks {
	users := p.otherUsers(live)
	marks := Marks{Annotations: map[string]*string{manifest.UsersAnnotation: usersValue(users)}}
	// The last user must not delete it under whoever installed it first, or under an add-on that goes on running.
	if len(users) > 0 && (record.Adopted || p.Options.Operation == Release || p.Bundle.Sources.omits(record.ID)) {
		marks.Annotations[manifest.UsedElsewhereAnnotation] = new("true")
	}
	if len(users) > 0 && p.marked(live) {
		namespace, name := users[0].split()
		marks.Labels = map[string]*string{manifest.BundleLabel: &name}
		marks.Annotations[manifest.StateAnnotation], marks.Annotations[manifest.RetainedAnnotation] = &namespace, nil
	}
	return marks
}

// checkSharedConversions refuses to delete the webhook that converts the objects of other bundles.
func (p *builder) checkSharedConversions() {
	for _, record := range p.stale {
		live := p.Snapshot.Live[record.ID]
		if users := p.otherUsers(live); len(users) > 0 && p.leavesToOthers(live) && ConvertsOnRead(live) {
			for _, e := range p.dangling(live) {
				p.refuse(p.cause(event.IDSharedCRD, record.ID, "is still used by "+p.nameUsers(users)+", and its conversion webhook is "+e.Service.String()+", which would be deleted",
					"first apply the other bundle with "+advice.ReplaceCRDs.String()+", so that its own webhook converts"))
			}
		}
	}
}
