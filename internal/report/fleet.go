package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// KindFleetStatus is the kind of document that status writes for several clusters.
const KindFleetStatus Kind[event.FleetStatus] = "FleetStatus"

// FleetStatus writes a table of bundles by cluster, and then what is wrong on each cluster.
func (p Printer) FleetStatus(status *event.FleetStatus) error {
	header, environments := []string{"CONTEXT"}, []span{faint.of("ENVIRONMENT")}
	for _, c := range status.Clusters {
		header, environments = append(header, c.Context), append(environments, faint.of(cmp.Or(c.Environment, "-")))
	}
	rows := [][]span{environments}
	for _, name := range status.Bundles {
		row := []span{plain.of(name)}
		for _, c := range status.Clusters {
			row = append(row, fleetCell(bundleOn(c, name)))
		}
		rows = append(rows, row)
	}
	return p.print(func(page *page) {
		page.table(header, rows)
		for _, c := range status.Clusters {
			details := p.page()
			if c.Error != "" {
				details.text(markUnknown, plain.of("not checked: "+c.Error))
			}
			details.notices(markWarning, c.Warnings)
			page.section(details, bold.of("Context "+c.Context))
			page.unhealthy(c.Context, c.Bundles)
		}
		page.gap()
		page.text(markOf(status.Healthy), bold.of(fleetVerdict(status)))
	})
}

// unhealthy says what is wrong with each of a cluster's bundles.
func (p *page) unhealthy(context string, bundles []event.BundleHealth) {
	for _, b := range bundles {
		details := p.part()
		for _, remark := range remarks(b) {
			details.text(markWaiting, plain.of(remark))
		}
		details.incidents(grouped(event.Status{Objects: b.Objects}).Objects, condition)
		p.section(details, bold.of("Context "+context+", bundle "+b.Name))
	}
}

// remarks say what a bundle's objects do not.
func remarks(b event.BundleHealth) (all []string) {
	if b.LockedBy != "" {
		all = append(all, "It is locked by "+b.LockedBy+".")
	} else if b.State == event.BundleIncomplete {
		all = append(all, "Its last run did not finish. Apply it again.")
	}
	return all
}

// bundleOn returns nil if the cluster's environment leaves the bundle out.
func bundleOn(c event.ClusterStatus, name string) *event.BundleHealth {
	if at := slices.IndexFunc(c.Bundles, func(b event.BundleHealth) bool { return b.Name == name }); at >= 0 {
		return &c.Bundles[at]
	}
	return nil
}

func fleetCell(b *event.BundleHealth) span {
	if b == nil {
		return faint.of("-")
	}
	return healthTone(b).of(strings.TrimSpace(bundleVersion(b) + " " + healthWords(b)))
}

// bundleVersion returns the versions of a bundle's charts. Plain manifests have none, so their revision stands in.
func bundleVersion(b *event.BundleHealth) string {
	if len(b.Charts) == 0 && b.Revision > 0 {
		return fmt.Sprint("rev ", b.Revision)
	}
	var versions []string
	for _, chart := range b.Charts {
		versions = append(versions, chart.Version)
	}
	return strings.Join(versions, ",")
}

func healthWords(b *event.BundleHealth) string {
	words := strings.ReplaceAll(string(b.State), "-", " ")
	if b.Drifted > 0 {
		words += fmt.Sprintf(", %d drifted", b.Drifted)
	}
	return words
}

func healthTone(b *event.BundleHealth) tone {
	switch {
	case b.Sound():
		return green
	case b.State == event.BundleUnhealthy, b.State == event.BundleNotInstalled:
		return red
	}
	return yellow
}

func fleetVerdict(status *event.FleetStatus) string {
	var states tally
	for _, c := range status.Clusters {
		switch {
		case c.Error != "":
			states.add("not checked")
		case c.Healthy:
			states.add("healthy")
		case slices.ContainsFunc(c.Bundles, func(b event.BundleHealth) bool { return b.State != event.BundleHealthy }):
			states.add("not healthy")
		default:
			states.add("with drift")
		}
	}
	return count(len(status.Clusters), "cluster") + ": " + states.of("not healthy", "with drift", "not checked")
}
