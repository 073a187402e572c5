package plan

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestASelectorMustMatchExactlyOneFinding(t *testing.T) {
	service, secret := findingWith(diagnose.BackendGone, nil), findingWith(diagnose.BackendGone, nil)
	secret.Object.Kind = "Secret"
	for name, refused := range map[string]bool{
		"backend-gone": false, "backend-gone:home/hooks:Secret": false,
		"backend-gone:home/hooks": true, "backend-gone:home/typo": true, "backend-gone:": true, "crash-loop": true,
	} {
		if _, problems := (Consent{Named: []string{name}}).Resolve([]*diagnose.Finding{service, secret}); len(problems) > 0 != refused {
			t.Errorf("%s: got %v", name, problems)
		}
	}
	consent, _ := Consent{Named: []string{"backend-gone:home/hooks"}}.Resolve([]*diagnose.Finding{service})
	if !consent.names(service) || consent.names(secret) {
		t.Errorf("%v does not stay with the finding that it matched", consent)
	}
}

func TestARepairLeavesALiveRunAlone(t *testing.T) {
	e := hookOn("own", "example.com")
	unfinished := findingWith(diagnose.RunUnfinished, nil, diagnose.Reapply{Bundle: "b"})
	unfinished.Bundle = "b"
	for _, f := range []*diagnose.Finding{
		unfinished,
		findingWith(diagnose.WebhookUnfinished, nil, diagnose.FinishWebhooks{Configuration: e.Owner}),
		findingWith(diagnose.CAMissing, nil, diagnose.InjectCA{Endpoint: e}),
		findingWith(diagnose.BackendGone, nil, diagnose.Unregister{Endpoint: e}),
	} {
		c, consent := RepairSnapshot{Findings: []*diagnose.Finding{f}, Runs: []LiveRun{{Bundle: "b", Objects: []manifest.ID{e.Owner}}}}, Consent{Named: []string{f.ID}}
		if r := c.Repair(consent, nil); len(r.Steps) > 0 || len(r.Warnings) != 1 {
			t.Errorf("%s: it would %s, and warns %v", f.ID, outlineOfRepair(r), r.Warnings)
		}
		if c.Runs = []LiveRun{{Bundle: "other"}}; len(c.Repair(consent, nil).Steps) == 0 {
			t.Errorf("%s: the run of another bundle keeps it from being repaired", f.ID)
		}
	}
}
