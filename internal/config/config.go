// Package config reads slipway.yaml, which lists a platform's bundles, or a GitLab agent file. The
// types below are the format: the decoder and the JSON Schema both follow their tags.
//
// It may import event, lockfile, manifest, ready, variables and wiring. No message of it quotes a value,
// since one may be a credential that was put in the wrong place.
package config

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/variables"
)

// The defaults of a bundle.
const (
	DefaultInterval = time.Minute
	DefaultTimeout  = 10 * time.Minute
)

// A Config is a file as one environment has it, checked, with its defaults filled in and its paths made absolute.
type Config struct {
	Variables map[string]Variable `key:"variables" doc:"Values for ${VAR} in charts' values, in sources' addresses, and in the bundles that substitute."`
	Bundles   []Bundle            `key:"bundles,required" doc:"The bundles, in any order."`
	// Environments describes the format. A File holds their content.
	Environments []Environment `key:"environments" doc:"Groups of clusters and what differs in each, in the order of a rollout."`

	// Environment is the name of the one that Bundles are for, or "".
	Environment string
	// Places holds where the sources of each bundle stand in the file.
	Places map[string][]Place
	// Unset lists the variables that an address needs and that cannot be read. They stop only this environment.
	Unset    []event.Cause
	Warnings []event.Cause
	// Lock is the file's slipway.lock, or nil.
	Lock *lockfile.Lock
}

// A Bundle is a set of objects that is applied and pruned together.
type Bundle struct {
	Name                 string              `key:"name,required" pattern:"label" doc:"The bundle's name, as for slipway apply."`
	Sources              []Source            `key:"sources,required,filled" doc:"Where the objects come from."`
	DependsOn            []string            `key:"dependsOn" doc:"Bundles that must be ready first. It is only needed where Slipway cannot work that out from the objects."`
	Include              []Kinds             `key:"include" doc:"If given, only objects that match one of these."`
	Exclude              []Kinds             `key:"exclude" doc:"Objects that are neither applied nor pruned, even if they match include."`
	Namespace            string              `key:"namespace" pattern:"label" default:"default" doc:"The namespace for objects that have none."`
	Interval             Duration            `key:"interval" default:"1m" doc:"Agent only: how often to check the sources for changes."`
	Timeout              Duration            `key:"timeout" default:"10m" doc:"How long a run may take. After that it fails, and is retried."`
	Prune                bool                `key:"prune" default:"true" doc:"Delete what is no longer declared, unless it holds data."`
	Wait                 string              `key:"wait" enum:"all,apis,none" default:"all" doc:"What to wait for: all objects, only APIs, or only what a later write needs."`
	NoWaitFor            []string            `key:"noWaitFor" doc:"Objects not to wait for, as KIND, KIND/NAME or KIND/NAMESPACE/NAME."`
	HealthCheckExprs     []HealthCheck       `key:"healthCheckExprs" doc:"When objects of some kinds are healthy, in CEL, as in a Flux Kustomization."`
	NoHooks              bool                `key:"noHooks" doc:"Run none of a chart's Helm hooks."`
	RollbackOnFailure    bool                `key:"rollbackOnFailure" doc:"If an upgrade fails, roll back to the last revision that succeeded, and stay there until the sources change."`
	SOPS                 bool                `key:"sops" doc:"Decrypt SOPS files with the keys in the agent's environment."`
	Substitute           bool                `key:"substitute" doc:"Also replace ${VAR} in manifests, patches, and what charts and kustomizations render to."`
	Variables            map[string]Variable `key:"variables" doc:"Variables that override those of the file."`
	Suspend              bool                `key:"suspend" doc:"Stop applying, pruning and correcting drift."`
	ServiceAccount       string              `key:"serviceAccount" pattern:"account" doc:"The ServiceAccount to impersonate: NAMESPACE/NAME, or a name in the bundle's namespace."`
	AllowShrink          bool                `key:"allowShrink" doc:"Prune even when a source is empty, or half of the objects would be deleted."`
	AllowNamespaceChange bool                `key:"allowNamespaceChange" doc:"Let the bundle, or objects of it, move to another namespace."`
	AllowRecreate        bool                `key:"allowRecreate" doc:"Recreate an object, after a backup, even if that loses a LoadBalancer's address or data that others wrote."`
	TakeOwnership        bool                `key:"takeOwnership" doc:"Adopt objects that belong to another tool or bundle."`
	AcceptDataLoss       bool                `key:"acceptDataLoss" doc:"Change a CRD even if stored objects lose data or become invalid, after a backup of those."`

	// GitLab is true where globs and inclusions mean what they do to GitLab's agent.
	GitLab bool
	// Rules say which expressions of its charts' values are variables.
	Rules variables.Rules
	// Lock is its Config's.
	Lock *lockfile.Lock
}

