package lab

import (
	"context"
	"errors"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/agent"
	"github.com/slipway-k8s/slipway/lab/internal/certmanager"
	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/internal/sandbox"
	"github.com/slipway-k8s/slipway/lab/internal/standin"
	"github.com/slipway-k8s/slipway/lab/internal/widget"
	"github.com/slipway-k8s/slipway/lab/pki"
)

// Images that go wrong, in any kind of workload.
const (
	// UnpullableImage ends in ImagePullBackOff, as does any other whose host is under .invalid.
	UnpullableImage = "registry.invalid/missing:1"
	// CrashingImage logs its arguments, a line each, and exits with code 1.
	CrashingImage = "lab.example/crash:1"
	// HangingImage runs, but never listens, gets ready or ends.
	HangingImage = "lab.example/hang:1"
)

// players are the programs behind all images.
type players struct {
	certManager certmanager.Runner
	standIn     standin.Runner
	agent       *agent.Runner
	programs    []Program
	sandbox     sandbox.Runner
}

func (c *Cluster) program(node *rest.Config) (container.Program, error) {
	ca, err := pki.NewCA(pki.Subject{Name: "slipway-lab stand-in"})
	if err != nil {
		return nil, err
	}
	c.agents = &agent.Runner{Binary: c.slipwayBinary(), Group: c.group}
	return players{
		agent:       c.agents,
		programs:    c.options.Programs,
		sandbox:     sandbox.Runner{Init: c.binaries.sandboxInit, Group: c.group, Proxy: c.path(podProxySocket)},
		certManager: certmanager.Runner{Binary: c.binaries.certManager, Group: c.group, Elevate: c.elevate, Proxy: c.podProxy},
		standIn:     standin.Runner{CA: ca, Registry: registry.Lazy(c.life, node)},
	}.play, nil
}

func (p players) play(ctx context.Context, c *container.Container) error {
	if program, found := programFor(p.programs, c.Image); found {
		return p.sandbox.Run(ctx, c, sandbox.Image{Binary: program.Binary, Args: program.Args, Files: program.Files})
	}
	switch component := certmanager.Component(c.Image); {
	case c.Spec.Image == CrashingImage:
		c.Logf("%s", strings.Join(append([]string{"starting"}, c.Args...), "\n"))
		return errors.New("this image always crashes")
	case c.Spec.Image == HangingImage:
		<-ctx.Done()
		return ctx.Err()
	case c.Image.Name() == agent.ImageName:
		return p.agent.Run(ctx, c)
	case c.Image.Name() == widget.ImageName:
		return widget.Run(ctx, c, p.standIn)
	case c.Image.Name() == "kube-webhook-certgen":
		return standin.Certgen(ctx, c)
	// Today's injector and controller watch cert-manager.io/v1, which v1.0 was the first to serve.
	case component == "cainjector" && certmanager.Before(c.Image, "1.0"):
		return p.standIn.Inject(ctx, c)
	case component == "controller" && certmanager.Before(c.Image, "1.0"), component == "":
		return p.standIn.Run(ctx, c)
	}
	return p.certManager.Run(ctx, c)
}

func (c *Cluster) elevate(name string) (*rest.Config, error) {
	user, err := c.User(name, Admins)
	return user.Config, err
}
