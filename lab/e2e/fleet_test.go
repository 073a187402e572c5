package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/gitserver"
)

func fleetWroteNothing(t *testing.T, c *lab.Cluster, user lab.User, except ...string) {
	t.Helper()
	requests, err := c.Requests(user.Name)
	labCheck(t, err)
	for _, request := range requests {
		if request.Writes() && !slices.Contains(except, request.Resource) {
			t.Errorf("%s wrote: %s", user.Name, request)
		}
	}
}

// A tenantFleet has two environments of one cluster each. Both are namespaces of one
// control plane, which is not the shared one, since doctor sees what other tests break.
type tenantFleet struct {
	t       *testing.T
	cluster *lab.Cluster
	fleet   slipway.Fleet
	users   []lab.User
}

// release makes each environment's ConfigMap hold a value, and gives it a new user.
func (f *tenantFleet) release(value string) {
	f.fleet, f.users = slipway.Fleet{}, nil
	for _, name := range []string{"first", "second"} {
		user := newOperator(f.t, f.cluster).user
		client, err := slipway.New(user.Config, slipway.Options{StateNamespace: name + "-state"})
		labCheck(f.t, err)
		platform := platformOf(slipway.PlatformBundle{Bundle: bundleOf(name, platformConfig(name, value))})
		f.fleet.Environments = append(f.fleet.Environments, slipway.Environment{Name: name, Platform: platform, Clusters: []slipway.Cluster{{Context: name, Client: client}}})
		f.users = append(f.users, user)
	}
}

// ends wants each cluster's state, followed by the IDs of its problems. It calls soaking when the first cluster soaks.
func (f *tenantFleet) ends(want string, options slipway.RolloutOptions, soaking func(stop func())) {
	f.t.Helper()
	ctx, stop := context.WithTimeout(f.t.Context(), runLimit)
	defer stop()
	options.OnEvent = func(e slipway.RolloutEvent) {
		if soaking != nil && e.State == slipway.RolloutSoaking && e.Context == "first" {
			soaking(stop)
		}
	}
	result, err := f.fleet.Rollout(ctx, options)
	var got []string
	for _, c := range result.Clusters {
		got = append(got, string(c.State))
		for _, problem := range c.Problems {
			got = append(got, problem.ID)
		}
	}
	if strings.Join(got, " ") != want || (err == nil) != (want == "passed passed") {
		f.t.Fatalf("got %q and %v, want %q: %+v", got, err, want, result.Clusters)
	}
}

func TestARolloutChecksEachClusterAfterItsSoakAlsoWhenResumed(t *testing.T) {
	t.Parallel()
	f := &tenantFleet{t: t, cluster: fresh(t, lab.Options{NoNode: true})}
	// A soak begins with an event, so this one is as long as the test takes to answer that.
	brief := slipway.RolloutOptions{Soak: 100 * time.Millisecond}
	deadWebhook := func(name string) {
		labCheck(t, f.cluster.Apply(t.Context(), fmt.Appendf(nil, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s},
  webhooks: [{name: %[1]s.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %[1]s, name: gone}},
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]}]}`, name)))
	}
	deadWebhook("old")
	f.release("a")
	f.ends("stopped planned", slipway.RolloutOptions{Soak: time.Hour}, func(stop func()) { stop() })
	f.ends("failed unhealthy planned", brief, func(func()) {
		labCheck(t, f.cluster.Client.CoreV1().ConfigMaps("default").Delete(t.Context(), "first", metav1.DeleteOptions{}))
	})
	f.ends("failed new-findings planned", brief, func(func()) { deadWebhook("new") })
	// The first cluster now has nothing to change, and must not pass for that.
	f.ends("failed new-findings planned", brief, nil)
	fleetWroteNothing(t, f.cluster, f.users[1])
	brief.IgnoreFindings = []string{"backend-gone"}
	f.ends("passed passed", brief, nil)

	f.release("a")
	f.ends("passed passed", slipway.RolloutOptions{Soak: slipway.NoSoak}, nil)
	for _, user := range f.users {
		fleetWroteNothing(t, f.cluster, user, "leases")
	}

	// A cluster runs only the plan that was made before the first write.
	f.release("b")
	f.ends("passed failed failed", brief, func(func()) {
		f.fleet.Environments[1].Platform.Bundles[0].Bundle = bundleOf("second", platformConfig("second", "c"))
	})
	live, err := f.cluster.Client.CoreV1().ConfigMaps("default").Get(t.Context(), "second", metav1.GetOptions{})
	if err != nil || live.Data["value"] != "a" {
		t.Errorf("the second cluster has %v, %v", live, err)
	}

	// A refusal on the last cluster keeps the first unwritten.
	f.release("d")
	f.fleet.Environments[1].Platform.Bundles[0].Namespace = "kube-public"
	f.ends("planned failed refused", brief, nil)
	fleetWroteNothing(t, f.cluster, f.users[0])

	// So does a permission that is missing there.
	f.release("d")
	reader, err := f.cluster.User("reader")
	labCheck(t, err)
	labCheck(t, f.cluster.Apply(t.Context(), []byte(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}, {apiGroups: ["*"], resources: [secrets, leases], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}`)))
	second := &f.fleet.Environments[1]
	second.Clusters[0].Client, err = slipway.New(reader.Config, slipway.Options{StateNamespace: "second-state"})
	labCheck(t, err)
	labEventually(t, func(ctx context.Context) error { _, err := second.Clusters[0].Client.Status(ctx, "second"); return err })
	f.ends("planned failed forbidden", brief, nil)
	fleetWroteNothing(t, f.cluster, f.users[0])

	f.release("d")
	f.fleet.Environments[1].Platform, f.fleet.Environments[1].Clusters[0].Client = f.fleet.Environments[0].Platform, f.fleet.Environments[0].Clusters[0].Client
	if _, err := f.fleet.Rollout(t.Context(), brief); !errors.As(err, new(*slipway.InputError)) || !strings.Contains(err.Error(), "lead to the same cluster") {
		t.Errorf("with one cluster under two names: %v", err)
	}
	fleetWroteNothing(t, f.cluster, f.users[0])
}

