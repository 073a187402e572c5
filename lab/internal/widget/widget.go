// Package widget is the program behind the test add-on's image: the webhook and
// the controller of the Widget kind. The image's tag is its release, and each
// release knows only its own versions and paths. It imports container, notify,
// registry, review and standin.
package widget

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"k8s.io/client-go/dynamic"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/internal/review"
	"github.com/slipway-k8s/slipway/lab/internal/standin"
)

// ImageName is the last part of the image's repository.
const ImageName = "widget-operator"

// Versions returns the API versions that a release knows, oldest first.
func Versions(release string) []string {
	return map[string][]string{"1": {"v1"}, "2": {"v1", "v2"}, "3": {"v2"}}[release]
}

// SizeField is the field of the spec that v2 renamed.
func SizeField(version string) string {
	if version == "v1" {
		return "size"
	}
	return "capacity"
}

type operator struct {
	*container.Container
	group    string
	versions []string
	client   dynamic.Interface
}

// Run plays one container.
func Run(ctx context.Context, c *container.Container, runner standin.Runner) error {
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	o := operator{Container: c, group: c.Flag("group"), versions: Versions(c.Image.Tag), client: client}
	if o.versions == nil {
		return fmt.Errorf("there is no release %q", c.Image.Tag)
	}
	c.Logf("release %s serves %s in %v", c.Image.Tag, o.group, o.versions)
	if c.Flag("linger") == "true" {
		defer func() { <-c.Killed.Done() }()
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	loops.Go(func() { o.control(ctx) })
	loops.Go(func() { o.maintain(ctx, runner.CA.Cert) })
	return runner.Serve(ctx, c, standin.Server{
		Handler: o.handler(),
		Service: c.Flag("service"),
		Awaits:  func(r registry.Registration) bool { return r.Resource == registry.Validating },
	})
}

func (o operator) handler() http.Handler {
	mux := http.NewServeMux()
	admitted := o.versions
	if o.Flag("drop-old-paths") == "true" {
		admitted = admitted[len(admitted)-1:]
	}
	for _, version := range admitted {
		mux.Handle("POST /mutate-"+version, review.Webhook{Admit: o.mutate})
		mux.Handle("POST /validate-"+version, review.Webhook{Admit: validate})
	}
	if slices.Equal(o.versions, []string{"v1", "v2"}) {
		mux.Handle("POST /convert", review.Webhook{Convert: o.convert})
	}
	mux.Handle("POST /guard", review.Webhook{Admit: o.guard})
	standin.HandleAPI(mux)
	return mux
}

// Finalizer is what the webhook adds to a new Widget.
func Finalizer(group string) string { return group + "/cleanup" }

// ForbiddenLabel is what the guard denies.
func ForbiddenLabel(group string) string { return group + "/forbidden" }
