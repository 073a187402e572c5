package helm

import (
	"cmp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// generated reports whether a document is a Secret that the render looked for in
// the cluster. That is done, by the chart or for it, to keep a value that was made up.
func (r *renderer) generated(d *document) bool {
	if len(r.cluster.seen) == 0 || !strings.Contains(d.Text, kinds.Secret.Kind) || d.object().GetKind() != kinds.Secret.Kind {
		return false
	}
	secrets, _ := r.cluster.catalog.Preferred(kinds.Secret.GroupKind())
	return r.cluster.seen[kube.At(secrets, cmp.Or(d.object().GetNamespace(), r.release.namespace), d.object().GetName())] != nil
}
