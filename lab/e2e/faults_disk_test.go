package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
)

// onFullDisk runs a command that must fail for its backup. A limit on a file's
// size stands in for the disk: the backup can be created, and a later write fails.
func onFullDisk(t *testing.T, op *operator, backup string, args ...string) {
	t.Helper()
	limited := []string{"-c", `ulimit -f 2; exec "$@"`, "sh", slipwayBinary(t), "--kubeconfig", op.user.Kubeconfig}
	cmd := exec.CommandContext(t.Context(), "sh", slices.Concat(limited, args, []string{"--yes", "--backup", backup})...)
	output, _ := cmd.CombinedOutput() // the exit code tells
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "cannot write the backup "+backup) || !strings.Contains(string(output), "pass --backup") {
		t.Errorf("%s, with\n%s", cmd.ProcessState, output)
	}
}

func TestADiskThatFillsDuringABackupLeavesEverythingInPlace(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	bundle := []string{removeCRD("Knot"), removeConfigMap("settings"), "{apiVersion: v1, kind: Namespace, metadata: {name: NAME-own}}"}
	s.apply(bundle...)
	s.set(removeCustom("Knot", "mine"), "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NAME-own, name: large}, data: {a: "+strings.Repeat("x", 100<<10)+"}}")
	op, backup := newOperator(t, s.lab), filepath.Join(t.TempDir(), "backup.yaml")
	onFullDisk(t, op, backup, "delete", s.name, "--delete-data")
	s.wantNoDeletion(op)
	s.wantPresent("Knot.NAME.test NAME/mine", "ConfigMap NAME-own/large", "ConfigMap NAME/settings")
	s.op.remove(s.name, slipway.DeleteOptions{DeleteData: true, Backup: backup})
	s.wantGone("Namespace/NAME-own", "ConfigMap NAME/settings")
}
