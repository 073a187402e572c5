// Package advice lets a fix or an error refer to an option without knowing what
// the user calls it: a flag, a key of the agent's file, a Pulumi input or a Go field.
//
// A message holds a placeholder for each [Term]. The public API fills those in
// once, on the way out, from the [Terms] of the front end that called it. A command
// to paste ends in a placeholder too, for the user's own [Flags].
// Of Slipway, it imports only event.
package advice

import "fmt"

// A Term is an option, or a fix, that each front end words in its own way.
// Its value is the wording for a Go program.
type Term string

// The options of a run.
const (
	AcceptDataLoss       Term = "AcceptDataLoss"
	AllowNamespaceChange Term = "AllowNamespaceChange"
	AllowRecreate        Term = "AllowRecreate"
	AllowRisky           Term = "AllowRisky"
	AllowShrink          Term = "AllowShrink"
	Backup               Term = "Backup"
	BundleName           Term = "bundle name"
	CRDs                 Term = "CRDs"
	DeleteData           Term = "DeleteData"
	DeleteTLSSecrets     Term = "Delete with DeleteData and DeleteTLSSecrets"
	Kubeconfig           Term = "the rest.Config"
	KubeContext          Term = "another rest.Config"
	Namespace            Term = "Namespace"
	NoHooks              Term = "NoHooks"
	NoPrune              Term = "NoPrune"
	Environment          Term = "the environment's name"
	HealthCheckExprs     Term = "HealthCheckExprs"
	NoWaitFor            Term = "NoWaitFor"
	IgnoreDependents     Term = "IgnoreDependents"
	IgnoreFindings       Term = "IgnoreFindings"
	ReplaceCRDs          Term = "ReplaceCRDs"
	StateNamespace       Term = "StateNamespace"
	TakeOwnership        Term = "TakeOwnership"
	TenantNamespace      Term = "FallbackStateNamespace"
	Timeout              Term = "Timeout"
)

// The options of sources.
const (
	APIVersions Term = "APIVersions"
	Chart       Term = "helm.Chart"
	ChartRepo   Term = "Repo"
	Files       Term = "source.Path"
	From        Term = "from"
	Git         Term = "git.Repo"
	GitPath     Term = "Paths"
	GitRef      Term = "Ref"
	Keyring     Term = "Keyring"
	KubeVersion Term = "KubeVersion"
	Kustomize   Term = "kustomize.Dir"
	PlainHTTP   Term = "PlainHTTP"
	Release     Term = "Release"
	Rotate      Term = "Rotate"
	Set         Term = "Set"
	SetFile     Term = "SetFile"
	SetJSON     Term = "SetJSON"
	SetLiteral  Term = "SetLiteral"
	SetString   Term = "SetString"
	SHA256      Term = "SHA256"
	SkipCRDs    Term = "SkipCRDs"
	SOPS        Term = "source.SOPS"
	Substitute  Term = "source.Substitute"
	Values      Term = "ValueFiles"
	Verify      Term = "Verify"
	Version     Term = "Version"
)

// The options of the agent's process and of an export.
const (
	Force        Term = "force"
	GitBase      Term = "GitBase"
	GitTokenFile Term = "GitAuth"
	Listen       Term = "Listen"
	AllowEnv     Term = "AllowEnv"
	OmitSecrets  Term = "OmitSecrets"
	OutputDir    Term = "folder"
	SyncURL      Term = "SyncURL"
	WriteSecrets Term = "WriteSecrets"
)

// The fixes that are more than an option.
const (
	// ApplyWithDeleteData takes the command line where a front end's own runs never delete data.
	ApplyWithDeleteData Term = "use DeleteData"
	GitCredentials      Term = "give a valid user and token in the URL or through a Git credential helper"
	OtherUser           Term = "run as a user who has it"
	RunAgain            Term = "run the same command again"
)

// MoveLocksOf ends the fix for a workload whose leader lock is refused. The engine knows no add-on by name, so it stands
// for nothing, unless a front end can install an add-on whose name is part of the workload's, and has words for that.
func MoveLocksOf(name string) Term { return Term(moveLocks + name) }

// The words around an option.
const (
	// Verb tells the user to give an option.
	Verb Term = "use"
	// Separator stands between an option and its value.
	Separator Term = ": "
)

const opening, closing = "⟦", "⟧"

// String returns the term's placeholder.
func (t Term) String() string { return opening + termOf + string(t) + closing }

// With returns the placeholders for an option with a value.
func (t Term) With(value string) string { return t.String() + Separator.String() + value }

// Pass tells the user to give an option, which is a Term or what With returns.
func Pass[T Term | string](option T) string { return fmt.Sprint(Verb, " ", option) }

// LongerTimeout tells the user to allow more time.
func LongerTimeout() string { return Pass("a longer " + Timeout.String()) }
