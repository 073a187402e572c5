package plan

import "github.com/slipway-k8s/slipway/internal/validate"

// checkFeatures finds the fields that the server is too old for. They stop the whole run, since the release is not made for this cluster.
func (p *builder) checkFeatures(item *Item) {
	if item.Unknown {
		return
	}
	for _, problem := range validate.TooOld(item.Content(), p.Snapshot.Version) {
		problem.Object, problem.Origin = p.Object(item.ID), item.Locate(problem.Path)
		if cause := problem.Cause(); problem.Fault() {
			p.refuse(&cause)
		} else {
			p.warn(&cause)
		}
	}
}
