package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// The state is a resource's outputs, and these. Pulumi shows no key that starts with two underscores.
const (
	formatKey = "__format"
	// claimKey holds the token of the resource's claim. An import has the one that it finds, if any.
	claimKey = "__claim"
	format   = 1
)

func checkFormat(state property.Map) error {
	if found := state[formatKey].GetNumberValue(); found > format {
		return fmt.Errorf("the resource's state has the format %v, and this provider knows only %d: use a newer provider", found, format)
	}
	return nil
}

// An identity finds a bundle in a cluster.
type identity struct{ stateNamespace, name string }

// parseID reads NAME or STATE-NAMESPACE/NAME.
func parseID(id string) identity {
	if namespace, name, ok := strings.Cut(id, "/"); ok {
		return identity{cmp.Or(namespace, slipway.DefaultStateNamespace), name}
	}
	return identity{slipway.DefaultStateNamespace, id}
}

func (id identity) String() string {
	return strings.TrimPrefix(id.stateNamespace+"/"+id.name, slipway.DefaultStateNamespace+"/")
}

func (id identity) properties() property.Map {
	return property.Map{"name": structpb.NewStringValue(id.name), "stateNamespace": structpb.NewStringValue(id.stateNamespace)}
}

// compose lays outputs over base. What was secret there stays secret.
func (o *operation) compose(base property.Map, outputs ...property.Map) property.Map {
	state := maps.Clone(base)
	for _, more := range append(outputs, o.id.properties()) {
		for key, v := range more {
			if state[key] = v; property.IsSecret(base[key]) {
				state[key] = property.Secret(v)
			}
		}
	}
	for _, f := range o.outputs {
		state[f.name] = cmp.Or(state[f.name], structpb.NewStringValue(""))
	}
	state[formatKey] = structpb.NewNumberValue(format)
	return state
}

// condition returns the outputs that say how a bundle is doing.
func (o *operation) condition(revision int, ready bool, outcomes []slipway.Outcome) property.Map {
	problems := &structpb.ListValue{}
	for _, outcome := range outcomes {
		if !slices.Contains([]slipway.State{slipway.StateReady, slipway.StateUnverified, slipway.StateDeleted, slipway.StateKept}, outcome.State) {
			problems.Values = append(problems.Values, structpb.NewStringValue(o.mask(outcome.Object.String()+": "+string(outcome.State))))
		}
	}
	return property.Map{"revision": structpb.NewNumberValue(float64(revision)), "ready": structpb.NewBoolValue(ready), "problems": structpb.NewListValue(problems)}
}
