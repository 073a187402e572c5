package provider

import (
	"context"
	"errors"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// preview says what an apply would do, as far as that can be known. Only faults
// of the input fail it: an earlier resource of the same update may fix the rest.
func (o *operation) preview(ctx context.Context) (property.Map, error) {
	outputs := property.Map{}
	for _, f := range o.outputs {
		outputs[f.name] = property.Unknown()
	}
	// What is known stays known, or resources that depend on it would seem to be replaced.
	for _, known := range []property.Map{o.state, o.inputs} {
		if known.Text("namespace") != "" || property.IsUnknown(known["namespace"]) {
			outputs["namespace"] = known["namespace"]
		}
	}
	if property.HoldsUnknown(o.inputs.Value()) || property.HoldsUnknown(o.settings.Value()) {
		state := o.compose(o.inputs, outputs)
		for key := range o.id.properties() {
			if len(o.state) == 0 && property.IsUnknown(o.inputs[key]) {
				state[key] = property.Unknown()
			}
		}
		return state, nil
	}
	planned, err := o.showDiff(ctx)
	if err != nil && !isInputError(err) && !errors.Is(err, context.Canceled) {
		o.say(rpc.LogSeverity_WARNING, "This preview is not checked against the cluster: "+quoted(err))
		err = o.checkFiles(ctx)
	}
	return o.compose(o.inputs, outputs, planned), err
}

func isInputError(err error) bool { return errors.As(err, new(*slipway.InputError)) }

// showDiff shows the changes, and returns the outputs that it has learnt.
func (o *operation) showDiff(ctx context.Context) (property.Map, error) {
	w, _, err := o.permitted(ctx)
	if err != nil {
		return nil, err
	}
	diff, err := o.client.Diff(ctx, w.bundle, o.applyOptions())
	if diff == nil {
		return nil, err
	}
	o.say(rpc.LogSeverity_INFO, w.notes...)
	for _, warning := range slices.Concat(w.warnings, diff.Warnings) {
		o.say(rpc.LogSeverity_WARNING, describe(warning))
	}
	for _, refusal := range diff.Refusals {
		outcome := "would fail for an invalid object"
		if validate.StopsWholeRun(refusal) {
			outcome = "would be refused"
		}
		o.say(rpc.LogSeverity_WARNING, "As the cluster is now, the update "+outcome+": "+describe(refusal))
	}
	if len(diff.Objects) > 0 {
		o.say(rpc.LogSeverity_INFO, printed(func(p report.Printer) error { return p.Diff(o.brief(diff)) }))
	}
	return w.outputs, nil
}

// brief leaves out the fields of new objects, which would fill many screens. If
// any input is secret it shows no values, since a template can disguise one at will.
func (o *operation) brief(diff *slipway.Diff) *slipway.Diff {
	for i, object := range diff.Objects {
		if object.Change == slipway.ChangeCreate {
			diff.Objects[i].Fields = nil
		}
		for j := range diff.Objects[i].Fields {
			for _, side := range []*string{&object.Fields[j].Before, &object.Fields[j].After} {
				if o.secretive && *side != "" {
					*side = hidden
				}
			}
		}
	}
	return &slipway.Diff{Bundle: diff.Bundle, Objects: diff.Objects}
}

// checkFiles finds the faults of plain manifests. A chart may need a cluster to render.
func (o *operation) checkFiles(ctx context.Context) error {
	all := bundleSources(o.inputs)
	plain := sourceset.Set{Files: all.Files, Others: all.Others, SOPS: all.SOPS, Lookup: all.Lookup}
	if len(plain.Files)+len(plain.Others) == 0 || ctx.Err() != nil {
		return nil
	}
	_, err := slipway.PlanOffline(ctx, slipway.Bundle{Name: o.id.name, Namespace: o.inputs.Text("namespace"), Sources: plain.Sources()}, slipway.ApplyOptions{})
	if isInputError(err) {
		return err
	}
	return nil
}
