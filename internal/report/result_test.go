package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

func resultText(p Printer, result event.Result, verb Verb) error {
	return p.print(func(page *page) { page.result(&result, ending{verb: verb, took: 2700 * time.Millisecond}) })
}

func deadWebhook() event.Result {
	const answering = "webhook webhook.cert-manager.io to answer, since it matches the object"
	const backend = "Deployment cert-manager/webhook to be ready, since it serves the webhook"
	return event.Result{Bundle: "cert-manager", Revision: 1, Objects: []event.Outcome{
		{Object: namespace, State: event.StateReady, Change: event.Create},
		{Object: certificate, State: event.StateBlocked, Needs: []string{"ClusterIssuer/selfsigned", answering, backend}, Cause: &imagePull},
		{Object: issuer, State: event.StateBlocked, Needs: []string{answering, backend}, Cause: &imagePull},
		{Object: webhook, State: event.StateFailed, Change: event.Create, Message: "0 of 1 pods are ready", Cause: &imagePull},
	}}
}

func TestAResultSaysHowTheRunEnded(t *testing.T) {
	outside := deadWebhook()
	outside.Objects = outside.Objects[:3]
	tests := map[string]struct {
		verb   Verb
		result event.Result
	}{
		"failed":        {Applied, deadWebhook()},
		"cause-outside": {Applied, outside},
		"refused":       {Applied, event.Result{Bundle: "cert-manager", Refusals: []event.Cause{claimed}}},
		"converged": {Applied, event.Result{Bundle: "cert-manager", Revision: 2, Converged: true, Warnings: []event.Cause{deprecated}, Objects: []event.Outcome{
			{Object: namespace, State: event.StateReady, Change: event.Unchanged},
			{Object: webhook, State: event.StateReady, Change: event.Update},
			{Object: certificate, State: event.StateUnverified, Change: event.Create},
			{Object: definition, State: event.StateKept, Change: event.Keep, Cause: &holdsData},
		}}},
		"deleted": {Deleted, event.Result{Bundle: "cert-manager", Converged: true, Backup: "backup.yaml", Objects: []event.Outcome{
			{Object: definition, State: event.StateDeleted, Change: event.Delete},
		}}},
		"absent": {Deleted, event.Result{Bundle: "web", Converged: true, Warnings: []event.Cause{{Message: "bundle web is not installed"}}}},
		"migrated": {Migrated, event.Result{Converged: true, Objects: []event.Outcome{
			{Object: definition, State: event.StateReady, Message: "120 objects rewritten in v1"},
		}}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			golden(t, "result-"+name+".txt", printed(t, func(p Printer) error { return resultText(p, tt.result, tt.verb) }))
		})
	}
}

func TestAMessageWrapsUnderItsLabel(t *testing.T) {
	golden(t, "result-narrow.txt", printed(t, func(p Printer) error {
		p.Size = size(60, 24)
		return resultText(p, deadWebhook(), Applied)
	}))
}

func TestACauseIsShownOnceHoweverManyObjectsItHoldsUp(t *testing.T) {
	result := deadWebhook()
	for i := range 5000 {
		object := event.Object{Kind: "Issuer", Name: fmt.Sprint("i", i)}
		result.Objects = append(result.Objects, event.Outcome{Object: object, State: event.StateBlocked, Cause: new(imagePull)})
	}
	text := printed(t, func(p Printer) error { return resultText(p, result, Applied) })
	if strings.Count(text, imagePull.Message) != 1 || strings.Count(text, "\n") > 40 || !strings.Contains(text, "blocks 5002 objects") {
		t.Errorf("got:\n%s", text)
	}
}

func TestFailuresWithoutACauseAreNotTakenForOne(t *testing.T) {
	result := event.Result{Objects: []event.Outcome{
		{Object: issuer, State: event.StateFailed, Message: "first detail"},
		{Object: webhook, State: event.StateFailed, Message: "second detail"},
	}}
	text := printed(t, func(p Printer) error { return resultText(p, result, Applied) })
	if !strings.Contains(text, "first detail") || !strings.Contains(text, "second detail") {
		t.Errorf("got:\n%s", text)
	}
}
