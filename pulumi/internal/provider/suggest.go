package provider

import (
	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
)

// suggestedFlags gives the commands in messages the provider's context and the bundle's state namespace. The kubeconfig is secret.
func (o *operation) suggestedFlags(program advice.Program, _ string) (flags string) {
	switch context := o.settings.Text("context"); {
	case context == "", program == advice.SlipwayOnFile:
	case program == advice.Helm:
		flags = " --kube-context " + diagnose.ShellWord(context)
	default:
		flags = " --context " + diagnose.ShellWord(context)
	}
	if program == advice.Slipway && o.id.stateNamespace != slipway.DefaultStateNamespace {
		flags += " --state-namespace " + diagnose.ShellWord(o.id.stateNamespace)
	}
	return flags
}
