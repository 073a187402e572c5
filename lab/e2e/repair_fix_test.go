package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// repairAlike returns a CRD whose versions have the same fields. The first is stored.
func repairAlike(a testaddon.Options, names ...string) []byte {
	var versions []string
	for i, name := range names {
		const schema = `{openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}`
		versions = append(versions, fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: %s}`, name, i == 0, schema))
	}
	return fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
  spec: {group: %s, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s]}}`, a.CRD(), a.Group, strings.Join(versions, ", "))
}

// repairMoveAlike leaves the Widget "old" stored in v1alpha1, under a CRD that stores v1.
func repairMoveAlike(t *testing.T, c *lab.Cluster, a testaddon.Options) {
	old := a.Widget("v1", "default", "old", 7)
	old.SetAPIVersion(a.Group + "/v1alpha1")
	labCheck(t, c.Apply(t.Context(), repairAlike(a, "v1alpha1"), testaddon.YAML(old)))
	labCheck(t, c.Apply(t.Context(), repairAlike(a, "v1", "v1alpha1")))
}

func TestRepairFixesEachBrokenLinkThatHasAFixAndLeavesTheOthers(t *testing.T) {
	t.Parallel()
	c, all, cases := fresh(t, lab.Options{}), doctorChainCases(), map[string]doctorCase{}
	for _, name := range []string{"wrongca", "oldca", "moved", "deadlock", "trimmed", "rejected", "noservice"} {
		cases[name] = all[name]
	}
	doctorSetUp(t, c, cases)
	alike := testaddon.Options{Name: "alike"}.Complete()
	repairMoveAlike(t, c, alike)
	doctorPatch(t, c, kinds.CRD, "", alike.CRD(), `{"status": {"storedVersions": ["v1"]}}`, "status")
	labCheck(t, c.Apply(t.Context(), repairAlike(alike, "v1")))
	doctorFinds(t, c, "ca-expired", "ca-mismatch", "connection-refused", "service-missing", "version-missing", "version-missing", "webhook-deadlock", "wrong-namespace")

	p := repairStart(t, c, "--yes").exits(0, "slipway repair version-missing:"+alike.CRD(), "4 faults left")
	for _, name := range []string{"wrongca", "oldca", "deadlock", "moved"} {
		labCheck(t, labProbe(c, testaddon.Options{Name: name}, 1)(t.Context()))
	}
	repairKeeps(t, c, kinds.Validating, "deadlock-guard", "rejected", "noservice")
	labFailsWith(t, "is not allowed", labForbidden(c, testaddon.Options{Name: "deadlock"}, "deadlock-system"))

	t.Run("a trimmed version is restored and migrated", func(t *testing.T) {
		repairStart(t, c, "--yes", "--only", "version-missing:"+alike.CRD()).exits(0, "3 faults left")
		repairWhole(t, c, alike, "default", "old", 7)
		if d := repairDefinition(t, c, alike); !slices.Equal(d.Served(), []string{"v1"}) || !slices.Equal(d.Stored, []string{"v1"}) {
			t.Errorf("it serves %v and stores %v", d.Served(), d.Stored)
		}
	})
	t.Run("objects that would lose a field are saved and left as they are", func(t *testing.T) {
		trimmed := testaddon.Options{Name: "trimmed"}.Complete()
		p := repairStart(t, c, "--yes", "version-missing").exits(1, "is not migrated", "trimmed-system/old: spec.size")
		repairWhole(t, c, trimmed, trimmed.Namespace, "old", 7)
		if saved := string(labRead(t, repairBackup(t, p))); !strings.Contains(saved, `"size":7`) {
			t.Errorf("the backup lacks the object:\n%s", saved)
		}
		if d := repairDefinition(t, c, trimmed); !slices.Contains(d.Stored, "v1") {
			t.Errorf("it is said to store only %v", d.Stored)
		}
	})
	t.Run("an undo keeps what has changed since", func(t *testing.T) {
		doctorOtherCA(time.Time{})(t, c, testaddon.Options{Name: "oldca"})
		repairStart(t, c, "--yes", "--undo", repairBackup(t, p)).exits(0, "ValidatingWebhookConfiguration/oldca was only partly put back")
		doctorFinds(t, c, "ca-mismatch", "ca-mismatch", "connection-refused", "risk:matches-itself", "risk:old-stored-versions", "service-missing", "wrong-namespace")
	})
}

func repairDefinition(t testing.TB, c *lab.Cluster, addon testaddon.Options) *crd.Definition {
	t.Helper()
	live, err := doctorGet(t.Context(), c, kinds.CRD, "", addon.CRD())
	labCheck(t, err)
	definition, err := crd.Read(live)
	labCheck(t, err)
	return definition
}

func TestRepairFinishesWhatAKilledRepairOrApplyLeft(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	doctorSetUp(t, c, map[string]doctorCase{"deadlock": doctorChainCases()["deadlock"]})
	doctorFinds(t, c, "webhook-deadlock")
	killed := testaddon.Options{Name: "killed", Guard: true, GuardNamespaces: []string{"killed-too"}}.Complete()

	// The runs wait for a webhook that cannot be reached, and so are stopped in mid-work.
	lift := c.Firewall(lab.Rule{Action: lab.Refuse})
	interrupted := repairStart(t, c, "--yes")
	repairAwaitConfiguration(t, c, "deadlock-guard", webhook.Exempting)
	labCheck(t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.exits(1, "The backup is")
	repairKeeps(t, c, kinds.Validating, "deadlock-guard")

	labCheck(t, c.Client.CoreV1().Pods("deadlock-system").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	doctorFinds(t, c, "webhook-deadlock")
	repair := repairStart(t, c, "--yes")
	repairAwaitConfiguration(t, c, "deadlock-guard", webhook.Exempting)
	labCheck(t, repair.cmd.Process.Kill())
	apply := waitStart(t, c.Kubeconfig, "apply", "killed", "-f", labFile(t, "manifest.yaml", killed.Manifest()))
	repairAwaitConfiguration(t, c, "killed-guard", webhook.Unfinished)
	labCheck(t, apply.cmd.Process.Kill())
	repair.wait()
	apply.wait()
	lift()

	repairStart(t, c, "--yes").exits(0, "finish the last run of bundle killed", "No fault is left")
	repairKeeps(t, c, kinds.Validating, "deadlock-guard", "killed-guard")
	doctorFinds(t, c, "risk:matches-itself", "risk:matches-itself")

	t.Run("a killed run that would prune has to be named", func(t *testing.T) { repairLeavesWhatWasNotToBePruned(t, c) })
}

func repairAwaitConfiguration(t testing.TB, c *lab.Cluster, name string, test func(*unstructured.Unstructured) bool) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		live, err := doctorGet(ctx, c, kinds.Validating, "", name)
		if err == nil && !test(live) {
			return errors.New(name + " has no temporary change")
		}
		return err
	})
}

// repairInjectsTheCA needs a cert-manager whose injector is refused its lock.
func repairInjectsTheCA(t *testing.T, c *lab.Cluster) {
	labAwaitSecret(t, c, "cert-manager", "cert-manager-webhook-ca")
	labCheck(t, c.AwaitRollout(t.Context(), "cert-manager"))
	doctorFinds(t, c, "lock-refused")
	repairStart(t, c, "--yes").exits(0, "write the CA of Secret cert-manager/cert-manager-webhook-ca", "What is left", "--leader-election-namespace")
	waitStart(t, c.Kubeconfig, "wait", "cert-manager").exits(0)
}
