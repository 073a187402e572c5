// Package statusstore stores what an agent knows of its bundles, in a ConfigMap,
// and reads it back for `slipway status`. docs/state.md describes the format.
//
// It may import advice, cluster, event, kinds and inventory.
package statusstore

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// Label is on an agent's ConfigMap and Secret, with the agent's name.
	Label = "slipway.dev/agent"

	format  = 1
	key     = "status.json"
	maxSize = 900 << 10
	// mostListed is how many problems, objects and warnings a bundle keeps of each, if there is room.
	mostListed = 32
)

// A Record is what one agent last said.
type Record struct {
	Format  int          `json:"format"`
	Agent   event.Agent  `json:"agent"`
	Bundles []event.Sync `json:"bundles"`
	// Commands maps each text that suggests a command to its form with a placeholder for the reader's own flags.
	// It is set only in what is stored. In memory, the texts themselves have the placeholders.
	Commands map[string]string `json:"commands,omitempty"`
	// Requests are by bundle. They are in the ConfigMap's annotations, which the agent's writes leave alone.
	Requests map[string]Request `json:"-"`
}

// ObjectName returns the name of an agent's Lease, ConfigMap and Secret. No bundle's state has such a name.
func ObjectName(agent string) string { return "slipway-" + agent }

// Ref returns the address of an agent's ConfigMap.
func Ref(namespace, agent string) kube.Ref {
	return kube.At(kinds.ConfigMap, namespace, ObjectName(agent))
}

// Encode lists fewer causes for each bundle until the record fits into a ConfigMap.
func (r Record) Encode() string {
	r.Format, r.Bundles = format, slices.Clone(r.Bundles)
	r.Agent.Problems, r.Agent.Warnings = first(r.Agent.Problems, mostListed), first(r.Agent.Warnings, mostListed)
	for limit := mostListed; ; limit /= 2 {
		for i := range r.Bundles {
			b := &r.Bundles[i]
			b.Omitted += max(0, len(b.Problems)-limit) + max(0, len(b.Objects)-limit)
			b.Problems, b.Objects, b.Warnings = first(b.Problems, limit), first(b.Objects, limit), first(b.Warnings, limit)
		}
		// These types always encode.
		if text, _ := json.Marshal(r.withPlainCommands()); len(text) <= maxSize || limit == 0 {
			return string(text)
		}
	}
}

// withPlainCommands returns a copy whose texts have no placeholders, for those who read the ConfigMap by other means.
func (r Record) withPlainCommands() (plain Record) {
	text, _ := json.Marshal(r) // these types always encode
	_ = json.Unmarshal(text, &plain)
	plain.Commands = map[string]string{}
	advice.Reword(&plain, func(text string) string {
		filled := advice.Words{}.Text(text)
		if filled != text {
			plain.Commands[filled] = text
		}
		return filled
	})
	return plain
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func decode(stored *corev1.ConfigMap) (Record, error) {
	var r Record
	requests := Requests(stored.Annotations)
	if err := json.Unmarshal([]byte(stored.Data[key]), &r); err != nil || r.Format < 1 {
		return Record{Requests: requests}, fmt.Errorf("ConfigMap %s/%s holds no status of an agent", stored.Namespace, stored.Name)
	}
	if r.Format > format {
		return Record{Requests: requests}, fmt.Errorf("ConfigMap %s/%s was written by a later release of Slipway", stored.Namespace, stored.Name)
	}
	advice.Reword(&r, func(text string) string { return cmp.Or(r.Commands[text], text) })
	r.Requests, r.Commands = requests, nil
	return r, nil
}

// Load returns an agent's record. One that is absent or damaged is empty, for the agent to write anew.
func Load(ctx context.Context, client *cluster.Client, namespace, agent string) (Record, error) {
	stored, err := cluster.GetAs[corev1.ConfigMap](ctx, client, Ref(namespace, agent))
	if stored == nil {
		return Record{}, err
	}
	r, _ := decode(stored)
	return r, nil
}

// Save stores an encoded record, and returns the ConfigMap.
func Save(ctx context.Context, client *cluster.Client, namespace, agent, encoded string) (*unstructured.Unstructured, error) {
	return client.Apply(ctx, Ref(namespace, agent), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": kinds.ConfigMap.Kind, "data": map[string]any{key: encoded},
		"metadata": map[string]any{"namespace": namespace, "name": ObjectName(agent), "labels": map[string]any{Label: agent}},
	}})
}