// ApplyOptions returns the options of the bundle's runs.
func (b *Bundle) ApplyOptions() slipway.ApplyOptions {
	return slipway.ApplyOptions{
		RunOptions: slipway.RunOptions{Timeout: time.Duration(b.Timeout)},
		Wait:       slipway.Wait(b.Wait), NoWaitFor: b.NoWaitFor, HealthCheckExprs: healthChecks(b.HealthCheckExprs), NoHooks: b.NoHooks, NoPrune: !b.Prune,
		AllowShrink: b.AllowShrink, AllowNamespaceChange: b.AllowNamespaceChange, AllowRecreate: b.AllowRecreate,
		TakeOwnership: b.TakeOwnership, AcceptDataLoss: b.AcceptDataLoss, RollbackOnFailure: b.RollbackOnFailure,
	}
}

// Terms are the keys of the agent's file that stand for the options which Slipway's
// messages name. The rest keep the words of the command that started the agent.
var Terms = advice.Terms{
	advice.Verb: "set", advice.Separator: ": ", advice.Namespace: "namespace", advice.NoWaitFor: "noWaitFor", advice.Timeout: "timeout",
	advice.HealthCheckExprs: healthKey,

	advice.AcceptDataLoss: "acceptDataLoss: true", advice.AllowNamespaceChange: "allowNamespaceChange: true", advice.AllowRecreate: "allowRecreate: true",
	advice.AllowShrink: "allowShrink: true", advice.NoHooks: "noHooks: true", advice.NoPrune: "prune: false", advice.TakeOwnership: "takeOwnership: true",
	// A lasting setting would make two bundles take turns at a CRD.
	advice.ReplaceCRDs: advice.ReplaceCRDs.String() + " in one run of slipway apply",
	// The agent never deletes a bundle, or data.
	advice.IgnoreDependents: advice.IgnoreDependents.String() + " on slipway delete",
	advice.DeleteData:       advice.Slipway.Command("apply " + advice.DeleteData.String()), advice.DeleteTLSSecrets: advice.Slipway.Command(advice.DeleteTLSSecrets.String()),
	advice.ApplyWithDeleteData: "run " + advice.Slipway.Command("apply --delete-data"),

	advice.Files: "path", advice.Kustomize: "kustomize", advice.Chart: "chart", advice.Git: "git", advice.SOPS: "sops: true", advice.Substitute: "substitute: true",
	advice.Values: "valueFiles", advice.Set: "set", advice.SetString: "setString", advice.SetJSON: "setJSON", advice.SetFile: "setFile", advice.SetLiteral: "setLiteral",
	advice.Release: "release", advice.KubeVersion: "kubeVersion", advice.Verify: "verify: true", advice.Keyring: "keyring",

	advice.GitCredentials: "give a valid token under auth, or for a GitLab file with " + advice.GitTokenFile.String(),
	advice.OtherUser:      "name a serviceAccount that has it",
	advice.RunAgain:       "let the agent try again",
}

