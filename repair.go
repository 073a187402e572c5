package slipway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/repair"
)

// The types of a repair. docs/repair.md explains each fix.
type (
	// A RepairPlan says what a repair, or its undo, is about to do.
	RepairPlan = event.RepairPlan
	// A Remedy is a step of a repair.
	Remedy = event.Remedy
	// A RepairResult says how a repair ended, and what is left.
	RepairResult = event.RepairResult
)

// RepairOptions shape a repair. The zero value makes, unasked, every fix that
// can lose no data and switches off no policy.
type RepairOptions struct {
	RunOptions
	// Findings names those, each by its ID or its [Finding.Selector], whose fixes may do either.
	// One that matches no finding is an [InputError].
	Findings []string
	// Only leaves the findings that are not named alone.
	Only bool
	// Approve, if set, is shown each plan before it runs, and stops the repair by
	// returning an error. Its time does not count towards the time-out.
	Approve func(*RepairPlan) error
	// Backup is the file for the backup. It must not exist. Empty means a new file
	// in the user's state folder.
	Backup string
}

// Repair finds what [Client.Doctor] finds, and makes the least drastic fix of
// each, after a backup. It then checks again, and goes on with any cause that was
// hidden behind another. It fails with [ErrNotConverged] if a fix did not work;
// what it has no fix for, or may not fix, is only listed. The result is never nil.
func (c *Client) Repair(ctx context.Context, options RepairOptions) (*RepairResult, error) {
	return options.run(ctx, c.engine.ForCaller(ctx).Repairs(ctx).Repair)
}

// UndoRepair puts back the registrations that a repair changed or removed, from
// its backup. What cannot be put back is in the result's warnings. Of the options,
// it uses RunOptions and Approve. The result is never nil.
func (c *Client) UndoRepair(ctx context.Context, backup string, options RepairOptions) (*RepairResult, error) {
	return options.run(ctx, func(ctx context.Context, request repair.Request) (*RepairResult, error) {
		return c.engine.ForCaller(ctx).Repairs(ctx).Undo(ctx, backup, request)
	})
}

func (o RepairOptions) run(ctx context.Context, do func(context.Context, repair.Request) (*RepairResult, error)) (*RepairResult, error) {
	request, err := o.request()
	if err != nil {
		return &RepairResult{}, exported(ctx, err)
	}
	request.OnEvent = advice.Callback(ctx, o.OnEvent)
	if o.Approve != nil {
		request.Approve = func(p *RepairPlan) error { advice.FromContext(ctx).Fill(p); return o.Approve(p) }
	}
	result, err := do(ctx, request)
	advice.FromContext(ctx).Fill(result)
	return result, exported(ctx, err)
}

func (o RepairOptions) request() (repair.Request, error) {
	request := repair.Request{
		Consent: plan.Consent{Named: o.Findings, Only: o.Only},
		Backup:  o.Backup, Timeout: cmp.Or(o.Timeout, DefaultTimeout),
	}
	for _, name := range o.Findings {
		if id, _, _ := strings.Cut(name, ":"); !slices.Contains(diagnose.IDs(), diagnose.ID(id)) {
			return request, invalid(fmt.Sprintf("%q is not the ID of a finding", id), advice.Slipway.Command("doctor")+" prints each finding's ID in brackets")
		}
	}
	if o.Only && len(o.Findings) == 0 {
		return request, invalid("no finding is named, so there is nothing to limit the repair to", "name at least one finding")
	}
	return request, checkTimeout(o.Timeout)
}
