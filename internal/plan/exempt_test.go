package plan

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestOnlyTheBundlesOwnWebhooksMayBePassed(t *testing.T) {
	declared, recorded, foreign := manifest.ID{Name: "declared"}, manifest.ID{Name: "recorded"}, manifest.ID{Name: "foreign"}
	members := MembersOf(&Bundle{Items: []*Item{{ID: declared}}}, []state.Record{{ID: declared}, {ID: recorded}})
	for name, test := range map[string]struct {
		configuration, service manifest.ID
		// byAny is for any request, and byNeeded for one that is essential or fixes the webhook.
		byAny, byNeeded bool
	}{
		"declared":                           {declared, declared, false, true},
		"declared, with another's Service":   {declared, foreign, false, true},
		"declared, with a Service that goes": {declared, recorded, false, true},
		"on its way out":                     {recorded, declared, true, true},
		"registered by the backend":          {foreign, declared, false, true},
		"registered by a backend that goes":  {foreign, recorded, true, true},
		"another's":                          {foreign, foreign, false, false},
	} {
		for request, want := range map[Refused]bool{{}: test.byAny, {Essential: true}: test.byNeeded, {BackendNeeds: true}: test.byNeeded} {
			e := wiring.Endpoint{Owner: test.configuration, Service: test.service}
			if members.MayExempt(e, request) {
				t.Errorf("%s: it is exempted although it fails open", name)
			}
			if e.FailClosed = true; members.MayExempt(e, request) != want {
				t.Errorf("%s, %+v: want %t", name, request, want)
			}
		}
	}
}
