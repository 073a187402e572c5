package diagnose

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// recent is how long a warning event is taken to describe the present.
const recent = 5 * time.Minute

// Object says why a live object is not ready or, if it is being deleted, what
// holds it. It returns nil if nothing is wrong yet.
func Object(s *Snapshot, live *unstructured.Unstructured) *Finding {
	switch id := manifest.IDOf(live); {
	case live.GetDeletionTimestamp() != nil:
		if holders := Deletion(s, live); len(holders) > 0 {
			return holders[0]
		}
		return nil
	case wiring.RunsPods(id):
		return workloadTrouble(s, live)
	case wiring.Is(id, kinds.VolumeClaim):
		return claimPending(s, live)
	}
	return recentWarning(s, live)
}

func recentWarning(s *Snapshot, o *object) *Finding {
	events := s.warnings(o)
	if len(events) == 0 || s.Now.Sub(lastSeen(events[0])) > recent {
		return nil
	}
	id := manifest.IDOf(o)
	return found(WarningEvent, id, "%s has the warning %s: %s", id, events[0].Reason, shorten(events[0].Message)).
		fix("see all its events with").run(kubectl("describe", id))
}

// claimPending takes a claim without a warning to be waiting for its first pod, or its provisioner to be at work.
func claimPending(s *Snapshot, claim *object) *Finding {
	if text(claim, "status", "phase") == string(corev1.ClaimBound) {
		return nil
	}
	id := manifest.IDOf(claim)
	f := found(VolumePending, id, "%s is not bound to a volume", id)
	if events := s.warnings(claim); len(events) > 0 {
		return f.because(events[0].Message).fix("check that its storage class exists and that the class's provisioner runs")
	}
	if text(claim, "spec", "storageClassName") == "" && s.age(claim) > moment {
		return f.because("it has no storageClassName, and no available PersistentVolume matches it").
			fix("set storageClassName, mark a storage class as the default, or create a PersistentVolume for it")
	}
	return nil
}

// kubectl returns a command on one object.
func kubectl(verb string, id manifest.ID) string {
	command := verb + " " + ShellWord(strings.ToLower(qualifiedKind(id))+"/"+id.Name)
	if id.Namespace != "" {
		command += " -n " + ShellWord(id.Namespace)
	}
	return advice.Kubectl.Command(command)
}

// qualifiedKind adds the API group to a kind that is not built in.
func qualifiedKind(id manifest.ID) string {
	if kinds.Builtin(id.Group) {
		return id.Kind
	}
	return id.GroupKind().String()
}

// describeSelected returns the command that describes the pods of a label selector.
func describeSelected(namespace, selector string) string {
	return advice.Kubectl.Command("describe pods -n " + ShellWord(namespace) + " -l " + ShellWord(selector))
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// ShellWord quotes a name from the cluster, since a fix is there to be pasted.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
