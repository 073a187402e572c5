package diagnose

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Leftovers finds what a killed run left on a configuration of admission webhooks.
func Leftovers(configuration *unstructured.Unstructured) *Finding {
	if !webhook.Unfinished(configuration) {
		return nil
	}
	id := manifest.IDOf(configuration)
	f := found(WebhookUnfinished, id, "%s still has temporary changes from a Slipway run that has not finished", id).autoFix(FinishWebhooks{id})
	f.fix("if that run is still in progress, wait for it. Otherwise run the same command again, or remove the changes with").runRepair()
	for _, e := range wiring.Endpoints(configuration) {
		if webhook.IsProbeWebhook(e.Name) {
			f.because("it has the temporary test webhook " + e.Name)
		} else if webhook.Limited(e) {
			f.blocks(id, "%s matches only Slipway's test objects, so real requests skip it", e)
		}
	}
	if webhook.Exempting(configuration) {
		f.blocks(id, "some requests skip its webhooks; the annotation %s says which", webhook.ExemptionAnnotation)
	}
	if len(f.Blocks) == 0 {
		f.asRisk()
	}
	return f
}

// A Bundle is what an inventory says about the last run.
type Bundle struct {
	event.Summary
	StateNamespace string
	// Orphans are what a recreate has yet to delete.
	Orphans []manifest.ID
	// ReleasedTo is set if a run has begun to let go of the bundle.
	ReleasedTo state.Recipient
	// Hooks are those that the run may not have got past.
	Hooks []state.Record
	// Holder names the run that has its lock, which may be dead.
	Holder string
}

// LastRun finds a bundle whose last run failed or was killed, and what is wrong with a hook that holds it up.
func LastRun(s *Snapshot, b Bundle) []*Finding {
	id := wiring.IDOf(kinds.Namespace, "", b.StateNamespace)
	if b.Cause != nil {
		return []*Finding{found(StateUnreadable, id, "%s", b.Cause.Message).ofBundle(b.Name).because(b.Cause.Evidence...).fix("%s", b.Cause.Fix)}
	}
	if b.ReleasedTo != "" {
		return []*Finding{found(RunUnfinished, id, "slipway release did not finish for bundle %s, so some objects still have Slipway's labels and annotations", b.Name).
			ofBundle(b.Name).fix("if that run is no longer in progress, finish it with").run(advice.Slipway.Command("release " + ShellWord(b.Name) + " --to " + ShellWord(string(b.ReleasedTo))))}
	}
	f := found(RunUnfinished, id, "the last run of bundle %s, at revision %d, did not finish", b.Name, b.Latest.Number).
		ofBundle(b.Name).autoFix(Reapply{b.Name}).fix("run the same command again. See what is left with").run(advice.Slipway.Command("status " + ShellWord(b.Name)))
	causes, held := explainHooks(s, b, f)
	if b.Latest.Converged && len(b.Orphans) == 0 {
		if !held {
			return nil
		}
		f.AutoFixes = nil // the run may have been a delete, which an apply would not finish
	}
	if b.Holder != "" {
		f.because("its lock is held by " + b.Holder + ", which may still be running")
	}
	for _, orphan := range b.Orphans {
		f.blocks(orphan, "%s is left over from a workload that was recreated", orphan)
	}
	return append([]*Finding{f}, causes...)
}
