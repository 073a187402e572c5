package cli

import (
	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
)

// terms are the flags that stand for the options which Slipway's messages name.
var terms = advice.Terms{
	advice.Verb: "pass", advice.Separator: " ", advice.Timeout: "--timeout", advice.BundleName: "--name", advice.Namespace: "--namespace",
	advice.TenantNamespace: "--namespace",
	advice.StateNamespace:  "--state-namespace", advice.Kubeconfig: "--kubeconfig", advice.KubeContext: "--context", advice.Environment: "--env",

	advice.AcceptDataLoss: "--accept-data-loss", advice.AllowNamespaceChange: "--allow-namespace-change", advice.AllowRecreate: "--allow-recreate",
	advice.AllowRisky: "--allow-risky", advice.AllowShrink: "--allow-shrink", advice.Backup: "--backup", advice.NoPrune: "--no-prune",
	advice.NoHooks: "--no-hooks", advice.NoWaitFor: "--no-wait-for", advice.HealthCheckExprs: "--health-check-exprs", advice.TakeOwnership: "--take-ownership", advice.ReplaceCRDs: "--replace-crds",
	advice.IgnoreDependents: "--ignore-dependents", advice.IgnoreFindings: "--ignore-finding",
	advice.DeleteData: "--delete-data", advice.DeleteTLSSecrets: "delete --delete-data --delete-tls-secrets",
	advice.ApplyWithDeleteData: "pass --delete-data",

	advice.Files: "-f", advice.Kustomize: "-k", advice.Chart: "--chart", advice.ChartRepo: "--repo", advice.Version: "--version",
	advice.PlainHTTP: "--plain-http", advice.Values: "--values", advice.Set: "--set", advice.SetString: "--set-string",
	advice.SetFile: "--set-file", advice.SetJSON: "--set-json", advice.SetLiteral: "--set-literal", advice.Keyring: "--keyring",
	advice.Verify: "--verify", advice.Release: "--release", advice.Rotate: "--rotate-generated", advice.SkipCRDs: "--skip-crds", advice.KubeVersion: "--kube-version", advice.APIVersions: "--api-versions",
	advice.Git: "--git", advice.GitRef: "--git-ref", advice.GitPath: "--git-path",
	advice.SHA256: "--sha256", advice.SOPS: "--sops", advice.Substitute: "--substitute", advice.From: "--from", advice.CRDs: "--crds",

	advice.GitBase: "--git-base", advice.GitTokenFile: "--git-token-file", advice.Listen: "--listen", advice.AllowEnv: "--allow-env",
	advice.Force: "--force", advice.OutputDir: "--output-dir", advice.SyncURL: "--sync-url",
	advice.OmitSecrets: "--secrets=omit", advice.WriteSecrets: "--secrets=write",
}

// applyFlags adds the flags that shape an apply. Plan and diff take them too, so
// that one command line can be tried before it is run.
func applyFlags(cmd *cobra.Command, options *slipway.ApplyOptions) {
	choiceFlag(cmd, &options.Wait, "wait", "", "wait for every object, only for APIs, or only for what a later write needs",
		slipway.WaitAll, slipway.WaitAPIs, slipway.WaitNone)
	flags := cmd.Flags()
	flags.StringSliceVar(&options.NoWaitFor, "no-wait-for", nil, "do not wait for `KIND[/NAME]` to be ready; can be repeated")
	var health healthFile
	health.register(cmd, "read custom health checks from `FILE`, a list like Flux's healthCheckExprs")
	noHooksFlag(cmd, &options.NoHooks)
	flags.BoolVar(&options.NoPrune, "no-prune", false, "leave objects that the bundle no longer declares")
	flags.BoolVar(&options.AllowShrink, "allow-shrink", false, "prune even when a source is empty or left out, or half of the objects would be deleted")
	flags.BoolVar(&options.AllowNamespaceChange, "allow-namespace-change", false, "let the bundle, or objects of it, move to another namespace")
	flags.BoolVar(&options.AllowRecreate, "allow-recreate", false, "recreate an object, after a backup, even if that loses a LoadBalancer's address or data that others wrote")
	flags.BoolVar(&options.TakeOwnership, "take-ownership", false, "adopt objects that belong to another tool or bundle")
	flags.BoolVar(&options.ReplaceCRDs, "replace-crds", false, "install this bundle's copy of a shared CRD even if the cluster's is newer")
	flags.BoolVar(&options.AcceptDataLoss, "accept-data-loss", false, "change a CRD even if stored objects lose data or become invalid, after a backup of those")
	flags.BoolVar(&options.DeleteData, "delete-data", false, "also prune CRDs, namespaces, volumes and Secrets that hold data, after a backup")
	if cmd.Name() != "rollback" {
		flags.BoolVar(&options.RollbackOnFailure, "rollback-on-failure", false, "roll back if the run fails or times out; a failed first install is deleted")
	}
	backupFlag(cmd, &options.Backup)
	timeoutFlag(cmd, &options.Timeout)
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		// Without a name, the file may have such an option.
		if options.Backup != "" && len(args) > 0 && !flags.Changed("plan") && !options.DeleteData && !options.AllowRecreate && !options.TakeOwnership && !options.AcceptDataLoss {
			return usagef("--backup has no effect without --delete-data, --accept-data-loss, --allow-recreate or --take-ownership")
		}
		options.HealthCheckExprs, err = health.read()
		return err
	}
}

func noHooksFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "no-hooks", false, "run none of a chart's Helm hooks")
}

func backupFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().Var((*single)(file), "backup", "save deleted data in `FILE`, instead of a new file in your state folder")
}
