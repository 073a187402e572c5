// Package sandbox runs a real program as a container, in Linux's user, mount, network and UTS
// namespaces, which need no root. The program sees only its image's files and its pod's volumes,
// and a network of nothing but loopback. Its first process is internal/cmd/sandboxinit. It imports container, notify and process.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/process"
)

// APIServer is the host name under which a program reaches the API server, on port 443.
const APIServer = "kubernetes.default.svc"

// entryPoint is where the program is among its container's files.
const entryPoint = "/.entrypoint"

// An Image is what a container is made from.
type Image struct {
	Binary string
	Args   []string          // of the entry point
	Files  map[string][]byte // by absolute path
}

// Runner starts containers.
type Runner struct {
	Init  string // the path of sandboxinit
	Proxy string // the Unix socket of the HTTP proxy that is a program's way out
	Group *process.Group
}

// Run plays one run of a container.
func (r Runner) Run(ctx context.Context, c *container.Container, image Image) error {
	// The container's own folder has too long a path for a Unix socket.
	dir, err := os.MkdirTemp(r.Group.Dir, "run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root, in := filepath.Join(dir, "root"), ports(filepath.Join(dir, "in.sock"))
	if err := image.unpack(root); err != nil {
		return err
	}
	cmd := exec.Command(r.Init, "-root", root, "-hostname", c.Pod.Name, "-in", string(in), "-out", r.Proxy, "-mount", image.Binary+":"+entryPoint)
	cmd.Args = slices.Concat(cmd.Args, mounts(c), []string{"--", entryPoint}, image.arguments(c))
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(c), c.Log, c.Log
	if cmd.SysProcAttr, err = namespaces(); err != nil {
		return err
	}
	child, err := r.Group.Start(cmd)
	if err != nil {
		return fmt.Errorf("starting a process in new user, mount and network namespaces: %w", err)
	}
	defer context.AfterFunc(ctx, child.Terminate)()
	defer context.AfterFunc(c.Killed, child.Kill)()
	c.Attach(container.AnyPort, in)
	for _, port := range c.Spec.Ports {
		c.Attach(int(port.ContainerPort), in)
	}
	probing, stop := context.WithCancel(ctx)
	var probes sync.WaitGroup
	probes.Go(func() { probe(probing, c, in) })
	defer probes.Wait()
	defer stop()
	return container.Exit(child.Wait())
}

func (i Image) unpack(root string) error {
	errs := []error{os.MkdirAll(filepath.Join(root, "tmp"), 0o700)}
	for name, content := range i.Files {
		path := filepath.Join(root, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return errors.Join(errs...)
}

// arguments are those after the program's name. A container's command replaces the image's entry point.
func (i Image) arguments(c *container.Container) []string {
	if len(c.Spec.Command) > 0 {
		return c.Args[1:]
	}
	return slices.Concat(i.Args, c.Args)
}

// mounts returns the flags for a container's volumes, each folder before those within it.
func mounts(c *container.Container) (flags []string) {
	byPath := func(a, b corev1.VolumeMount) int { return strings.Compare(a.MountPath, b.MountPath) }
	for _, mount := range slices.SortedFunc(slices.Values(c.Spec.VolumeMounts), byPath) {
		flags = append(flags, "-mount", filepath.Join(c.Volumes, mount.Name, mount.SubPath)+":"+mount.MountPath)
	}
	return flags
}

func environment(c *container.Container) []string {
	env := []string{"HOME=/", "HOSTNAME=" + c.Pod.Name, "KUBERNETES_SERVICE_HOST=" + APIServer, "KUBERNETES_SERVICE_PORT=443", "GOGC=400"}
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// ports is the Unix socket at which sandboxinit connects a caller to a port of its container.
type ports string

// Dial asks for a port. One byte says that something listens there.
func (p ports) Dial(port int) (net.Conn, error) {
	conn, err := net.Dial("unix", string(p))
	if err == nil {
		_, _ = conn.Write([]byte{byte(port >> 8), byte(port)}) // A failure shows in the answer.
		if _, err = io.ReadFull(conn, make([]byte, 1)); err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
	return nil, errors.New("connect: connection refused")
}
