// Package certmanager plays cert-manager's images with cert-manager's own code.
// That code keeps global state, so each container is a process, built from
// internal/cmd/certmanager. It imports container, kubeconfig and process.
package certmanager

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/kubeconfig"
	"github.com/slipway-k8s/slipway/lab/internal/process"
)

// Runner starts cert-manager's programs.
type Runner struct {
	Binary string
	Group  *process.Group
	// Proxy is the URL of the HTTP proxy that leads to Services and pods.
	Proxy string
	// Elevate returns credentials under the given name that may do everything.
	Elevate func(user string) (*rest.Config, error)
}

// Component returns which part of cert-manager an image is, or "" if it is none.
func Component(image container.Image) string {
	switch name := strings.TrimPrefix(image.Name(), "cert-manager-"); name {
	case image.Name():
		return ""
	case "controller", "cainjector", "webhook", "startupapicheck":
		return name
	case "ctl": // It ran the start-up check before v1.14.
		return "startupapicheck"
	}
	return ""
}

// Before reports whether image is of an older release. A tag that is not a version counts as the newest.
func Before(image container.Image, release string) bool {
	tag, err := version.ParseGeneric(image.Tag)
	return err == nil && tag.LessThan(version.MustParseGeneric(release))
}

// Run is the container.Program for an image that has a Component.
func (r Runner) Run(ctx context.Context, c *container.Container) error {
	cmd, err := r.command(c)
	if err != nil {
		return err
	}
	announcements, announcer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer announcements.Close()
	cmd.ExtraFiles = []*os.File{announcer}
	child, err := r.Group.Start(cmd)
	_ = announcer.Close()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, child.Terminate)()
	defer context.AfterFunc(c.Killed, child.Kill)()
	follow(announcements, c)
	return container.Exit(child.Wait())
}

func (r Runner) command(c *container.Container) (*exec.Cmd, error) {
	config, err := r.credentials(c)
	if err != nil {
		return nil, err
	}
	program := Component(c.Image)
	if program == "webhook" && Before(c.Image, "1.7") {
		program = "converting-webhook"
	}
	cmd := exec.Command(r.Binary, append([]string{program}, c.OnHost(c.Args...)...)...)
	path := filepath.Join(c.Dir, "kubeconfig")
	cmd.Env = []string{"KUBECONFIG=" + path, "TMPDIR=" + c.Dir, "POD_NAME=" + c.Pod.Name, "POD_NAMESPACE=" + c.Pod.Namespace, "GOGC=400"}
	cmd.Env = append(cmd.Env, "HTTP_PROXY="+r.Proxy, "HTTPS_PROXY="+r.Proxy)
	cmd.Stdout, cmd.Stderr = c.Log, c.Log
	return cmd, kubeconfig.Write(path, config)
}

// credentials are the pod's own, unless today's code needs more than the release's roles grant.
func (r Runner) credentials(c *container.Container) (*rest.Config, error) {
	if !Before(c.Image, "1.20") {
		return c.Config, nil
	}
	return r.Elevate(fmt.Sprintf("system:serviceaccount:%s:%s", c.Pod.Namespace, c.Pod.Spec.ServiceAccountName))
}

// follow reads the child's announcements until it exits. Each line says that it
// is ready, and may name a port of the pod and the port on loopback that serves it.
func follow(announcements io.Reader, c *container.Container) {
	for lines := bufio.NewScanner(announcements); lines.Scan(); {
		var port, localPort int
		if _, err := fmt.Sscan(lines.Text(), &port, &localPort); err == nil {
			c.Expose(port, localPort)
		}
		c.SetReady(true)
	}
}
