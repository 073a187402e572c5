package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/lab"
)

// A storeScene is a namespace of the test's own, which need not exist yet.
type storeScene struct {
	*testing.T
	lab       *lab.Cluster
	client    *cluster.Client
	namespace string
	env       []string // for programs
}

func storeSceneOn(t *testing.T, c *lab.Cluster) storeScene {
	s := storeScene{T: t, lab: c, namespace: "store-" + strings.ToLower(rand.Text()[:8])}
	s.client = doctorClient(s, c.Config)
	return s
}

func newStoreScene(t *testing.T) storeScene {
	t.Parallel()
	return storeSceneOn(t, shared(t))
}

func (s storeScene) must(err error) {
	s.Helper()
	labCheck(s, err)
}

func (s storeScene) withNamespace() storeScene {
	_, err := s.lab.Client.CoreV1().Namespaces().Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{})
	s.must(err)
	return s
}

func (s storeScene) store() *inventory.Store { return inventory.NewStore(s.client, s.namespace) }

func (s storeScene) get(resource kinds.Resource, name string) *unstructured.Unstructured {
	s.Helper()
	live, err := s.client.Get(s.Context(), kube.At(resource, s.namespace, name))
	s.must(err)
	return live
}

// object reads YAML in which NS stands for the scene's namespace.
func (s storeScene) object(text string) *unstructured.Unstructured {
	s.Helper()
	u := &unstructured.Unstructured{}
	s.must(yaml.Unmarshal([]byte(strings.ReplaceAll(text, "NS", s.namespace)), u))
	return u
}

func (s storeScene) await(done func() bool) {
	s.Helper()
	s.must(lab.Eventually(s.Context(), func(context.Context) error {
		if !done() {
			return errors.New("the scene was never set")
		}
		return nil
	}))
}

func (s storeScene) command(input, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), program, append([]string{"--kubeconfig", s.lab.Kubeconfig, "--namespace", s.namespace}, args...)...)
	cmd.Stdin = strings.NewReader(strings.ReplaceAll(input, "NS", s.namespace))
	cmd.Env = append(append(cmd.Environ(), "HOME="+s.lab.Dir()), s.env...)
	return cmd
}

func (s storeScene) try(input, program string, args ...string) (string, error) {
	output, err := s.command(input, program, args...).CombinedOutput()
	return string(output), err
}

func (s storeScene) run(input, program string, args ...string) {
	s.Helper()
	if output, err := s.try(input, program, args...); err != nil {
		s.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
}

func (s storeScene) kubectl(input string, args ...string) {
	s.Helper()
	path, err := exec.LookPath("kubectl")
	if err != nil {
		s.Skip("needs kubectl on the PATH")
	}
	s.run(input, path, args...)
}

// A storeWire lies between a store and the API server.
type storeWire struct {
	// fault may replace the outcome of a request. It is never called concurrently.
	fault func(r *http.Request, send func() (*http.Response, error)) (*http.Response, error)

	next    http.RoundTripper
	mu      sync.Mutex
	methods []string
}

func (w *storeWire) RoundTrip(r *http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.methods = append(w.methods, r.Method)
	if w.fault == nil {
		return w.next.RoundTrip(r)
	}
	return w.fault(r, func() (*http.Response, error) { return w.next.RoundTrip(r) })
}

// sent returns the methods of the requests since it was last called.
func (w *storeWire) sent() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	methods := strings.Join(w.methods, " ")
	w.methods = nil
	return methods
}

func (s storeScene) storeBehind(w *storeWire) *inventory.Store {
	config := rest.CopyConfig(s.lab.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		w.next = next
		return w
	})
	return inventory.NewStore(doctorClient(s, config), s.namespace)
}
