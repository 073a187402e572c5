package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Risk is the error for objects that would lose something in the new version, or that cannot
// be checked. Neither they nor the storage version have been changed. It is returned as a *Risk.
type Risk struct {
	// Cause has a fix that does not yet say how to accept the risk.
	Cause event.Cause
	// Err is why the objects cannot be checked, or nil if they were.
	Err error
	// Forbidden is true if that is for want of a permission.
	Forbidden bool
	// MayClear is true if the webhook refused objects, as it may while it starts.
	MayClear bool
}

func (r *Risk) Error() string { return r.Cause.Message }
func (r *Risk) Unwrap() error { return r.Err }

// unchecked is the risk of a webhook that cannot be called.
func unchecked(name string, trip roundTrip, err error) *Risk {
	fix := "get the conversion webhook working; " + advice.Slipway.Quoted("doctor") + " says what is wrong with it. If it has a URL, that must be reachable from where Slipway runs"
	call, ok := errors.AsType[*kube.ConversionError](err)
	forbidden := ok && call.Forbidden
	if forbidden {
		fix = "ask for permission to create services/proxy in the webhook's namespace"
	}
	predicate := fmt.Sprintf("cannot be checked for data loss from %s to %s: %v", trip.from, trip.to[len(trip.to)-1], err)
	return &Risk{Cause: refuse(name, "conversion-unchecked", predicate, fix).Cause, Err: err, Forbidden: forbidden}
}

const (
	// fieldsKept bounds memory, since a path can hold a key that every object chooses anew.
	fieldsKept  = 500
	fieldsShown = 20
	namesShown  = 5
	// longestText bounds a path or a webhook's message, in characters.
	longestText = 300
)

// findings collects the outcomes of round trips by field, so that a rare loss is not hidden
// behind a common one. It keeps no value of any object, and is safe for concurrent use.
type findings struct {
	mu             sync.Mutex
	checked, lossy int
	fields         map[string]affected
	// refusal is the message with which the webhook refused the first object.
	refusal string
	// zeros is true if a field that is lost held only 0, false or "".
	zeros bool
}

// affected counts objects, and names the first few.
type affected struct {
	count int
	names []string
}

func (f *findings) add(object *unstructured.Unstructured, o outcome) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.checked++; !o.lossy() {
		return
	}
	f.lossy++
	name := strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	if o.refusal != nil {
		f.note("conversion to "+o.refusal.version+" fails", name)
		if f.refusal == "" {
			f.refusal = fmt.Sprintf("the webhook says of %s: %.*s", name, longestText, withoutValues(o.refusal.Message, object.Object))
		}
	}
	for _, loss := range o.losses {
		what := "is dropped"
		if loss.Changed {
			what = "is changed"
		} else if loss.Zero {
			what, f.zeros = `(set to 0, false or "") is dropped`, true
		}
		f.note(fmt.Sprintf("%.*s %s", longestText, loss.Path, what), name)
	}
}

func (f *findings) note(what, name string) {
	a, known := f.fields[what]
	if !known && len(f.fields) == fieldsKept {
		return
	}
	a.names = append(a.names, name)
	slices.Sort(a.names)
	f.fields[what] = affected{a.count + 1, a.names[:min(len(a.names), namesShown)]}
}

func (f *findings) risk(name string, trip roundTrip) *Risk {
	to := trip.to[len(trip.to)-1]
	fix := "use a release whose conversion webhook keeps these fields, or change these objects"
	if trip.webhook == nil {
		fix = "give the CRD a conversion webhook, or add these fields to the schema of " + to
	}
	if f.zeros {
		fix += ` (a dropped 0, false or "" does no harm if the add-on reads a missing field the same way)`
	}
	cause := refuse(name, "conversion-loss",
		fmt.Sprintf("loses data in %d of its %d objects when they are converted from %s to %s and back", f.lossy, f.checked, trip.from, to), fix).Cause
	// Paths sort as metadata, spec and status, so a status is the first to be left out.
	for _, what := range slices.Sorted(maps.Keys(f.fields))[:min(len(f.fields), fieldsShown)] {
		a := f.fields[what]
		line := what + " in " + strings.Join(a.names, ", ")
		if more := a.count - len(a.names); more > 0 {
			line += fmt.Sprintf(" and %d more", more)
		}
		cause.Evidence = append(cause.Evidence, line)
	}
	if len(f.fields) > fieldsShown {
		cause.Evidence = append(cause.Evidence, "and more fields")
	}
	if f.refusal != "" {
		cause.Evidence = append(cause.Evidence, f.refusal)
	}
	return &Risk{Cause: cause, MayClear: f.refusal != ""}
}

// shortestMasked spares the words of a message that a short value happens to be part of.
const shortestMasked = 4

// withoutValues masks the values of objects in a webhook's message, since any of them may be a secret.
func withoutValues(message string, objects ...map[string]any) string {
	var values []string
	for _, object := range objects {
		values = stringsIn(values, manifest.Field[map[string]any](object, "metadata", "annotations"))
		for name, value := range object {
			if name != "apiVersion" && name != "kind" && name != "metadata" {
				values = stringsIn(values, value)
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range values {
		if quoted := fmt.Sprintf("%q", value); len(value) >= shortestMasked {
			message = strings.NewReplacer(value, "***", quoted[1:len(quoted)-1], "***").Replace(message)
		}
	}
	return message
}

func stringsIn(found []string, v any) []string {
	switch v := v.(type) {
	case string:
		return append(found, v)
	case []any:
		for _, item := range v {
			found = stringsIn(found, item)
		}
	case map[string]any:
		for _, item := range v {
			found = stringsIn(found, item)
		}
	}
	return found
}
