package sandbox

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// unreadyPeriod separates the probes of a container that is not ready. It takes the place of a
// probe's initial delay and period, so a pod is ready at the earliest moment that a node could say so.
const unreadyPeriod = 250 * time.Millisecond

// probe runs a container's start-up probe and then its readiness probe, until ctx ends.
func probe(ctx context.Context, c *container.Container, in ports) {
	for !passes(ctx, c.Spec, c.Spec.StartupProbe, in) {
		if !notify.Sleep(ctx, unreadyPeriod) {
			return
		}
	}
	readiness := c.Spec.ReadinessProbe
	if readiness == nil {
		c.SetReady(!c.Init)
		return
	}
	for ready, failures := false, int32(0); ; {
		if failures++; passes(ctx, c.Spec, readiness, in) {
			failures = 0
		}
		if now := failures == 0 || ready && failures < readiness.FailureThreshold; now != ready {
			ready = now
			c.SetReady(ready)
		}
		period := unreadyPeriod
		if ready {
			period = time.Duration(readiness.PeriodSeconds) * time.Second
		}
		if !notify.Sleep(ctx, period) {
			return
		}
	}
}

// passes runs an HTTP or TCP probe once. Any other kind passes.
func passes(ctx context.Context, spec corev1.Container, probe *corev1.Probe, in ports) bool {
	switch {
	case probe == nil:
	case probe.HTTPGet != nil:
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return answers(ctx, probe.HTTPGet, func() (net.Conn, error) { return in.Dial(portNumber(spec, probe.HTTPGet.Port)) })
	case probe.TCPSocket != nil:
		conn, err := in.Dial(portNumber(spec, probe.TCPSocket.Port))
		return err == nil && conn.Close() == nil
	}
	return true
}

func answers(ctx context.Context, get *corev1.HTTPGetAction, dial func() (net.Conn, error)) bool {
	url := strings.ToLower(string(get.Scheme)) + "://localhost/" + strings.TrimPrefix(get.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	transport := http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dial() },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // A kubelet checks no certificate.
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

func portNumber(spec corev1.Container, port intstr.IntOrString) int {
	for _, declared := range spec.Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			return int(declared.ContainerPort)
		}
	}
	return port.IntValue()
}
