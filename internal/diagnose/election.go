package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An election is where a workload takes its leader lock.
type election struct {
	*wiring.Workload
	namespace string
	// setting is the flag or variable that chose the namespace, if one did.
	setting string
}

var (
	namespaceSetting = regexp.MustCompile(`(?i)^(--?)?([a-z]+[-_.])*(leader[-_.]?elect(ion)?([-_.](resource|lease|lock))?|leader[-_]lease|lock[-_]object)[-_.]?namespace$`)
	switchSetting    = regexp.MustCompile(`(?i)^(--?)?([a-z]+[-_.])*?((enable|disable)[-_]?)?leader[-_.]?elect(ion)?([-_.]enabled?)?$`)
	variable         = regexp.MustCompile(`\$\(([^)]+)\)`)
	// lockInLog matches what client-go's leader election logs, in plain and in structured form.
	lockInLog = regexp.MustCompile(`(?i)(?:acquire leader lease|retrieving (?:resource|lease) lock)\b.*?[\s"=]([a-z0-9-]+)/[a-z0-9]`)
)

// declaredElection reads the namespace of the lock from the containers' flags and variables.
func declaredElection(w *wiring.Workload) (election, bool) {
	for _, c := range w.Pod.Containers {
		settings := settingsOf(c, w.ID.Namespace)
		at := slices.IndexFunc(settings, func(s setting) bool { return namespaceSetting.MatchString(s.name) })
		if at >= 0 && !switchedOff(settings) && len(validation.IsDNS1123Label(settings[at].value)) == 0 {
			return election{w, settings[at].value, settings[at].name}, true
		}
	}
	return election{}, false
}

func switchedOff(settings []setting) bool {
	for _, s := range settings {
		if switchSetting.MatchString(s.name) {
			on, err := strconv.ParseBool(cmp.Or(s.value, "true"))
			return (on || err != nil) == strings.Contains(strings.ToLower(s.name), "disable")
		}
	}
	return false
}

type setting struct{ name, value string }

// settingsOf returns a container's flags and then its variables, each with the one that wins first.
func settingsOf(c corev1.Container, namespace string) []setting {
	var settings []setting
	values := map[string]string{}
	expand := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(use string) string { return cmp.Or(values[use[2:len(use)-1]], use) })
	}
	for _, env := range c.Env {
		values[env.Name] = expand(env.Value)
		if from := env.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			values[env.Name] = namespace
		}
		settings = append(settings, setting{env.Name, values[env.Name]})
	}
	// Splitting again finds the flags in a shell's command line.
	words := strings.Fields(strings.Join(slices.Concat(c.Command, c.Args), " "))
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		if strings.HasPrefix(name, "-") {
			settings = append(settings, setting{name, expand(strings.Trim(value, `"'`))})
		}
	}
	slices.Reverse(settings)
	return settings
}

// loggedElection finds a lock whose namespace is a default or comes from a file.
func loggedElection(w *wiring.Workload, log []string) (election, bool) {
	for _, line := range slices.Backward(log) {
		if m := lockInLog.FindStringSubmatch(line); m != nil {
			return election{Workload: w, namespace: m[1]}, true
		}
	}
	return election{}, false
}

// move says how to put the lock beside the workload.
func (e election) move() string {
	switch {
	case e.namespace == e.ID.Namespace:
		return "install it in another namespace"
	case strings.HasPrefix(e.setting, "-"):
		return "pass " + e.setting + "=" + e.ID.Namespace + " to it and to the add-on's other controllers"
	case e.setting != "":
		return "set " + e.setting + " to " + e.ID.Namespace + " for it and for the add-on's other controllers"
	}
	return "set its leader-election namespace to " + e.ID.Namespace
}

type lease struct {
	name, holder string
	expires      time.Time
}

// podSuffix matches what controllers add to a workload's name to name its pods:
// an ordinal, or one or two words from an alphabet without vowels.
var podSuffix = regexp.MustCompile(`^-(\d+|([b-df-hj-np-tv-xz2-9]{5,10}-)?[b-df-hj-np-tv-xz2-9]{5})([-_.]|$)`)

// ownLeases returns the Leases that a pod of the workload holds or held. A holder's identity starts with its pod's name.
func ownLeases(s *Snapshot, e election) []lease {
	all, _ := s.list(kinds.Lease, e.namespace, "")
	var own []lease
	for _, o := range all {
		spec := as[coordinationv1.Lease](o).Spec
		holder := ptr.Deref(spec.HolderIdentity, "")
		if suffix, ok := strings.CutPrefix(holder, e.ID.Name); ok && podSuffix.MatchString(suffix) && spec.RenewTime != nil {
			duration := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second
			own = append(own, lease{o.GetName(), holder, spec.RenewTime.Add(duration)})
		}
	}
	return own
}

func (l lease) heldByOneOf(pods []*corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return strings.HasPrefix(l.holder, pod.Name) })
}

// leads reports whether a pod of the workload holds a lock now, which outweighs any sign that it could not.
func leads(s *Snapshot, e election) bool {
	pods, _ := s.pods(e.Workload)
	return slices.ContainsFunc(ownLeases(s, e), func(l lease) bool { return l.expires.After(s.Now) && l.heldByOneOf(pods) })
}

// lockHeld passes by itself, so outside a run it counts only if that takes unusually long.
func lockHeld(s *Snapshot, e election) *Finding {
	pods, known := s.pods(e.Workload)
	for _, l := range ownLeases(s, e) {
		left := l.expires.Sub(s.Now)
		if known && !l.heldByOneOf(pods) && left > 0 && (!s.NoRunActive || left > resync) {
			id := wiring.IDOf(kinds.Lease, e.namespace, l.name)
			return found(LockHeld, e.ID, "%s is waiting to become leader: %s is still held by a pod that no longer exists", e.ID, id).
				because("the Lease is held by "+l.holder).
				fix("wait until the Lease expires at %s, or delete it with", date(l.expires)).run(kubectl("delete", id))
		}
	}
	return nil
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