const fleetFile = `bundles:
  - {name: web, sources: [{chart: ./web}]}
  - {name: debug, sources: [{path: debug.yaml}]}
  - {name: locked, sources: [{git: "%s/addon.git", auth: {password: {file: token}}}]}
environments:
  - {name: staging, contexts: [stage]}
  - {name: production, contexts: [eu, us], bundles: [{name: debug, enabled: false}]}
`

const fleetDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: %q}]}}}}`

func TestABrokenReleaseStopsAtTheFirstOfThreeClustersAndTheCorrectedOneResumes(t *testing.T) {
	t.Parallel()
	var clusters []*lab.Cluster
	var users []lab.User
	for _, name := range []string{"stage", "eu", "us"} {
		c := fresh(t, lab.Options{})
		user, err := c.User(name, lab.Admins)
		labCheck(t, err)
		clusters, users = append(clusters, c), append(users, user)
	}
	kubeconfig, dir := doctorContexts(t, users...), t.TempDir()
	labCheck(t, os.MkdirAll(filepath.Join(dir, "web", "templates"), 0o755))
	git, err := gitserver.Start(t.TempDir(), gitPassword)
	labCheck(t, err)
	defer git.Close()
	commit := func(value string) {
		_, err := git.Commit("addon", map[string]string{"a.yaml": string(platformConfig("locked", value))})
		labCheck(t, err)
	}
	release := func(version, image string) {
		for name, content := range map[string]string{
			"slipway.yaml": fmt.Sprintf(fleetFile, git.URL), "token": gitPassword, "debug.yaml": string(platformConfig("debug", "a")),
			"web/Chart.yaml": "{apiVersion: v2, name: web, version: " + version + "}", "web/templates/web.yaml": fmt.Sprintf(fleetDeployment, image),
		} {
			labCheck(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
	}
	says := func(code int, command string, wants ...string) {
		t.Helper()
		output := doctorExits(t, code, kubeconfig, append(strings.Fields(command), "--config", filepath.Join(dir, "slipway.yaml"))...)
		for _, want := range wants {
			if !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
				t.Errorf("slipway %s does not say %q:\n%s", command, want, output)
			}
		}
	}

	release("1.0.0", lab.UnpullableImage)
	commit("reviewed")
	says(0, "lock", "Wrote")
	commit("later")
	says(0, "rollout --dry-run", "create Deployment default/web", "Nothing was changed")
	fleetWroteNothing(t, clusters[0], users[0])
	says(1, "rollout --parallel 2 --soak 1s", "staging stage failed", "production us not started", "cannot be pulled", "stopped at stage")
	says(1, "status", "web 1.0.0 unhealthy not installed not installed", "debug rev 1 healthy - -")
	fleetWroteNothing(t, clusters[1], users[1])
	fleetWroteNothing(t, clusters[2], users[2])

	release("1.0.1", "example.test/web:1")
	says(0, "rollout --parallel 2 --soak 1s", "[us] soaking", "3 passed")
	says(0, "rollout --soak 0 -o json", `"kind":"RolloutResult","passed":true`)
	says(0, "status", "web 1.0.1 healthy 1.0.1 healthy 1.0.1 healthy")
	for _, c := range clusters {
		if live, err := c.Client.CoreV1().ConfigMaps("default").Get(t.Context(), "locked", metav1.GetOptions{}); err != nil || live.Data["value"] != "reviewed" {
			t.Errorf("want the locked commit, got %v, %v", live, err)
		}
	}

	labCheck(t, clusters[0].Apply(t.Context(), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: debug, namespace: default}, data: {value: b}}")))
	says(1, "status", "debug rev 1 healthy, 1 drifted", "1 with drift, 2 healthy")
	says(1, "status -o html", "healthy, 1 drifted")
}
