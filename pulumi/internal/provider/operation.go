package provider

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// cleanupTimeout bounds a request that has to be made also after a cancellation.
const cleanupTimeout = 10 * time.Second

// An operation is one call about one resource.
type operation struct {
	*resourceType
	*reporter
	id identity
	// inputs are the new ones. state is empty before a create or an import.
	inputs, state property.Map
	settings      property.Map
	timeout       time.Duration
	userAgent     string

	// These are set by connect.
	cluster connection
	client  *slipway.Client
	claims  claims
}

// A call is what Pulumi's requests have in common.
type call struct {
	urn, id                  string
	inputs, oldInputs, state *structpb.Struct
	// timeout is in seconds, or 0.
	timeout float64
}

// perform does an operation within its time-out, and words its error for Pulumi.
func perform[T any](ctx context.Context, p *provider, c call, do func(context.Context, *operation) (*T, error)) (*T, error) {
	t, err := urn(c.urn).resourceType()
	if err != nil {
		return nil, err
	}
	o := &operation{
		resourceType: t, inputs: property.Of(c.inputs), state: property.Of(c.state), userAgent: "pulumi-resource-slipway/" + p.version,
		timeout: cmp.Or(time.Duration(c.timeout*float64(time.Second)), slipway.DefaultTimeout),
	}
	p.mu.Lock()
	o.settings, o.reporter = p.settings, &reporter{engine: p.engine, urn: urn(c.urn)}
	p.mu.Unlock()
	o.hide(o.inputs, o.state, property.Of(c.oldInputs))
	// The kubeconfig is left out: it is never quoted, and its values are words such as the server's address.
	o.add(property.Secrets(o.settings["context"])...)
	if err := checkFormat(o.state); err != nil {
		return nil, err
	}
	if o.id = parseID(c.id); c.id == "" {
		o.id = identity{cmp.Or(o.inputs.Text("stateNamespace"), slipway.DefaultStateNamespace), cmp.Or(o.inputs.Text("name"), o.defaultName, o.urn.name())}
	}
	ctx, cancel := context.WithCancelCause(advice.WithFlags(advice.NewContext(ctx, terms), o.suggestedFlags))
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(cancelledError{}) })()
	ctx, stop := cluster.WithTimeout(ctx, o.applyOptions().Allow(o.timeout))
	defer stop()
	response, err := do(ctx, o)
	return response, o.explain(err)
}

// A cancelledError is the cause of an operation that Pulumi has cancelled.
type cancelledError struct{}

func (cancelledError) Error() string { return "it was cancelled" }

func (cancelledError) Unwrap() error { return context.Canceled }

// connect makes no request.
func (o *operation) connect() (err error) {
	if o.cluster, err = locate(o.settings); err != nil {
		return err
	}
	config := o.cluster.config
	config.UserAgent = o.userAgent
	o.add(config.BearerToken, config.Password)
	if o.client, err = slipway.New(config, slipway.Options{StateNamespace: o.id.stateNamespace}); err != nil {
		return err
	}
	o.claims, err = newClaims(config, o.id)
	return err
}
