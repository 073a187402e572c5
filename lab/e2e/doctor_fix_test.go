package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// A fixCase brings about a finding whose fix suggests a command. Its objects have the case's name in theirs.
type fixCase struct {
	id    string
	setUp func(*testing.T, *lab.Cluster, testaddon.Options)
	// looks is true where the command only shows the cause, and so only has to succeed.
	looks bool
	// then, if set, checks the cluster after the command.
	then func(*testing.T, *lab.Cluster, testaddon.Options)
}

// fixOldVersion stores the Widget "old" in v1, leaves its managedFields in v1alpha1, and then patches that version.
func fixOldVersion(patch string) func(*testing.T, *lab.Cluster, testaddon.Options) {
	return func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
		repairMoveAlike(t, c, a)
		waitStart(t, c.Kubeconfig, "migrate", a.CRD()).exits(0)
		doctorPatch(t, c, kinds.CRD, "", a.CRD(), patch)
	}
}

// fixAppliesAgain checks that the Widget "old" is whole, and takes a server-side apply.
func fixAppliesAgain(t *testing.T, c *lab.Cluster, a testaddon.Options) {
	repairWhole(t, c, a, "default", "old", 7)
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(a.Widget("v1", "default", "old", 8))))
}

func fixQuickCases() map[string]fixCase {
	return map[string]fixCase{
		"stored":     {id: "old-stored-versions", setUp: repairMoveAlike, then: fixAppliesAgain},
		"dropped":    {id: "stale-managed-fields", setUp: fixOldVersion(`[{"op": "remove", "path": "/spec/versions/1"}]`), then: fixAppliesAgain},
		"deprecated": {id: "stale-managed-fields", setUp: fixOldVersion(`[{"op": "add", "path": "/spec/versions/1/deprecated", "value": true}]`), then: fixAppliesAgain},
		"owned": {id: "crd-owned", setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			labCheck(t, c.Apply(t.Context(), repairAlike(a, "v1")))
			owner, err := doctorGet(t.Context(), c, kinds.Namespace, "", "default")
			labCheck(t, err)
			doctorPatch(t, c, kinds.CRD, "", a.CRD(), fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": %q}]}}`, owner.GetUID()))
		}},
		"single": {id: "webhook-single-pod", setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) { repairInstall(t, c, a) }},
		"budget": {id: "drain-blocked", setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			repairInstall(t, c, a)
			labCheck(t, c.Apply(t.Context(), []byte(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget, namespace: `+a.Namespace+`}, spec: {selector: {}, minAvailable: 1}}`)))
		}},
	}
}

// A repair examines and changes the whole cluster, so this needs one of its own.
func TestTheCommandInAFixClearsItsFinding(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kubectl"); err != nil {
		t.Skip("needs kubectl on the PATH")
	}
	t.Run("quick", func(t *testing.T) { fixAll(t, fixQuickCases()) })
	t.Run("slow", func(t *testing.T) {
		onlyInSweep(t)
		fixAll(t, fixSlowCases())
	})
}

// fixAll sets up all cases in one cluster, and runs the command in each one's fix.
func fixAll(t *testing.T, cases map[string]fixCase) {
	c := fresh(t, lab.Options{})
	var wg sync.WaitGroup
	for name, test := range cases {
		wg.Go(func() {
			t.Run("breaking "+name, func(t *testing.T) { test.setUp(t, c, testaddon.Options{Name: name}.Complete()) })
		})
	}
	wg.Wait()
	findings := fixAwait(t, c, cases, func(_ fixCase, found bool) bool { return found })
	text := waitStart(t, c.Kubeconfig, "doctor")
	text.wait()
	t.Log(text.text())
	for name, f := range findings {
		command := f.Command
		labCheck(t, text.lacks([]string{"  " + command + "\n"}))
		// One repair must not do the work of another.
		command = strings.Replace(command, "slipway repair", "slipway repair --yes --only", 1)
		shell := exec.CommandContext(t.Context(), "sh", "-c", command)
		shell.Env = append(shell.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+t.TempDir(), "PATH="+filepath.Dir(slipwayBinary(t))+":"+os.Getenv("PATH"))
		output, err := shell.CombinedOutput() // status exits 1 for the unhealthy bundle that it shows
		if t.Logf("%s\n$ %s\n%s", f.Message, command, output); err != nil && (!cases[name].looks || !strings.HasPrefix(command, "slipway status")) || command == "" {
			t.Fatalf("%s: the fix %q fails: %v", name, f.Fix, err)
		}
	}
	fixAwait(t, c, cases, func(test fixCase, found bool) bool { return test.looks || !found })
	for name, test := range cases {
		if test.then != nil {
			test.then(t, c, testaddon.Options{Name: name}.Complete())
		}
	}
}

// fixAwait runs doctor until each case is as wanted, and returns the cases' findings.
func fixAwait(t *testing.T, c *lab.Cluster, cases map[string]fixCase, wanted func(test fixCase, found bool) bool) (findings map[string]event.Finding) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		output, _ := exec.CommandContext(ctx, slipwayBinary(t), "doctor", "-o", "json", "--kubeconfig", c.Kubeconfig).Output() // it exits 1 for a fault
		var report event.Report
		if err := json.Unmarshal(output, &report); err != nil || len(report.Unchecked) > 0 {
			return fmt.Errorf("there is no full report in:\n%s", output)
		}
		findings = map[string]event.Finding{}
		for name, test := range cases {
			at := slices.IndexFunc(report.Findings, func(f event.Finding) bool {
				return f.ID == test.id && strings.Contains(strings.TrimPrefix(f.Selector, f.ID), name)
			})
			if !wanted(test, at >= 0) {
				return fmt.Errorf("%s: %s is found: %t, in %+v", name, test.id, at >= 0, report.Findings)
			} else if at >= 0 {
				findings[name] = report.Findings[at]
			}
		}
		return nil
	})
	return findings
}
