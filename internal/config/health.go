package config

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
)

const healthKey = "healthCheckExprs"

// A HealthCheck is an event.HealthCheck as a file has it.
type HealthCheck struct {
	APIVersion string `key:"apiVersion,required" doc:"The kind's API group and version. The check holds for every version."`
	Kind       string `key:"kind" doc:"The kind, instead of all kinds of the group."`
	Current    string `key:"current,required" doc:"CEL that is true for a healthy object."`
	InProgress string `key:"inProgress" doc:"CEL that is true while the object is still progressing. It is evaluated first."`
	Failed     string `key:"failed" doc:"CEL that is true once the object has failed. It is evaluated before current."`
}

func healthChecks(list []HealthCheck) (checks []event.HealthCheck) {
	for _, check := range list {
		checks = append(checks, event.HealthCheck(check))
	}
	return checks
}

// compileHealthChecks notes each mistake at the line of its key.
func (d *decoder) compileHealthChecks(list []HealthCheck, n *yaml.Node) {
	_, mistakes := ready.Compile(healthChecks(list))
	for _, m := range mistakes {
		item := manifest.Unalias(n.Content[m.Index])
		d.fail(cmp.Or(d.member(item, m.Key), item), "", "%s", m.Message)
	}
}

// member returns the value of a key, or nil if the node is no mapping or lacks it.
func (d *decoder) member(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for _, p := range d.pairs(n) {
		if p.key.Value == key {
			return p.value
		}
	}
	return nil
}

// ParseHealthChecks reads a file that holds only health checks: a list of them, that list
// under the key healthCheckExprs, or a Flux Kustomization. It returns them or every problem found.
func ParseHealthChecks(data []byte, path string) ([]event.HealthCheck, []event.Cause) {
	d := &decoder{Options: Options{Path: path}}
	root := d.document(data)
	if root == nil {
		d.problems[0].Fix = "write one list of health checks, each with apiVersion, kind and current"
		return nil, d.problems
	}
	var list []HealthCheck
	n := cmp.Or(d.member(root, healthKey), d.member(d.member(root, "spec"), healthKey), root)
	if d.value(n, &list, healthKey); len(d.problems) == 0 {
		d.compileHealthChecks(list, n)
	}
	if len(d.problems) > 0 {
		return nil, d.problems
	}
	return healthChecks(list), nil
}
