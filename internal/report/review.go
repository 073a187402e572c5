package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A review is what a comment says of one bundle.
type review struct {
	forecast
	// losses adds what would be deleted, recreated or given up, and details all that would change.
	losses, details func(*page)
	warnings        []event.Cause
}

// DiffMarkdown writes the changes to some bundles as a comment for a pull request.
func DiffMarkdown(w io.Writer, platform *event.PlatformDiff) error {
	var reviews []review
	for _, d := range platform.Bundles {
		reviews = append(reviews, review{
			forecast: diffForecast(&d), warnings: d.Warnings,
			losses: func(p *page) { p.lostObjects(d.Objects) },
			details: func(p *page) {
				p.diff(&event.Diff{Objects: createdLast(d.Objects), AddedByHand: d.AddedByHand})
			},
		})
	}
	return reviewComment("diff", reviews, platform.Warnings).write(w)
}

// createdLast puts new objects after the changes to those that exist. They are the longest, and the first to be cut.
func createdLast(objects []event.ObjectDiff) []event.ObjectDiff {
	existing := filter(objects, func(d event.ObjectDiff) bool { return d.Change != event.Create })
	created := filter(objects, func(d event.ObjectDiff) bool { return d.Change == event.Create })
	return append(existing, created...)
}

func (p *page) lostObjects(objects []event.ObjectDiff) {
	for _, d := range objects {
		if !d.Hook && (d.Change == event.Delete || d.Change == event.Recreate || d.Change == event.Keep || d.Cause != nil && d.Cause.ID == event.IDImmutableField) {
			p.change(d)
			p.cause("", d.Cause, &d.Object)
		}
	}
}

// PlanMarkdown writes the plans of some bundles as a comment for a pull request.
func PlanMarkdown(w io.Writer, platform *event.PlatformPlan, detail Detail) error {
	var reviews []review
	for _, plan := range inOrder(platform) {
		reviews = append(reviews, review{
			forecast: planForecast(plan), warnings: plan.Warnings,
			losses: func(p *page) { p.riskySteps(plan) },
			details: func(p *page) {
				p.steps(withOutsideNeeds(plan), detail, "from outside")
				p.unverified(plan.Unverified, "to be written, but not waited for")
			},
		})
	}
	return reviewComment("plan", reviews, platform.Warnings).write(w)
}

// riskySteps adds the steps that take something away, rewrite stored objects, or are expected to fail.
func (p *page) riskySteps(plan *event.Plan) {
	removing := []event.Action{event.ActionMigrate, event.ActionYield, event.ActionReplace}
	for _, step := range hooksAsRuns(plan).Steps {
		if plan.Pending && (step.Cause != nil || isDestructive(&step) || slices.Contains(removing, step.Action)) {
			p.text(changeMark(step.Change), plain.of(step.Summary))
			p.cause("", step.Cause, nil)
		}
	}
}

// reviewComment puts first what would stop or harm a run, and then folds each bundle.
func reviewComment(command string, reviews []review, warnings []event.Cause) *comment {
	c := &comment{title: "Slipway " + command + ": " + reviewSummary(reviews)}
	each := func(fill func(*page, review)) func(*page) {
		return func(p *page) {
			for _, r := range reviews {
				part := p.part()
				if fill(part, r); len(reviews) == 1 {
					p.lines = append(p.lines, part.lines...)
				} else {
					p.section(part, bold.of(r.bundle+":"))
				}
			}
		}
	}
	heading := "Invalid objects"
	if slices.ContainsFunc(reviews, review.refused) {
		heading = "Refused"
	}
	c.show(heading, each(func(p *page, r review) { p.notices(markFailed, r.refusals) }))
	c.show("Deletions, recreations and risks", each(func(p *page, r review) { r.losses(p) }))
	c.show("Warnings", func(p *page) {
		p.notices(markWarning, warnings)
		// A warning that is the same for every bundle, such as one about the reviewer's rights, is shown once.
		shown := map[causeKey]bool{}
		each(func(p *page, r review) {
			p.notices(markWarning, slices.DeleteFunc(slices.Clone(r.warnings), func(w event.Cause) bool {
				again := shown[keyOf(&w)] && w.ID == event.IDForbidden
				shown[keyOf(&w)] = true
				return again
			}))
		})(p)
	})
	for _, r := range reviews {
		_, summary := r.summary()
		c.fold(r.bundle+": "+summary, r.details)
	}
	return c
}

func reviewSummary(reviews []review) string {
	if len(reviews) == 1 {
		_, summary := reviews[0].summary()
		return summary
	}
	var total platformForecast
	for _, r := range reviews {
		total.add(r.forecast)
	}
	all := count(len(reviews), "bundle")
	switch {
	case total.refused != nil:
		return fmt.Sprintf("%d of %s would be refused", len(total.refused), all)
	case total.invalid != nil:
		return fmt.Sprintf("%d of %s would partly fail, because of invalid objects", len(total.invalid), all)
	case total.pending != nil:
		return joined(fmt.Sprintf("%d of %s would change", len(total.pending), all), total.changes.of(intents...))
	}
	return "nothing to change in " + all
}
