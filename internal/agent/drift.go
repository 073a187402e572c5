package agent

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// existence stands for the field that a deletion changes.
const existence = "its existence"

// A baseline is an object as it should be.
type baseline struct {
	observed
	uid types.UID
	// seen is the hash of the values that Slipway owns.
	seen string
	// text is the object as JSON, compressed if it is large.
	text       []byte
	compressed bool
}

// smallObject is the size below which compressing gains too little.
const smallObject = 1500

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

func baselineOf(object *unstructured.Unstructured) baseline {
	b := baseline{uid: object.GetUID(), seen: plan.Seen(object), observed: observedOf(cluster.Metadata{
		UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(),
		DeletionTimestamp: object.GetDeletionTimestamp(), Labels: object.GetLabels(), Annotations: object.GetAnnotations(),
	})}
	b.text, _ = json.Marshal(object.Object) // it came from JSON
	if len(b.text) > smallObject {
		var packed bytes.Buffer
		w := compressors.Get().(*flate.Writer)
		defer compressors.Put(w)
		w.Reset(&packed)
		_, _ = w.Write(b.text) // a buffer takes everything
		_ = w.Close()
		b.text, b.compressed = bytes.Clone(packed.Bytes()), true
	}
	return b
}

func (b baseline) object() *unstructured.Unstructured {
	text := b.text
	if b.compressed {
		text, _ = io.ReadAll(flate.NewReader(bytes.NewReader(text))) // a failure shows below
	}
	object := &unstructured.Unstructured{}
	if object.UnmarshalJSON(text) != nil {
		return nil
	}
	return object
}

// A drift is how a live object differs from its baseline. It holds no values.
type drift struct {
	fields []string
	// manager is who last wrote the object, if that is known.
	manager string
	uid     types.UID
	seen    string
}

// compare returns nil if nothing that Slipway owns has changed in a live object, which may be nil.
func (b baseline) compare(live *unstructured.Unstructured) *drift {
	if live == nil || live.GetUID() != b.uid || live.GetDeletionTimestamp() != nil {
		return &drift{fields: []string{existence}}
	}
	d := &drift{uid: live.GetUID(), seen: plan.Seen(live), manager: lastWriter(live)}
	if d.seen == b.seen {
		return b.lostCA(live, d)
	}
	if before := b.object(); before != nil {
		for _, diff := range plan.Compare(plan.Owned(before), live) {
			if diff.Before != "" {
				d.fields = append(d.fields, diff.Path)
			}
		}
	}
	if d.fields == nil {
		d.fields = []string{"a field of its manifest"}
	}
	return d
}

// lostCA finds a CA gone that was not Slipway's to write. A Job of the bundle may have to make it again.
func (b baseline) lostCA(live *unstructured.Unstructured, d *drift) *drift {
	untrusted := func(object *unstructured.Unstructured) bool {
		return slices.ContainsFunc(webhook.Endpoints(object), func(e wiring.Endpoint) bool { return len(e.CA) == 0 && !e.Injected })
	}
	if !untrusted(live) || untrusted(b.object()) {
		return nil
	}
	d.fields = []string{"caBundle"}
	return d
}

func lastWriter(live *unstructured.Unstructured) (manager string) {
	var latest time.Time
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != kube.Manager && entry.Subresource != "status" && entry.Time != nil && !entry.Time.Time.Before(latest) {
			manager, latest = entry.Manager, entry.Time.Time
		}
	}
	return manager
}
