package agent

import "github.com/slipway-k8s/slipway/internal/advice"

// terms are the keys of the agent's file that stand for the options which Slipway's
// messages name. The rest keep the words of the command that started the agent.
var terms = advice.Terms{
	advice.Verb: "set", advice.Separator: ": ", advice.Namespace: "namespace", advice.NoWaitFor: "noWaitFor", advice.Timeout: "timeout",

	advice.AcceptDataLoss: "acceptDataLoss: true", advice.AllowNamespaceChange: "allowNamespaceChange: true", advice.AllowRecreate: "allowRecreate: true",
	advice.AllowShrink: "allowShrink: true", advice.NoPrune: "prune: false", advice.TakeOwnership: "takeOwnership: true",
	// The agent never deletes data.
	advice.DeleteData: "slipway apply " + advice.DeleteData.String(), advice.DeleteTLSSecrets: "slipway " + advice.DeleteTLSSecrets.String(),

	advice.Files: "path", advice.Kustomize: "kustomize", advice.Chart: "chart", advice.Git: "git", advice.SOPS: "sops: true", advice.Substitute: "substitute: true",

	advice.GitCredentials: "give a valid token under auth, or with " + advice.GitTokenFile.String(),
	advice.OtherUser:      "name a serviceAccount that has it",
	advice.RunAgain:       "let the agent try again",
}
