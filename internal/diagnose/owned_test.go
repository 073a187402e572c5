package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestTheCauseIsLookedForInWhatAnObjectOwns(t *testing.T) {
	made := func(kind, name, owner string, age time.Duration, status string) string {
		return fmt.Sprintf("{apiVersion: example.test/v1, kind: %s, metadata: {name: %s, uid: %[2]s, namespace: ns, ownerReferences: [{uid: %s}], creationTimestamp: %q}, status: {%s}}",
			kind, name, owner, noon.Add(-age).Format(time.RFC3339), status)
	}
	const (
		waiting = "conditions: [{type: Ready, status: 'False', reason: Pending, message: waiting}]"
		gaveUp  = "conditions: [{type: Issuing, status: 'False', reason: Failed, message: later}]"
	)
	request := made("Request", "request", "top", time.Minute, waiting)
	for name, test := range map[string]struct {
		top      string
		owned    []string
		want     string
		patience time.Duration
	}{
		"the deepest that waits": {waiting, []string{request, made("Order", "order", "request", time.Minute, "state: pending, reason: no answer")},
			"Order ns/order is not ready: no answer", Forever},
		"a failure that may be tried again": {waiting, []string{request, made("Order", "order", "request", 0, "state: errored, reason: refused")},
			"Order ns/order has failed: refused", Forever},
		"a failure at which the owner gave up": {gaveUp, []string{request, made("Order", "order", "request", 0, "phase: Failed, message: refused")},
			"Order ns/order has failed: refused", anotherAttempt},
		"a failure before a sibling that waits": {waiting, []string{request, made("Request", "second", "top", time.Minute, gaveUp)},
			"Request ns/second has failed: later", Forever},
		"the words of the owner where there are none below": {waiting, []string{request, made("Order", "order", "request", time.Minute, "state: pending")},
			"Request ns/request is not ready: waiting", Forever},
		"not an earlier attempt":       {waiting, []string{made("Request", "old", "top", time.Hour, gaveUp), made("Request", "new", "top", 0, waiting)}, "", 0},
		"not what has only just begun": {waiting, []string{made("Request", "new", "top", time.Second, waiting)}, "", 0},
		"not what is done":             {waiting, []string{made("Order", "order", "top", time.Minute, "state: valid, reason: all is well")}, "", 0},
		"owners in a loop":             {waiting, []string{request, made("Top", "top", "request", time.Minute, waiting)}, "is not ready: waiting", Forever},
	} {
		t.Run(name, func(t *testing.T) {
			children := map[types.UID][]*object{}
			for _, o := range objectsOf(t, test.owned...) {
				children[o.GetOwnerReferences()[0].UID] = append(children[o.GetOwnerReferences()[0].UID], o)
			}
			f := conclude(scene{}, func(s *Snapshot) *Finding {
				s.Record(Children{Group: "example.test", Namespace: "ns"}, children, nil)
				return Owned(s, objectsOf(t, made("Top", "top", "nobody", time.Hour, test.top))[0])
			})
			if (f == nil) != (test.want == "") || f != nil && (!strings.HasSuffix(f.Message, test.want) || f.Patience != test.patience) {
				t.Errorf("got %+v, want %q with a patience of %s", f, test.want, test.patience)
			}
		})
	}
}
