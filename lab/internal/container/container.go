// Package container is the contract between the kubelet stand-in and the
// programs that play images. It imports egress.
package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/egress"
)

// Program plays one run of a container. The end of ctx is its SIGTERM. It
// returns nil for exit code 0, an ExitCode, or any other error for code 1.
type Program func(ctx context.Context, c *Container) error

// AnyPort is the port to Expose for a program that listens on all.
const AnyPort = 0

// ExitCode is the error of a program that ends with that code.
type ExitCode int

func (e ExitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Exit turns the end of a process into that of a Program.
func Exit(err error) error {
	const killed = 137
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case !ok:
		return err
	case exit.Exited():
		return ExitCode(exit.ExitCode())
	}
	return ExitCode(killed)
}

// Container is what a program sees of its surroundings.
type Container struct {
	Pod   *corev1.Pod
	Spec  corev1.Container
	Image Image
	Init  bool     // it must finish before the pod's other containers start
	Args  []string // command and args, with $(VAR) expanded
	Env   map[string]string

	Config  *rest.Config // the pod's ServiceAccount
	Log     io.Writer
	Dir     string          // private to the container
	Volumes string          // holds a folder for each volume of the pod
	Killed  context.Context // ends with the grace period

	// SetReady plays the readiness probe.
	SetReady func(bool)
	// Expose makes the pod's port, or AnyPort, lead to a port on
	// loopback until the program returns.
	Expose func(port, localPort int)
	// Attach is like Expose, for a program that has a network of its own.
	Attach func(port int, dialer egress.Dialer)
}

// Logf writes a line to the container's log.
func (c *Container) Logf(format string, args ...any) {
	fmt.Fprintf(c.Log, format+"\n", args...)
}

// Flag returns the last value given as --name=value, or "true" for a bare --name.
func (c *Container) Flag(name string) string {
	var found string
	for _, arg := range c.Args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			found = value
		} else if arg == "--"+name {
			found = "true"
		}
	}
	return found
}

// OnHost points each NAME=VALUE that names a mounted file at this machine's copy.
func (c *Container) OnHost(assignments ...string) (changed []string) {
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		if file, mounted := c.hostPath(value); mounted {
			assignment = name + "=" + file
		}
		changed = append(changed, assignment)
	}
	return changed
}

func (c *Container) hostPath(file string) (string, bool) {
	for _, mount := range c.Spec.VolumeMounts {
		if rest, ok := strings.CutPrefix(path.Clean(file)+"/", path.Clean(mount.MountPath)+"/"); ok {
			return filepath.Join(c.Volumes, mount.Name, mount.SubPath, rest), true
		}
	}
	return "", false
}
