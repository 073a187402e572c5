package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// doctorUser returns a user who has only these ClusterRoles of a file in deploy/rbac.
func doctorUser(t testing.TB, c *lab.Cluster, name, file string, roles ...string) lab.User {
	t.Helper()
	labCheck(t, c.Apply(t.Context(), labRead(t, filepath.Join(checkoutDir(), "deploy", "rbac", file))))
	for _, role := range roles {
		labCheck(t, c.Apply(t.Context(), fmt.Appendf(nil, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s-%[2]s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}, subjects: [{kind: User, name: %[1]s}]}`, name, role)))
	}
	user, err := c.User(name)
	labCheck(t, err)
	return user
}

// doctorWroteNothing allows dry-runs, and reviews, which store nothing.
func doctorWroteNothing(t testing.TB, c *lab.Cluster, user lab.User) {
	t.Helper()
	requests, err := c.Requests(user.Name)
	labCheck(t, err)
	for _, r := range requests {
		if r.Writes() && !strings.HasSuffix(r.Resource, "reviews") {
			t.Errorf("it sent %s", r)
		}
	}
	if len(requests) == 0 {
		t.Error("no request was logged")
	}
}

// doctorNeedsACall holds the cases that nothing shows but a call to the webhook.
var doctorNeedsACall = []string{"failopen", "rejected", "fargate", "misnamed", "notfound"}

func doctorWithItsRoles(t *testing.T, c *lab.Cluster, cases map[string]doctorCase) {
	full := doctorUser(t, c, "full", "doctor.yaml", "slipway-doctor", "slipway-doctor-contents")
	narrow := doctorUser(t, c, "narrow", "doctor.yaml", "slipway-doctor")
	nobody := doctorUser(t, c, "nobody", "doctor.yaml")
	labEventually(t, func(ctx context.Context) error {
		d, err := doctorRun(ctx, doctorClient(t, full.Config))
		if err != nil {
			return err
		}
		byCase := doctorByCase(d.Findings)
		for name, test := range cases {
			if slices.Contains(doctorNeedsACall, name) {
				test.want = nil
			}
			if got := doctorNames(byCase[name]); !slices.Equal(got, test.want) {
				err = errors.Join(err, fmt.Errorf("%s: with both roles it finds %v, want %v", name, got, test.want))
			}
		}
		for _, chain := range d.Report.Wiring {
			if chain.Health == event.Answers && chain.Object.Kind != kinds.APIService.Kind {
				t.Errorf("%s %s is said to answer, unasked", chain.Role, chain.Name)
			}
		}
		if !strings.Contains(fmt.Sprint(d.Report.Unchecked), "with dry-runs") {
			err = errors.Join(err, fmt.Errorf("it does not say that it sent no probe: %v", d.Report.Unchecked))
		}
		return err
	})
	doctorWroteNothing(t, c, full)

	for user, gap := range map[*lab.User]string{&narrow: "get secrets", &nobody: "list apiservices"} {
		d, err := doctorRun(t.Context(), doctorClient(t, user.Config))
		labCheck(t, err)
		if !strings.Contains(fmt.Sprint(d.Report.Unchecked), gap) {
			t.Errorf("%s is not told that it could not %s: %v", user.Name, gap, d.Report.Unchecked)
		}
		for name, findings := range doctorByCase(d.Findings) {
			if got := doctorNames(findings); !slices.Equal(got, cases[name].want) {
				t.Errorf("%s is given the false findings %v for %s", user.Name, got, name)
			}
		}
	}
}

// Without the Service proxy, the APIService's condition is all that tells a firewall from a faulty server.
func TestDoctorNamesTheCauseOfAnAPIServiceThatFailsWhileItRuns(t *testing.T) {
	t.Parallel()
	c, addon := fresh(t, lab.Options{}), testaddon.Options{Name: "late", APIService: true}.Complete()
	labInstall(t, c, addon)
	name := "v1.metrics." + addon.Group
	available := func(want string) {
		labEventually(t, func(ctx context.Context) error {
			live, err := doctorGet(ctx, c, kinds.APIService, "", name)
			if err != nil {
				return err
			} else if status, message := ready.Condition(live, "Available"); status != want {
				return fmt.Errorf("its condition Available is %s: %s", status, message)
			}
			return nil
		})
	}
	available("True")
	var once sync.Once
	config := rest.CopyConfig(doctorUser(t, c, "narrow", "doctor.yaml", "slipway-doctor").Config)
	labEventually(t, func(ctx context.Context) error {
		_, err := doctorClient(t, config).List(ctx, kube.In(kinds.APIService, ""), kube.Filter{})
		return err
	})
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return faultTransport(func(r *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if strings.HasSuffix(r.URL.Path, "/apiservices") {
				once.Do(func() {
					c.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Refuse})
					// Any change makes the API server check again.
					doctorPatch(t, c, kinds.APIService, "", name, `{"metadata": {"annotations": {"checked": "again"}}}`)
					available("False")
				})
			}
			return response, err
		})
	})
	d, err := doctorRun(t.Context(), doctorClient(t, config))
	labCheck(t, err)
	if got := doctorNames(d.Findings); !slices.Equal(got, []string{"connection-refused"}) {
		t.Errorf("it finds %v%s", got, doctorDescribe(d.Findings))
	}
}
