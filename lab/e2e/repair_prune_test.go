package e2e

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
)

// repairLeavesWhatWasNotToBePruned kills a run with --no-prune while it waits for a pod.
func repairLeavesWhatWasNotToBePruned(t *testing.T, c *lab.Cluster) {
	const stays = "{apiVersion: v1, kind: ConfigMap, metadata: {name: stays}}\n---\n"
	before := stays + "{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}"
	after := stays + "{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {nodeSelector: {absent: node}, containers: [{name: main, image: any}]}}"
	apply := []string{"apply", "unpruned", "-n", "unpruned", "--no-prune", "-f"}
	waitStart(t, c.Kubeconfig, append(apply, labFile(t, "app.yaml", []byte(before)))...).exits(0)
	p := waitStart(t, c.Kubeconfig, append(apply, labFile(t, "app.yaml", []byte(after)))...).says("slow")
	labCheck(t, p.cmd.Process.Kill())
	p.wait()

	repairStart(t, c, "--yes").exits(0, "may have had pruning turned off", "slipway repair run-unfinished:unpruned")
	_, err := doctorGet(t.Context(), c, kinds.ConfigMap, "unpruned", "dropped")
	labCheck(t, err)
}