// A Source is one of the four kinds, with the keys that fit it.
type Source struct {
	Git       string `key:"git,choice" variables:"address" doc:"A repository: an HTTPS or SSH URL, or a local path."`
	Chart     string `key:"chart,choice" variables:"address" doc:"A Helm chart: a folder, an archive, a URL, oci://..., or a name in repo."`
	Path      string `key:"path,choice" variables:"address" doc:"A local file, folder or glob, or a URL."`
	Kustomize string `key:"kustomize,choice" variables:"address" doc:"The folder of a local kustomization."`

	Ref         string   `key:"ref" variables:"address" with:"git" doc:"A branch, tag or commit, instead of the default branch."`
	Paths       []string `key:"paths" variables:"address" with:"git" doc:"Files, folders, globs, kustomizations and charts in the repository, instead of all of it."`
	Repo        string   `key:"repo" variables:"address" with:"chart" doc:"The chart repository's URL."`
	Version     string   `key:"version" variables:"address" with:"chart" doc:"The chart's version or a range, instead of the latest."`
	SHA256      string   `key:"sha256" variables:"address" with:"chart" pattern:"sha256" doc:"The checksum of the chart's archive."`
	PlainHTTP   bool     `key:"plainHTTP" with:"chart,git" doc:"Reach the OCI registry of the chart, or of its dependencies, without TLS."`
	Verify      bool     `key:"verify" with:"chart" doc:"Refuse the chart unless its provenance file is signed by a key in the keyring."`
	Keyring     string   `key:"keyring" with:"chart" doc:"The file with the public keys for verify."`
	Release     string   `key:"release" variables:"address" with:"chart,git" doc:"The name of the chart's release, instead of the bundle's."`
	Values      Values   `key:"values" with:"chart,git" doc:"A chart's values."`
	ValueFiles  []string `key:"valueFiles" variables:"address" with:"chart,git" doc:"Values files. They override values. For a chart in Git they are in the repository."`
	SetJSON     []string `key:"setJSON" variables:"values" with:"chart,git" doc:"KEY=JSON, or a JSON object, as for Helm's flag set-json."`
	Set         []string `key:"set" variables:"values" with:"chart,git" doc:"KEY=VALUE, as for Helm's flag set."`
	SetString   []string `key:"setString" variables:"values" with:"chart,git" doc:"KEY=VALUE, whose value is a string."`
	SetFile     []string `key:"setFile" variables:"address" with:"chart,git" doc:"KEY=PATH, whose value is the file's content. For a chart in Git the file is in the repository."`
	SetLiteral  []string `key:"setLiteral" variables:"values" with:"chart,git" doc:"KEY=VALUE, whose value is a string with no escapes."`
	SkipCRDs    bool     `key:"skipCRDs" with:"chart,git" doc:"Neither apply nor prune the objects in the chart's crds folder."`
	KubeVersion string   `key:"kubeVersion" variables:"address" with:"chart,git" doc:"The version of Kubernetes that the chart sees, instead of the cluster's."`
	APIVersions []string `key:"apiVersions" with:"chart,git" doc:"APIs that the chart sees besides the cluster's, as GROUP/VERSION or GROUP/VERSION/KIND."`
	Rotation    string   `key:"rotation" variables:"address" with:"chart,git" doc:"Any text, such as a date. Each new one replaces the passwords, keys and certificates that the chart has generated."`
	Patches     []Patch  `key:"patches" doc:"Patches on the source's objects, as in a kustomization."`
	Auth        Auth     `key:"auth" with:"git,chart,path" doc:"Credentials for the source."`

	// Guessed is true where Git was made of a project's id, and its .git may be one too many.
	Guessed bool
	// Overrides are an environment's values, which lie over ValueFiles.
	Overrides Values
	// Request is Git and Ref as the file has them. Under a lock, Ref is the locked commit.
	Request lockfile.Request
}

// Auth holds the credentials of a source.
type Auth struct {
	Username   string `key:"username" doc:"The user for HTTPS. The default is git."`
	Password   Secret `key:"password" doc:"The password or token for HTTPS."`
	SSHKeyFile string `key:"sshKeyFile" doc:"A private key without a passphrase, for Git over SSH."`
}

// A Duration is written with a unit, such as 90s or 15m.
type Duration time.Duration

// Values are a chart's, as the text of a YAML map whose variables have not been replaced.
type Values string

// Account returns the user name of the ServiceAccount that the bundle acts as, or "".
func (b *Bundle) Account() string {
	if b.ServiceAccount == "" {
		return ""
	}
	namespace, name, qualified := strings.Cut(b.ServiceAccount, "/")
	if !qualified {
		namespace, name = b.Namespace, namespace
	}
	return "system:serviceaccount:" + namespace + ":" + name
}

// Options are what a file is read with.
type Options struct {
	// Path names the file in messages, and relative paths start at its folder.
	Path string
	// Environment is the one that Parse returns. A file that has environments needs it.
	Environment string
	// Context is the kubeconfig context that an agent writes to, or "". ContextTyped is true unless it is merely the current one.
	Context      string
	ContextTyped bool
	// Git, if set, is the repository that holds the file at GitRef, and Path is then relative to its root. Such a
	// file's paths stay in the repository, and it may read only the environment variables that AllowEnv names.
	Git, GitRef string
	AllowEnv    []string
	// GitBase serves the projects of a GitLab file. GitAuth is for those, and for the server of Git.
	GitBase string
	GitAuth Auth
	// Lock, if set, returns the file's slipway.lock, in place of the one in its folder.
	Lock func() *lockfile.Lock
}

// local makes a path absolute or, for a file in Git, relative to the repository's root. It leaves an address as it is.
func (o Options) local(path string) string {
	switch {
	case o.Git != "":
		return under(filepath.Dir(o.Path), path)
	case filepath.IsAbs(path):
		return path
	}
	return under(o.Dir(), path)
}

// under joins a path to a folder. It leaves a URL or an empty path as it is.
func under(dir, path string) string {
	if path == "" || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(dir, path)
}

// Dir returns the file's folder, as an absolute path.
func (o Options) Dir() string {
	dir, _ := filepath.Abs(filepath.Dir(o.Path)) // without a working directory, the file could not be read either
	return dir
}
