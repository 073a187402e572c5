// Package cli is the slipway command: flags in, a call to the root package, and
// a report out.
//
// Each command has a file, and a line in root.go. It decides nothing about a
// cluster itself. The agent and exports have no public API, so it may import
// internal packages as well as the public ones.
package cli

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	silenceLibraries()
	ctx, stop := interruptible(context.Background())
	defer stop()
	args := os.Args[1:]
	if completesForKubectl(os.Args[0]) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return newApp(os.Args[0], os.Stdin, os.Stdout, os.Stderr).execute(ctx, args)
}

// silenceLibraries turns off the global loggers of client-go and Helm. What
// matters comes back from them as an error, and a stray line would tear the live view.
func silenceLibraries() {
	klog.SetLogger(klog.Logger{})
	log.SetOutput(io.Discard)
}
