package kubelet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/egress"
	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// A kubelet backs off from 10 s to 5 min. Tests cannot wait that long.
const (
	firstBackOff = time.Second
	maxBackOff   = 16 * time.Second
)

// slot is one container of a pod, across its restarts.
type slot struct {
	pod  *pod
	spec corev1.Container
	init bool

	status           corev1.ContainerStatus
	log, previousLog *logBuffer
}

func newSlot(p *pod, spec corev1.Container, init bool) *slot {
	reason := "ContainerCreating"
	if len(p.object.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	return &slot{pod: p, spec: spec, init: init, status: corev1.ContainerStatus{
		Name: spec.Name, Image: spec.Image, Started: new(false),
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
	}}
}

func (s *slot) sidecar() bool {
	return s.init && s.spec.RestartPolicy != nil && *s.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// supervise runs the container until its restart policy or ctx says stop, and
// reports whether the last run succeeded.
func (s *slot) supervise(ctx context.Context) bool {
	if !s.pull(ctx) {
		return false
	}
	for backOff := firstBackOff; ; backOff = min(2*backOff, maxBackOff) {
		env, ok := s.awaitEnv(ctx)
		if !ok {
			return false
		}
		exit := s.runOnce(ctx, env)
		if ctx.Err() != nil || !s.restarts(exit.ExitCode) {
			s.pod.update(func() { s.exited(exit) })
			return exit.ExitCode == 0
		}
		s.backOff(exit, backOff)
		if !notify.Sleep(ctx, backOff) {
			return false
		}
	}
}

func (s *slot) restarts(code int32) bool {
	policy := s.pod.object.Spec.RestartPolicy
	if s.sidecar() || policy == corev1.RestartPolicyAlways && !s.init {
		return true
	}
	return code != 0 && policy != corev1.RestartPolicyNever
}

// pull fails for good if the image's host is under .invalid, which never resolves.
func (s *slot) pull(ctx context.Context) bool {
	host := container.ParseImage(s.spec.Image).Host()
	if !strings.HasSuffix(host, ".invalid") {
		s.event(corev1.EventTypeNormal, "Pulled", "Container image %q already present on machine", s.spec.Image)
		return true
	}
	cause := fmt.Sprintf("failed to pull and unpack image %q: failed to resolve reference: dial tcp: lookup %s: no such host", s.spec.Image, host)
	s.event(corev1.EventTypeNormal, "Pulling", "Pulling image %q", s.spec.Image)
	s.event(corev1.EventTypeWarning, "Failed", "Failed to pull image %q: %s", s.spec.Image, cause)
	s.wait("ErrImagePull", cause)
	if notify.Sleep(ctx, firstBackOff) {
		s.event(corev1.EventTypeNormal, "BackOff", "Back-off pulling image %q", s.spec.Image)
		s.event(corev1.EventTypeWarning, "Failed", "Error: ImagePullBackOff")
		s.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", s.spec.Image))
	}
	<-ctx.Done()
	return false
}

func (s *slot) runOnce(ctx context.Context, env map[string]string) *corev1.ContainerStateTerminated {
	c := s.container(env)
	var routes []func()
	c.Attach = func(port int, dialer egress.Dialer) { routes = append(routes, s.pod.host.RouteTo(port, dialer)) }
	c.Expose = func(port, localPort int) { c.Attach(port, egress.Loopback(localPort)) }
	defer context.AfterFunc(ctx, func() {
		s.event(corev1.EventTypeNormal, "Killing", "Stopping container %s", s.spec.Name)
	})()
	exit := &corev1.ContainerStateTerminated{StartedAt: metav1.Now(), Reason: "Completed"}
	s.event(corev1.EventTypeNormal, "Started", "Started container %s", s.spec.Name)

	err := os.MkdirAll(c.Dir, 0o700)
	if err == nil {
		err = s.pod.Program(ctx, c)
	}
	for _, remove := range routes {
		remove()
	}
	if err != nil {
		code := container.ExitCode(1)
		if !errors.As(err, &code) {
			c.Logf("error: %v", err)
		}
		exit.ExitCode, exit.Reason = int32(code), "Error"
	}
	s.log.end()
	exit.FinishedAt = metav1.Now()
	return exit
}

// container marks the slot as running, and returns what its program gets to see.
func (s *slot) container(env map[string]string) *container.Container {
	s.pod.update(s.started)
	image := container.ParseImage(s.spec.Image)
	config := rest.AnonymousClientConfig(s.pod.Config)
	config.BearerToken, config.UserAgent, config.ContentConfig = s.pod.token, image.Name(), rest.ContentConfig{}
	var args []string
	for _, arg := range slices.Concat(s.spec.Command, s.spec.Args) {
		args = append(args, expand(arg, env))
	}
	return &container.Container{
		Pod: s.pod.object, Spec: s.spec, Image: image, Init: s.init && !s.sidecar(), Args: args, Env: env,
		Config: config, Log: s.log, Killed: s.pod.alive,
		Dir: filepath.Join(s.pod.dir, "containers", s.spec.Name), Volumes: s.pod.volumesDir(),
		SetReady: func(ready bool) { s.pod.update(func() { s.status.Ready = ready }) },
	}
}
