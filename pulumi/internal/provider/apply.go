package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

func (p *provider) Create(ctx context.Context, request *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	c := call{urn: request.GetUrn(), inputs: request.GetProperties(), timeout: request.GetTimeout()}
	return perform(ctx, p, c, func(ctx context.Context, o *operation) (*rpc.CreateResponse, error) {
		if request.GetPreview() {
			state, err := o.preview(ctx)
			return &rpc.CreateResponse{Properties: state.Struct()}, err
		}
		state, err := o.apply(ctx)
		return &rpc.CreateResponse{Id: o.id.String(), Properties: state.Struct()}, err
	})
}

func (p *provider) Update(ctx context.Context, request *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	c := call{request.GetUrn(), request.GetId(), request.GetNews(), request.GetOldInputs(), request.GetOlds(), request.GetTimeout()}
	return perform(ctx, p, c, func(ctx context.Context, o *operation) (*rpc.UpdateResponse, error) {
		if err := o.checkIdentity(); err != nil {
			return nil, err
		}
		do := o.apply
		if request.GetPreview() {
			do = o.preview
		}
		state, err := do(ctx)
		return &rpc.UpdateResponse{Properties: state.Struct()}, err
	})
}

// An unfinished error is that of a run which may have changed the cluster. Pulumi
// keeps the resource, with this state, and updates it in the next `up`.
type unfinished struct {
	error
	id            identity
	inputs, state property.Map
}

func (u *unfinished) Unwrap() error { return u.error }

// permitted returns the work, unless the bundle is somebody else's, and the claim as it stands.
func (o *operation) permitted(ctx context.Context) (*work, claim, error) {
	s, err := o.look(ctx)
	if err == nil {
		err = o.mayApply(s)
	}
	if err != nil {
		return nil, claim{}, err
	}
	w, err := o.prepare(ctx, o)
	return w, s.holder, err
}

func (o *operation) apply(ctx context.Context) (property.Map, error) {
	if property.HoldsUnknown(o.inputs.Value()) {
		return nil, errors.New("an input is still unknown, so only a preview is possible")
	}
	if err := asError(o.checkInputs(false)); err != nil {
		return nil, err
	}
	w, holder, err := o.permitted(ctx)
	if err != nil {
		return nil, err
	}
	o.say(rpc.LogSeverity_INFO, w.notes...)
	return o.run(ctx, w, holder)
}

// run applies the work, takes the claim from its holder, and returns the new state.
func (o *operation) run(ctx context.Context, w *work, holder claim) (property.Map, error) {
	mine := claim{o.urn, cmp.Or(o.state.Text(claimKey), rand.Text())}
	var began bool
	result, err := o.follow(report.Applied, func(onEvent func(slipway.Event)) (*slipway.Result, error) {
		options := o.applyOptions()
		options.OnEvent = func(e slipway.Event) {
			// By now the bundle is recorded, so a run that is killed has to be known as this resource's.
			if e.Type == slipway.EventPlanned {
				began = true
				holder, _ = o.claims.pass(ctx, holder, mine) // tried again below, when the run may have fixed what refused it
			}
			onEvent(e)
		}
		return w.apply(ctx, options)
	})
	// After a rollback the cluster is as Pulumi's state has it.
	if err != nil && (!began || result.Rollback != nil && result.Rollback.Converged) {
		return nil, err
	}
	holder, unclaimed := o.claims.pass(ctx, holder, mine)
	if unclaimed != nil && err != nil {
		err = reportedError(quoted(err) + "\n" + quoted(unclaimed))
	}
	err = cmp.Or(err, unclaimed)
	state := o.compose(o.inputs, w.outputs, o.condition(result.Revision, err == nil, result.Objects))
	// The token decides: a resource with an alias keeps its claim even if its new URN could not be recorded.
	if holder.token == mine.token {
		state[claimKey] = structpb.NewStringValue(mine.token)
	}
	if err != nil {
		return nil, &unfinished{err, o.id, o.inputs, state}
	}
	return state, nil
}
