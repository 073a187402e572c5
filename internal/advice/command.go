package advice

import (
	"cmp"
	"context"
	"strings"
)

// A Program is what a suggested command runs. It decides which of the user's flags the command has to repeat.
type Program string

// The programs.
const (
	// Slipway takes the flags that choose the cluster and the state namespace.
	Slipway Program = "slipway"
	// SlipwayAnyState takes only those of the cluster, for a command that names a state namespace itself.
	SlipwayAnyState Program = "slipway/any-state"
	// SlipwayOnFile takes the flag that names the platform's file, for a command that reaches no cluster.
	SlipwayOnFile Program = "slipway/file"
	Kubectl       Program = "kubectl"
	Helm          Program = "helm"
	Flux          Program = "flux"
)

// flagsOf starts the placeholder for a program's flags.
const flagsOf = "+"

// Command returns a command line that ends in a placeholder for the user's flags, so that
// it acts where the call that suggests it did. The arguments have to be quoted already.
func (p Program) Command(arguments string) string { return p.CommandOr(arguments, "") }

// CommandOr is Command with flags to use if the front end has none. They start with a space.
func (p Program) CommandOr(arguments, flags string) string {
	name, _, _ := strings.Cut(string(p), "/")
	return name + " " + arguments + p.placeholder(flags)
}

func (p Program) placeholder(fallback string) string {
	return opening + flagsOf + string(p) + fallback + closing
}

// Quoted returns the command in backticks, for the middle of a sentence.
func (p Program) Quoted(arguments string) string { return "`" + p.Command(arguments) + "`" }

// Flags returns the flags that a suggested command has to repeat, each after a space. The cluster is
// the name of one of a fleet, or "". It is asked only when there is such a command, and by any goroutine.
type Flags func(program Program, cluster string) string

// Later is the Flags of a text that is stored, and whose reader has flags of their own. It keeps the placeholder,
// except for that of a file: the reader's is not the one that the text is about.
func Later(program Program, _ string) string {
	if program == SlipwayOnFile {
		return ""
	}
	return program.placeholder("")
}

// WithFlags returns a context whose calls suggest commands with these flags.
func WithFlags(ctx context.Context, flags Flags) context.Context {
	words := FromContext(ctx)
	words.Flags = flags
	return context.WithValue(ctx, wordsKey{}, words)
}

// InCluster returns a context whose calls suggest commands for one cluster of a fleet.
func InCluster(ctx context.Context, name string) context.Context {
	words := FromContext(ctx)
	words.Cluster = name
	return context.WithValue(ctx, wordsKey{}, words)
}

// commands fills in the placeholders of the commands in a term's words.
func (w Words) commands(text string) string {
	w.Terms = nil
	return w.Text(text)
}

// flags fills in the placeholder of a command.
func (w Words) flags(placeholder string) string {
	program, _, _ := strings.Cut(placeholder, " ")
	fallback := placeholder[len(program):]
	if w.Flags == nil {
		return fallback
	}
	return cmp.Or(w.Flags(Program(program), w.Cluster), fallback)
}
