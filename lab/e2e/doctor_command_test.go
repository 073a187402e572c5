package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// doctorExits runs the program, and returns its standard output.
func doctorExits(t testing.TB, want int, kubeconfig string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), slipwayBinary(t), append(args, "--kubeconfig", kubeconfig)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != want {
		t.Errorf("slipway %v exits %d, want %d:\n%s%s", args, got, want, &stdout, &stderr)
	}
	return stdout.String()
}

// doctorContexts returns a kubeconfig with a context for each user, under the user's name.
func doctorContexts(t testing.TB, users ...lab.User) string {
	t.Helper()
	merged := api.NewConfig()
	for _, user := range users {
		config, err := clientcmd.LoadFromFile(user.Kubeconfig)
		labCheck(t, err)
		current := config.Contexts[config.CurrentContext]
		merged.Clusters[user.Name], merged.AuthInfos[user.Name] = config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
		merged.Contexts[user.Name] = &api.Context{Cluster: user.Name, AuthInfo: user.Name}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	labCheck(t, clientcmd.WriteToFile(*merged, path))
	return path
}

func TestDoctorsExitCodeSaysHowTheClusterIs(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	full := doctorUser(t, c, "full", "doctor.yaml", "slipway-doctor", "slipway-doctor-contents")
	narrow := doctorUser(t, c, "narrow", "doctor.yaml", "slipway-doctor")
	addon := testaddon.Options{Release: 2}.Complete()
	addon.Keys = doctorKeys(t, addon, pki.Subject{NotAfter: time.Now().AddDate(0, 0, 7)})
	labInstall(t, c, addon)
	doctorFinds(t, c, "risk:certificate-expiring")

	doctorExits(t, 0, c.Kubeconfig, "doctor")
	if text := doctorExits(t, 4, full.Kubeconfig, "doctor"); !strings.Contains(text, "could not probe webhooks") || strings.Contains(text, "could not get") || strings.Contains(text, "could not list") {
		t.Errorf("with both roles, it should lack its probes and nothing that it reads:\n%s", text)
	}
	doctorExits(t, 1, full.Kubeconfig, "doctor", "--fail-on", "risk")
	if text := doctorExits(t, 4, narrow.Kubeconfig, "doctor"); !strings.Contains(text, "could not get secrets") {
		t.Errorf("it does not say what it could not check:\n%s", text)
	}
	if text := doctorExits(t, 4, doctorContexts(t, full, narrow), "doctor", "--contexts", "full,narrow"); strings.Count(text, "Context ") != 2 {
		t.Errorf("it does not report on both contexts:\n%s", text)
	}
	t.Run("wait and plan need only their roles", func(t *testing.T) { doctorOtherRoles(t, c, addon) })

	// The pod prints its arguments, of which one is a Secret's value and one is markup.
	const password = "correct-horse-battery"
	labCheck(t, c.Apply(t.Context(), fmt.Appendf(nil, "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: %s}\nstringData: {key: %s}", addon.Namespace, password)))
	doctorPatch(t, c, kinds.Deployment, addon.Namespace, addon.Name, `{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}, "template": {"spec": {"containers": [{
		"name": "operator", "image": "`+lab.CrashingImage+`", "args": ["login with $(KEY)", "<script>alert(1)</script>"],
		"env": [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key"}}}]}]}}}}`)
	doctorFinds(t, c, "crash-loop")
	for _, format := range []string{"text", "json", "html"} {
		output := doctorExits(t, 1, full.Kubeconfig, "doctor", "-o", format)
		if !strings.Contains(output, "login with (masked)") || strings.Contains(output, password) || format == "html" && strings.Contains(output, "<script") {
			t.Errorf("as %s, the log is not shown, masked and escaped:\n%s", format, output)
		}
	}
	doctorWroteNothing(t, c, full)
}

func doctorOtherRoles(t *testing.T, c *lab.Cluster, addon testaddon.Options) {
	waiter := doctorUser(t, c, "waiter", "wait.yaml", "slipway-wait")
	planner := doctorUser(t, c, "planner", "plan.yaml", "slipway-plan")
	labCheck(t, c.Apply(t.Context(), doctorNamespace("slipway-system"), []byte(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: planner, namespace: slipway-system},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-plan-secrets}, subjects: [{kind: User, name: planner}]}`)))
	doctorExits(t, 0, waiter.Kubeconfig, "wait", addon.Group, "--timeout", "30s")
	doctorWroteNothing(t, c, waiter)

	file := labFile(t, "cert-manager.yaml", certmanagerManifest(t, certchart.Version))
	plan := func(kubeconfig string) (plan event.Plan) {
		output, _ := exec.CommandContext(t.Context(), slipwayBinary(t), "plan", "certs", "-f", file, "-o", "json", "--kubeconfig", kubeconfig).Output()
		if err := json.Unmarshal(output, &plan); err != nil || len(plan.Steps) == 0 {
			t.Fatalf("there is no plan in:\n%s", output)
		}
		return plan
	}
	got, want := plan(planner.Kubeconfig), plan(c.Kubeconfig)
	if diff := cmp.Diff(want.Steps, got.Steps); diff != "" {
		t.Errorf("the plan is not an administrator's:\n%s", diff)
	}
	// It is rightly told that it could not apply the plan itself.
	if others := slices.DeleteFunc(slices.Concat(got.Refusals, got.Warnings), func(c event.Cause) bool { return c.ID == "forbidden" }); len(others) > 0 {
		t.Errorf("it objects: %v", others)
	}
	// Its own lack of rights is not taken for a platform that manages kube-system.
	if text := doctorExits(t, 0, planner.Kubeconfig, "install", "cert-manager", "--from", file, "--dry-run"); strings.Contains(text, "managed-kube-system") {
		t.Errorf("it detects a platform:\n%s", text)
	}
	elsewhere := labFile(t, "elsewhere.yaml", bytes.ReplaceAll(labRead(t, file), []byte("namespace=kube-system"), []byte("namespace=absent")))
	if text := doctorExits(t, 1, planner.Kubeconfig, "plan", "certs", "-f", elsewhere); !strings.Contains(text, "a Lease in absent: that namespace does not exist") {
		t.Errorf("it does not foresee a lock without a namespace:\n%s", text)
	}
	doctorWroteNothing(t, c, planner)
}

func TestDoctorReportsWhatAKilledRunLeft(t *testing.T) {
	t.Parallel()
	c, addon := fresh(t, lab.Options{}), testaddon.Options{}.Complete()
	labInstall(t, c, addon)
	client := doctorClient(t, c.Config)
	edit := func(r kinds.Resource, change func(*unstructured.Unstructured)) {
		_, err := client.Edit(t.Context(), kube.At(r, "", addon.Name), func(o *unstructured.Unstructured) (bool, error) { change(o); return true, nil })
		labCheck(t, err)
	}
	edit(kinds.Mutating, func(o *unstructured.Unstructured) {
		webhook.Exempt(o, "default."+addon.Group, webhook.Exemption{Namespace: "shop"}, c.Version)
	})
	edit(kinds.Validating, func(o *unstructured.Unstructured) {
		webhook.Limit(o, []string{"validate." + addon.Group})
		webhook.SetProbeWebhooks(o, nil)
	})
	inv := inventory.New("widgets")
	inv.Records = []state.Record{{ID: manifest.ID{Group: "apps", Kind: "ReplicaSet", Namespace: addon.Namespace, Name: "old"}, Orphan: true}}
	_, err := inv.Stage("digest", inventory.Contents{Objects: []*manifest.Object{{Unstructured: *addon.Objects()[0]}}}, nil, 0, time.Now())
	labCheck(t, errors.Join(err, inventory.NewStore(client, "slipway-system").Save(t.Context(), inv)))

	findings := doctorFinds(t, c, "risk:run-unfinished", "webhook-unfinished", "webhook-unfinished")
	doctorSays(t, findings[0], "some requests skip its webhooks")
	doctorSays(t, findings[1], "matches only Slipway's test objects", "sentinel-")
	doctorSays(t, findings[2], "bundle widgets", "ReplicaSet widgets-system/old")
	if len(doctorFixes[diagnose.FinishWebhooks](findings[1])) != 1 {
		t.Errorf("its fixes are %v", findings[1].AutoFixes)
	}
}

// BenchmarkDoctorWithHangingWebhooks shows that the time does not grow with their number.
func BenchmarkDoctorWithHangingWebhooks(b *testing.B) {
	c, installed := fresh(b, lab.Options{}), 0
	for _, n := range []int{1, 10} {
		for ; installed < n; installed++ {
			addon := testaddon.Options{Name: fmt.Sprint("hanging", installed)}.Complete()
			labInstall(b, c, addon)
			c.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Drop})
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if d, err := doctorRun(b.Context(), doctorClient(b, c.Config)); err != nil || len(d.Findings) != n {
					b.Fatalf("%v: %+v", err, d)
				}
			}
		})
	}
}
