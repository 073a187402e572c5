package provider

import (
	"encoding/json"
	"slices"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

var providerFields = []field{
	{"kubeconfig", text, "The path of a kubeconfig, or its contents. It is kept secret. The default is the ambient one: `KUBECONFIG`, `~/.kube/config` or the pod's service account."},
	{"context", text, "The kubeconfig's context to use, instead of the current one."},
}

// commonFields are inputs of both resources.
var commonFields = []field{
	{"manifests", texts, "Manifests as YAML or JSON text, which may be made from other resources' outputs."},
	{"patches", patches, "Patches on the objects, as in a kustomization. One that matches no object is an error."},
	{"stateNamespace", text, "The namespace that holds the bundle's inventory and lock. The default is `slipway-system`. It cannot change later."},
	{"takeOwnership", boolean, "Adopt in place the objects that belong to Helm or another tool, and a bundle of this name that the command line or another resource made."},
	{"wait", text, "What to wait for: `all` objects, which is the default, only `apis`, or `none`. What a later write needs is always waited for."},
	{"noWaitFor", texts, "Objects whose readiness is not waited for, as `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`."},
	{"healthCheckExprs", textMaps, "When objects of some kinds are healthy, in CEL. As in a Flux Kustomization, each item has `apiVersion`, `kind` and `current`, and may have `inProgress` and `failed`."},
	{"noHooks", boolean, "Run none of a chart's Helm hooks."},
	{"rollbackOnFailure", boolean, "If an update fails or times out, roll back to the last revision that succeeded; if a create does, delete the bundle again. Neither deletes data."},
	{"noPrune", boolean, "Leave the objects that are no longer declared."},
	{"allowShrink", boolean, "Prune even when a source is empty or left out, or half of the objects would be deleted."},
	{"allowNamespaceChange", boolean, "Let the bundle, or objects of it, move to another namespace."},
	{"allowRecreate", boolean, "Recreate an object, after a backup, even if that loses a LoadBalancer's address or data that others wrote."},
	{"replaceCrds", boolean, "Install this bundle's copy of a shared CRD even if the cluster's is newer."},
	{"acceptDataLoss", boolean, "Change a CRD even if stored objects lose data or become invalid, after a backup of those."},
	{"deleteData", boolean, "When the resource is deleted, also delete the CRDs, namespaces, volumes and Secrets that hold other people's data, after a backup. An update never does. It takes effect after an `up` has recorded it."},
	{"deleteTlsSecrets", boolean, "When the resource is deleted, also delete the TLS Secrets of the deleted Certificates, after a backup."},
	{"backup", text, "The file for the backup that `deleteData` or `deleteTlsSecrets` makes. The default is a new file in the user's state folder, which a CI runner may not keep."},
}

func (o *operation) applyOptions() slipway.ApplyOptions {
	in := o.inputs
	checks, _ := healthChecks(in) // Check has refused what is wrong with them
	return slipway.ApplyOptions{
		HealthCheckExprs: checks,
		RunOptions:       slipway.RunOptions{Timeout: o.timeout},
		Wait:             slipway.Wait(in.Text("wait")), NoWaitFor: in.Texts("noWaitFor"), NoHooks: in.Bool("noHooks"), NoPrune: in.Bool("noPrune"),
		AllowShrink: in.Bool("allowShrink"), TakeOwnership: in.Bool("takeOwnership"), AcceptDataLoss: in.Bool("acceptDataLoss"),
		AllowNamespaceChange: in.Bool("allowNamespaceChange"), AllowRecreate: in.Bool("allowRecreate"), Backup: in.Text("backup"),
		ReplaceCRDs:       in.Bool("replaceCrds"),
		RollbackOnFailure: in.Bool("rollbackOnFailure"),
	}
}

// healthChecks reads that input as the command line reads a file.
func healthChecks(in property.Map) ([]slipway.HealthCheck, []slipway.Cause) {
	if in["healthCheckExprs"] == nil {
		return nil, nil
	}
	list, _ := json.Marshal(in.List("healthCheckExprs")) // it came from JSON
	return config.ParseHealthChecks(list, "")
}

// terms are the inputs that stand for the options which Slipway's messages name.
var terms = advice.Terms{
	advice.Verb: "pass", advice.Separator: " ", advice.Timeout: "`customTimeouts`", advice.BundleName: "`name`", advice.Namespace: "`namespace`",
	advice.StateNamespace: "`stateNamespace`", advice.Kubeconfig: "the provider's `kubeconfig`",

	advice.AcceptDataLoss: "`acceptDataLoss`", advice.AllowNamespaceChange: "`allowNamespaceChange`", advice.AllowRecreate: "`allowRecreate`",
	advice.AllowRisky: "`allowRisky`", advice.AllowShrink: "`allowShrink`", advice.Backup: "`backup`", advice.NoPrune: "`noPrune`",
	advice.NoHooks: "`noHooks`", advice.NoWaitFor: "`noWaitFor`", advice.HealthCheckExprs: "`healthCheckExprs`", advice.TakeOwnership: "`takeOwnership`", advice.ReplaceCRDs: "`replaceCrds`",
	// An update never deletes data.
	advice.DeleteData: "a delete with `deleteData`", advice.DeleteTLSSecrets: "a delete with `deleteData` and `deleteTlsSecrets`",
	advice.ApplyWithDeleteData: "run " + advice.Slipway.Quoted("apply --delete-data"), advice.IgnoreDependents: "the flag in `slipway delete --ignore-dependents`",

	advice.Files: "`files`", advice.Kustomize: "`kustomize`", advice.Chart: "`chart`", advice.ChartRepo: "`repo`", advice.Version: "`version`",
	advice.PlainHTTP: "`plainHttp`", advice.Values: "`values`", advice.Git: "`git`", advice.GitRef: "`gitRef`", advice.GitPath: "`gitPaths`",
	advice.SHA256: "`sha256`", advice.SOPS: "`sops`", advice.Substitute: "`variables`", advice.From: "`from`",
	advice.SetFile: "`setFile`", advice.Verify: "`verify`", advice.Keyring: "`keyring`", advice.Release: "`release`",
	advice.Rotate: "`rotation`", advice.SkipCRDs: "`skipCrds`", advice.KubeVersion: "`kubeVersion`", advice.APIVersions: "`apiVersions`",
}

var certManagerFields = slices.Concat([]field{
	{"name", text, "The name of the bundle and of the chart's release. The default is `cert-manager`. To adopt a Helm release, give its name. It cannot change later."},
	{"version", text, "The release, such as `v1.21.3`. The default is the installed one, or else the newest that supports the cluster."},
	{"namespace", text, "Where the chart goes; it is created if it is missing. The default is where cert-manager is, or else `cert-manager`. It cannot change while cert-manager runs."},
	{"from", text, "A chart's folder, archive, repository or `oci://` address, or a release manifest; `{version}` in it is filled in. The default is the official chart."},
	{"platform", text, "The kind of cluster to fit cert-manager to: `gke-autopilot`, `managed-kube-system`, `eks-fargate`, `eks-overlay` or `generic`. The default, `auto`, detects it."},
	{"values", data, "The chart's values. They cover the inputs of Pulumi's cert-manager component, under the same names: `installCRDs`, `global`, `webhook`, `cainjector`, `startupapicheck`, `image`, `prometheus` and the rest. The CRDs are installed unless the values say otherwise."},
	{"files", texts, "Files, folders, globs or URLs of more manifests, such as issuers. They are applied in the same run, once cert-manager can admit them."},
	{"imageRegistry", text, "Pull every image from this `HOST[/PATH]` instead of quay.io."},
	{"allowRisky", boolean, "Install a release with known problems, or skip an intermediate release even though certificates may then be reissued."},
}, chartOptionFields, commonFields)

var bundleFields = slices.Concat([]field{
	{"name", text, "The name of the bundle and of a chart's release, a DNS label. The default is the resource's name. It cannot change later."},
	{"namespace", text, "The namespace for objects that declare none; it is created if it is missing. The default is that of the last update, or else the context's."},
	{"files", texts, "Files, folders, globs or URLs of manifests, in any order."},
	{"kustomize", texts, "Folders of kustomizations to build."},
	{"charts", charts, "Further charts, each with its own `release`."},
	{"values", data, "The values of `chart` or, without one, of the charts in `gitPaths`."},
	{"git", text, "A Git repository to read: an HTTPS or SSH URL, or a local path."},
	{"gitRef", text, "The branch, tag or commit. The default is the repository's default branch."},
	{"gitPaths", texts, "The paths to read in the repository: manifests, kustomizations or charts. The default is all of it."},
	{"sha256", text, "The checksum of the bundle's one download: a URL in `files`, or the chart's archive."},
	{"sops", boolean, "Decrypt SOPS files in memory, with the sops program."},
	{"variables", textMap, "Replace `${NAME}` and `${NAME:=default}` in the manifests with these values."},
}, chartFields, chartOptionFields, commonFields)

// commonOutputs replace any input of the same name. The other inputs are outputs as they are.
var commonOutputs = []field{
	{"name", text, "The name of the bundle, as `slipway status` takes it."},
	{"stateNamespace", text, "The namespace that holds the bundle's inventory and lock."},
	{"revision", integer, "The bundle's latest revision."},
	{"ready", boolean, "Whether the last run succeeded, and the last refresh found the bundle healthy. If not, the next `up` runs it again."},
	{"problems", texts, "The objects that were missing, drifted, waiting, failed or blocked at the last run or refresh, each with its state."},
}

var certManagerOutputs = slices.Concat(commonOutputs, []field{
	{"version", text, "The installed release. It is empty if the source does not say."},
	{"namespace", text, "The namespace in which cert-manager runs."},
})

var bundleOutputs = slices.Concat(commonOutputs, []field{
	{"namespace", text, "The namespace of the objects that declare none. After an import it is empty until the first update."},
})
