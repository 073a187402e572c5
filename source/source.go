// Package source fetches the bytes that a bundle is made of: files,
// directories, globs, URLs and streams. [Substitute] and [SOPS] wrap any source.
//
// Charts, kustomizations and Git repositories are in the packages below this
// one, so that a program pays only for those that it imports. This package
// imports none of them, and of Slipway outside its own folder only kinds, lockfile, manifest, state and variables.
package source

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/variables"
)

// A Source yields the files of one part of a bundle.
type Source interface {
	// Read returns the files in a stable order. It changes nothing in the cluster.
	Read(ctx context.Context, target Target) ([]File, error)
}

// A Func is a function that serves as a source.
type Func func(context.Context, Target) ([]File, error)

// Read calls f.
func (f Func) Read(ctx context.Context, target Target) ([]File, error) { return f(ctx, target) }

// Target describes where a bundle is going, for sources that render to fit it.
type Target struct {
	// Bundle is the bundle's name.
	Bundle string
	// Namespace is given to objects that declare none.
	Namespace string
	// StateNamespace holds the bundle's inventory, and tells it from others of
	// its name. Empty means that the name is enough.
	StateNamespace string
	// Config reaches the cluster. It is nil when planning offline.
	Config *rest.Config
	// Revision is the bundle's latest revision, or 0 until one has converged.
	Revision int
	// History lets a chart repeat its last render, and keep the values that it generated. See Client.Target.
	History History
	// Now, if not zero, is the time that templates see.
	Now time.Time
	// KubeVersion, if set, is the version of Kubernetes that a chart sees, unless it is given one of its own.
	KubeVersion string
	// Like holds the charts of an earlier render that is to be compared with this one. A chart whose release is among them repeats its random values.
	Like []*Release
	// BuiltinAPIs, if not nil, replaces the APIs of Kubernetes' own groups that a chart sees, as GROUP/VERSION[/KIND].
	BuiltinAPIs []string
	// Discover, if not nil, spares a source asking the cluster again what it serves. Offline, it returns the kinds that other bundles define.
	Discover func() (*kinds.Catalog, error)

	// Pipes, if not nil, keeps what was read from pipes, for a caller who reads the sources again.
	Pipes *Pipes

	// The remaining fields are set by a source that wraps another.

	// Stdin, if not nil, is what a chart reads for a file of values that is named "-".
	Stdin Source
	// Root, if not empty, is a checkout that no path in its files may leave.
	Root string
	// Decrypt, if not nil, is to be called on each file that a source renders
	// from. It returns a file that is not encrypted as it is.
	Decrypt func(context.Context, File) (File, error)
	// Variables, if not nil, are those of slipway.yaml, for a chart's files of values.
	Variables *variables.Scope
}

// A File is a YAML stream or JSON text.
type File struct {
	// Name is how messages refer to the file. It holds no credentials.
	Name string
	// Data is the content as it was found, in UTF-8 or UTF-16.
	Data []byte
	// Discovered is true when a directory or glob led to the file. Such a file
	// is skipped if it is plainly not a manifest; a file that was named is refused.
	Discovered bool
	// Lines is nil unless Data was derived from the named file. It then holds,
	// for each line of Data, the line that it came from, or 0 if that is unknown.
	Lines []int
	// Secrets are values that must appear in no output, such as those that were encrypted.
	Secrets []string
	// Basis is empty unless the file would come out differently if it were read again. It
	// then stands for what the file was made from, and a saved plan compares it instead.
	Basis string
	// Source is the name that [Named] gave to the file's source, or empty.
	Source string
	// Generated names the entries of Secrets and ConfigMaps, as KIND/NAME/KEY, whose values the
	// source made up or read from the cluster, so that reading it again would not bring them back.
	Generated []string
	// Omitted names objects, as KIND/NAME, that the source leaves out on purpose. A bundle
	// that has had one lets go of it, and does not prune it.
	Omitted []string
	// Release is set on the files that a chart rendered to, which share it. A source that wraps another passes it on.
	Release *Release
}

// A Release is what a bundle's revision records of one chart. Its fields may change between releases of Slipway.
type Release = state.Chart

// A History is what is stored of a bundle's earlier runs. The zero value is none. Its fields may change between releases of Slipway.
type History = state.History
