package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document about agents.
const (
	KindOverview  Kind[event.Overview] = "Overview"
	KindAgentFile Kind[AgentFile]      = "AgentFile"
)

// An AgentFile is an agent's file that was found valid.
type AgentFile struct {
	// Bundles names the bundles that the file lists.
	Bundles []string `json:"bundles"`
	// Warnings are about keys that are ignored, and sources that could not be checked.
	Warnings []event.Cause `json:"warnings"`
}

// A BundleStatus compares a bundle's latest revision with the cluster, and adds what its agent reports.
type BundleStatus struct {
	event.Status
	// Sync is set if an agent runs the bundle. If the agent reports a problem, the bundle is not healthy.
	Sync *event.Sync `json:"sync,omitempty"`
}

// AgentFile writes the result of checking an agent's file.
func (p Printer) AgentFile(file *AgentFile) error {
	return p.print(func(page *page) {
		page.notices(markWarning, file.Warnings)
		verdict := "The file is valid, with " + count(len(file.Bundles), "bundle")
		if len(file.Bundles) > 0 {
			verdict += ": " + event.Some(file.Bundles, 10)
		}
		page.text(markDone, bold.of(verdict))
	})
}

// Overview writes a table of bundles, and then what holds each up.
func (p Printer) Overview(overview *event.Overview) error {
	rows := make([][]span, len(overview.Bundles))
	for i, b := range overview.Bundles {
		rows[i] = []span{plain.of(b.Name), syncState(b.State), number(b.Revision), plain.of(shortCommit(b.Commit)), timestamp(b.Since), orDash(b.Namespace), charts(b.Charts)}
	}
	return p.print(func(page *page) {
		for _, agent := range overview.Agents {
			page.agent(agent)
		}
		page.gap()
		page.table([]string{"NAME", "STATE", "REVISION", "COMMIT", "SINCE", "NAMESPACE", "CHART"}, rows)
		for _, b := range overview.Bundles {
			if b.State == event.SyncRemoved || b.Hold != "" || len(b.Problems)+len(b.Objects)+len(b.Warnings) > 0 {
				page.gap()
				page.text(bold.of(b.Name+" "), page.syncWords(b))
				page.syncDetails(b)
			}
		}
	})
}

func (p *page) agent(agent event.Agent) {
	if agent.Leader == "" {
		p.text(markWarning, plain.of("No replica of agent "+agent.Name+" is running, so this status may be out of date"))
	} else {
		p.text(faint.of("Agent "), plain.of(agent.Name+", led by "+agent.Leader))
	}
	if len(agent.Problems) > 0 {
		p.text(markFailed, bold.of("Its configuration is invalid. The last valid one is still used, and nothing is pruned."))
	}
	p.notices(markFailed, agent.Problems)
	p.notices(markWarning, agent.Warnings)
}

func (p *page) syncDetails(b event.Sync) {
	p.notices(markFailed, b.Problems)
	p.notices(markWarning, b.Warnings)
	ordinary := func(o event.Outcome) bool { return o.State == event.StateWaiting && o.Cause == nil }
	for _, o := range b.Objects {
		if ordinary(o) {
			p.text(markWaiting, plain.of(located(o.Object)+": "+o.Message))
		}
	}
	p.incidents(slices.DeleteFunc(slices.Clone(b.Objects), ordinary), func(o event.Outcome) string {
		if o.State == event.StateFailed || o.State == event.StateBlocked {
			return "is failing"
		}
		return condition(o)
	})
	if b.Omitted > 0 {
		p.line(plain.of(fmt.Sprintf("and %d more", b.Omitted)))
	}
}

// BundleStatus writes what the bundle's agent says, and then what is in the cluster.
func (p Printer) BundleStatus(status *BundleStatus) error {
	if b := status.Sync; b != nil {
		err := p.print(func(page *page) {
			page.text(faint.of("Agent     "), plain.of(b.Agent))
			page.text(faint.of("Commit    "), plain.of(cmp.Or(b.Commit, "-")))
			page.text(faint.of("State     "), page.syncWords(*b))
			page.syncDetails(*b)
		})
		if err != nil || status.Bundle.Latest.Number == 0 {
			return err
		}
		if _, err := fmt.Fprintln(p.Out); err != nil {
			return err
		}
		return p.Status(grouped(status.Status))
	}
	return p.Status(&status.Status)
}

// grouped lists objects that wait for the same under one heading. An agent is often caught in the middle of a run.
func grouped(status event.Status) *event.Status {
	status.Objects = slices.Clone(status.Objects)
	for i, o := range status.Objects {
		if o.State == event.StateWaiting && o.Cause == nil {
			status.Objects[i].Cause = &event.Cause{Message: o.Message}
		}
	}
	return &status
}

func syncState(state event.SyncState) span {
	switch state {
	case event.SyncReady:
		return green.of(string(state))
	case event.SyncFailing:
		return red.of(string(state))
	}
	return yellow.of(string(state))
}

func (p *page) syncWords(b event.Sync) span {
	words := syncState(b.State)
	switch {
	case b.State == event.SyncRemoved:
		words.text += ": the agent's file no longer lists it, and its objects stay until you run `" + p.suggest("delete "+b.Name) + "`"
	case b.Hold == event.HoldFile:
		words.text += ": the agent's file has `suspend: true` for it"
	case b.Hold == event.HoldSuspend:
		words.text += ": the agent leaves it alone until you run `" + p.suggest("resume "+b.Name) + "`"
	case b.Hold == event.HoldRollback && b.State == event.SyncSuspended:
		words.text += ": a rollback has begun, and the agent leaves it alone until that ends, or until the next commit"
	case b.Hold == event.HoldRollback:
		words.text += ": it stays rolled back until the next commit, or until you run `" + p.suggest("resume "+b.Name) + "`"
	case b.State == event.SyncStale:
		words.text += ": the last good state is kept, and nothing is pruned"
	case b.ReadyCommit != "" && b.ReadyCommit != b.Commit:
		words.text += ": it was last ready at " + shortCommit(b.ReadyCommit)
	}
	return words
}

func shortCommit(commits string) string {
	hashes := strings.Split(cmp.Or(commits, "-"), ",")
	for i, hash := range hashes {
		hashes[i] = hash[:min(len(hash), 12)]
	}
	return strings.Join(hashes, ",")
}
