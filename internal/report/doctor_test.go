package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func sickReport() *event.Report {
	links := []event.Link{
		{Part: event.PartService, Text: "cert-manager/webhook:443"}, {Part: event.PartNetwork, Text: "TCP port 10250"},
		{Part: event.PartPods, Text: "Deployment cert-manager/webhook, 0 ready", Finding: "image-pull"}, {Part: event.PartCA, Text: "none"},
	}
	return &event.Report{
		Time: noon, Kubernetes: "1.34.1",
		Findings: []event.Finding{
			{Cause: imagePull, Severity: event.Fault, Blocks: []event.Effect{
				{Object: definition, Message: "orders.acme.cert-manager.io cannot be read"},
				{Object: namespace, Message: "the deletion of Namespace/shop does not finish"},
			}},
			{Cause: event.Cause{ID: "ca-expiring", Message: "the CA expires on Friday", Fix: "renew it with: kubectl delete secret/ca"}, Command: "kubectl delete secret/ca", Severity: event.Risk},
		},
		Wiring: []event.Chain{
			{Role: "validating webhook", Name: "policy.example.com", Health: event.Unverified, Message: "it fails open", Links: links[:2]},
			{Role: "mutating webhook", Name: "webhook.cert-manager.io", Health: event.Broken, Links: links},
			{Role: "conversion webhook", Name: definition.Name, Health: event.Broken, Links: links},
		},
	}
}

func TestReportsGiveTheCauseWhatItBlocksAndTheFix(t *testing.T) {
	list := &Fleet{Clusters: []Cluster{
		{Context: "sick", Report: sickReport()},
		{Context: "well", Report: &event.Report{Wiring: []event.Chain{{Health: event.Answers}}}},
		{Context: "closed", Report: &event.Report{Unchecked: []event.Gap{{What: "list secrets", Why: "forbidden"}}}},
		{Context: "down", Error: "cannot reach the API server"},
	}}
	golden(t, "doctor.txt", printed(t, func(p Printer) error { return p.Reports(list) }))
}

func html(t *testing.T, clusters ...Cluster) string {
	return printed(t, func(p Printer) error { return HTML(p.Out, &Fleet{Clusters: clusters}) })
}

func TestThePageDrawsSharedLinksOnceAndTheBrokenFirst(t *testing.T) {
	page := html(t, Cluster{Report: sickReport()})
	if n := strings.Count(page, `<li class="fault"><small>Pods</small>`); n != 1 {
		t.Errorf("the broken link is drawn %d times", n)
	}
	if i := strings.Index(page, "webhook.cert-manager.io"); i < 0 || i > strings.Index(page, "policy.example.com") {
		t.Error("the broken chain is not the first")
	}
	if outside := regexp.MustCompile(`src=|href=|url\(|@import|<script`).FindString(page); outside != "" {
		t.Errorf("the page is not self-contained: it has %s", outside)
	}
}

func TestTextFromAClusterStaysText(t *testing.T) {
	const hostile = "\"><script>x</script>\x1b[2J\u202e"
	links := []event.Link{{Part: "<script>", Text: hostile, Finding: hostile}}
	c := Cluster{Context: hostile, Report: &event.Report{
		Kubernetes: hostile, Unchecked: []event.Gap{{What: hostile, Why: hostile}},
		Findings: []event.Finding{{
			Cause:    event.Cause{ID: hostile, Message: hostile, Evidence: []string{hostile}, Fix: hostile},
			Severity: event.Fault, Blocks: []event.Effect{{Message: hostile}},
		}},
		Wiring: []event.Chain{{Role: hostile, Name: hostile, Health: event.Unverified, Message: hostile, Links: links}},
	}}
	down := Cluster{Error: hostile}
	page := html(t, c, down)
	text := printed(t, func(p Printer) error { return p.Reports(&Fleet{Clusters: []Cluster{c, down}}) })
	if strings.Contains(page, "<script") || strings.ContainsAny(page+text, "\x1b\u202e") {
		t.Errorf("hostile text came through:\n%s\n%s", page, text)
	}
}
