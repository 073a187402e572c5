package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// starting is how long an owned object may be unready before that is a cause.
	starting = 5 * time.Second
	// anotherAttempt is how long a controller that has reported a failure gets to try again.
	anotherAttempt = 10 * time.Second
	// maxChildKinds bounds the requests for one owner. A cloud provider's API groups have hundreds of kinds.
	maxChildKinds = 50
)

// Children asks for the objects of an API group's [ChildKinds] in a namespace, by the UIDs of their owners.
// Without a namespace it asks for cluster-scoped objects.
type Children struct {
	answerType[map[types.UID][]*unstructured.Unstructured]
	Group, Namespace string
}

func (Children) action() string { return "list what custom resources own" }

// ChildKinds returns the resources of which a controller of an API group is
// likely to make objects: workloads, and those of the group and of the groups below it.
func ChildKinds(catalog *kinds.Catalog, group string, namespaced bool) []kinds.Resource {
	var related []kinds.Resource
	if namespaced {
		related = []kinds.Resource{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.Job, kinds.Pod}
	}
	for _, r := range catalog.All() {
		if r.Namespaced == namespaced && !r.ReadOnly && strings.HasSuffix("."+r.Group, "."+group) {
			related = append(related, r)
		}
	}
	return related[:min(len(related), maxChildKinds)]
}

// Owned says why a custom resource is not ready, if the cause lies in an object that its
// controller made for it. The object that is furthest down the chain of owners has the most exact words.
func Owned(s *Snapshot, owner *unstructured.Unstructured) *Finding {
	id := manifest.IDOf(owner)
	children, _ := ask(s, Children{Group: id.Group, Namespace: id.Namespace})
	f := ownedObjects(children).trouble(s, owner)
	if f == nil {
		return nil
	}
	// What has gone wrong below may be tried again at any time, unless the owner has given up too.
	if f.Patience = Forever; f.Is(OwnedFailed) && progressOf(owner).failed {
		f.Patience = anotherAttempt
	}
	return f.blocks(id, "%s is not ready", id)
}

// Unready is Owned for a custom resource of a bundle that no run has seen ready. Where the
// user exempted it from waiting, what is merely on its way is no finding.
func Unready(s *Snapshot, record state.Record) *Finding {
	live, _ := s.get(record.ID)
	if live == nil {
		return nil
	}
	if p := progressOf(live); !p.failed && !p.pending {
		return nil
	}
	if f := Owned(s, live); !record.Unverified || !f.Is(OwnedPending) {
		return f
	}
	return nil
}

// ownedObjects holds objects by the UIDs of their owners.
type ownedObjects map[types.UID][]*object

func (all ownedObjects) trouble(s *Snapshot, owner *object) *Finding {
	return s.follow(string(owner.GetUID()), func() *Finding {
		return among(s, latestAttempts(all[owner.GetUID()]), func(s *Snapshot, child *object) *Finding {
			return all.troubleIn(s, child).because(manifest.IDOf(child).String() + " belongs to " + manifest.IDOf(owner).String())
		})
	})
}

func (all ownedObjects) troubleIn(s *Snapshot, o *object) *Finding {
	id := manifest.IDOf(o)
	if wiring.RunsPods(id) {
		return workloadTrouble(s, o)
	}
	p := progressOf(o)
	if !p.failed && !p.pending {
		return nil
	}
	describe := suggestion{words: "see its status and events with", command: kubectl("describe", id)}
	switch below := all.trouble(s, o); {
	case below != nil && (!p.failed || below.Is(OwnedFailed)):
		return below
	case p.failed && p.words != "":
		return found(OwnedFailed, id, "%s has failed: %s", id, shorten(p.words)).suggest(describe)
	case s.age(o) < starting:
		return nil
	case p.words != "":
		return found(OwnedPending, id, "%s is not ready: %s", id, shorten(p.words)).suggest(describe)
	}
	return recentWarning(s, o)
}

// latestAttempts leaves out what is being deleted, and each object that a later one of its kind has
// followed, as a second request follows one that failed. Those that have failed come first.
func latestAttempts(children []*object) []*object {
	latest := filter(children, func(o *object) bool {
		lasting := wiring.Is(manifest.IDOf(o), kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet)
		return o.GetDeletionTimestamp() == nil && (lasting || !slices.ContainsFunc(children, func(other *object) bool {
			return other.GetKind() == o.GetKind() && other.GetCreationTimestamp().Sub(o.GetCreationTimestamp().Time) > moment
		}))
	})
	failed := func(o *object) bool { return progressOf(o).failed }
	return append(filter(latest, failed), filter(latest, func(o *object) bool { return !failed(o) })...)
}

// progress is what a status says about work that is not done, and its words for that.
type progress struct {
	failed, pending bool
	words           string
}

var (
	failedWords  = []string{"failed", "failure", "error", "errored", "invalid", "expired", "denied"}
	pendingWords = []string{"pending", "processing", "provisioning", "waiting"}
)

// progressOf reads the usual forms of a status: a state or a phase with a reason, and conditions.
func progressOf(o *object) progress {
	status := func(field string) string { return text(o, "status", field) }
	phase := strings.ToLower(cmp.Or(status("state"), status("phase")))
	p := progress{
		failed: slices.Contains(failedWords, phase), pending: slices.Contains(pendingWords, phase),
		words: cmp.Or(status("failureMessage"), status("message"), status("reason")),
	}
	for _, c := range manifest.Items[map[string]any](o.Object, "status", "conditions") {
		field := func(name string) string { return manifest.Field[string](c, name) }
		if seen := manifest.Field[int64](c, "observedGeneration"); seen > 0 && seen < o.GetGeneration() {
			continue
		}
		kind, words := field("type"), cmp.Or(field("message"), field("reason"))
		switch isFalse := field("status") == "False"; {
		case isFalse && slices.Contains(failedWords, strings.ToLower(field("reason"))), field("status") == "True" && (kind == "Failed" || kind == "Stalled"):
			return progress{failed: true, words: cmp.Or(words, p.words)}
		case isFalse && (kind == "Ready" || kind == "Available"):
			p.pending, p.words = true, cmp.Or(p.words, words)
		}
	}
	return p
}
