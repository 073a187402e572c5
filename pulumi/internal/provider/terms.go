package provider

import "github.com/slipway-k8s/slipway/internal/advice"

// terms are the inputs that stand for the options which Slipway's messages name.
var terms = advice.Terms{
	advice.Verb: "set", advice.Timeout: "`customTimeouts`", advice.BundleName: "`name`", advice.Namespace: "`namespace`",
	advice.StateNamespace: "`stateNamespace`", advice.Kubeconfig: "the provider's `kubeconfig`",

	advice.AcceptDataLoss: "`acceptDataLoss`", advice.AllowNamespaceChange: "`allowNamespaceChange`", advice.AllowRecreate: "`allowRecreate`",
	advice.AllowRisky: "`allowRisky`", advice.AllowShrink: "`allowShrink`", advice.Backup: "`backup`", advice.NoPrune: "`noPrune`",
	advice.NoWaitFor: "`noWaitFor`", advice.TakeOwnership: "`takeOwnership`",
	// An update never deletes data.
	advice.DeleteData: "a delete with `deleteData`", advice.DeleteTLSSecrets: "a delete with `deleteData` and `deleteTlsSecrets`",

	advice.Files: "`files`", advice.Kustomize: "`kustomize`", advice.Chart: "`chart`", advice.ChartRepo: "`repo`", advice.Version: "`version`",
	advice.PlainHTTP: "`plainHttp`", advice.Values: "`values`", advice.Git: "`git`", advice.GitRef: "`gitRef`", advice.GitPath: "`gitPaths`",
	advice.SHA256: "`sha256`", advice.SOPS: "`sops`", advice.Substitute: "`variables`", advice.From: "`from`",
}
