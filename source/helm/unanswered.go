package helm

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
)

// checkAnswered refuses a render that depends on an API that does not answer:
// what the chart left out for want of an answer would be pruned. A chart that
// declares that API's APIService passes, since it may be the fix.
func (r *renderer) checkAnswered(output []*document) error {
	var errs []error
	byName := func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) }
	for _, gv := range slices.SortedFunc(maps.Keys(r.cluster.catalog.Undiscovered), byName) {
		registers := func(d *document) bool {
			return d.object().GetKind() == kinds.APIService.Kind && d.object().GetName() == gv.Version+"."+gv.Group
		}
		if (r.cluster.unanswered[gv] || namesKindOf(r.chart.Chart, gv)) && !slices.ContainsFunc(output, registers) {
			errs = append(errs, fmt.Errorf("%s: the chart depends on the API %s, which is unavailable; run %s to find out why", r.chart.name, gv, advice.Slipway.Quoted("doctor")))
		}
	}
	return errors.Join(errs...)
}

// namesKindOf reports whether a template holds "GROUP/VERSION/Kind", the form
// in which it asks .Capabilities.APIVersions about a kind.
func namesKindOf(c *chart.Chart, gv schema.GroupVersion) bool {
	question := regexp.MustCompile(`"` + regexp.QuoteMeta(gv.String()) + `/[A-Z]\w*"`)
	return slices.ContainsFunc(c.Templates, func(t *common.File) bool { return t != nil && question.Match(t.Data) }) ||
		slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return namesKindOf(sub, gv) })
}
