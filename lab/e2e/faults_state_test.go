package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/lab"
)

// wantNoDeletion holds that a user deleted nothing but a lock.
func (s removeScene) wantNoDeletion(op *operator) {
	s.Helper()
	for _, r := range op.requests() {
		if strings.HasPrefix(r.Verb, "delete") && r.Resource != "leases" {
			s.Errorf("it sent %s", r)
		}
	}
}

func TestASecondRunNamesTheFirstAndDeletesNothing(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	s.apply(removeConfigMap("a"), removeConfigMap("b"))
	endless := `{apiVersion: batch/v1, kind: Job, metadata: {namespace: NAME, name: endless},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: ` + lab.HangingImage + `}]}}}}`
	first := waitStart(t, s.op.user.Kubeconfig, "apply", s.name, "-f", labFile(t, "manifest.yaml", s.yaml(removeConfigMap("a"), removeConfigMap("b"), endless)))
	labEventually(t, func(ctx context.Context) error {
		_, err := s.lab.Client.BatchV1().Jobs(s.name).Get(ctx, "endless", metav1.GetOptions{})
		return err
	})
	other, smaller := newOperator(t, s.lab), labFile(t, "manifest.yaml", s.yaml(removeConfigMap("a")))
	var others []*waitProcess
	for _, args := range [][]string{{"apply", s.name, "-f", smaller}, {"delete", s.name, "--yes"}, {"rollback", s.name}} {
		others = append(others, waitStart(t, other.user.Kubeconfig, append(args, "--timeout", "8s")...))
	}
	for _, p := range others {
		p.exits(1, "is locked by another run", fmt.Sprint("process ", first.cmd.Process.Pid))
	}
	s.wantNoDeletion(other)
	s.wantPresent("ConfigMap NAME/a", "ConfigMap NAME/b")
}

func TestAnInventoryThatCannotBeTrustedStopsEveryRun(t *testing.T) {
	t.Parallel()
	const head = "Secret slipway-system/slipway.NAME"
	set := func(key, value string) func(removeScene) {
		return func(s removeScene) {
			s.patch(head, cluster.Patch{"stringData": map[string]any{key: s.text(value)}})
		}
	}
	for name, test := range map[string]struct {
		damage func(removeScene)
		says   []string
	}{
		"overwritten":       {set("index", "something else"), []string{"is damaged", "kubectl delete secret"}},
		"without a part":    {set("more", "slipway.NAME.gone-0"), []string{"is damaged", "is missing"}},
		"of a newer format": {set("format", fmt.Sprint(inventory.Format+1)), []string{"newer release", "upgrade Slipway"}},
		"cut short": {func(s removeScene) {
			index, err := base64.StdEncoding.DecodeString(s.get(head).Object["data"].(map[string]any)["index"].(string))
			labCheck(s, err)
			s.patch(head, cluster.Patch{"data": map[string]any{"index": index[:len(index)/2]}})
		}, []string{"is damaged", "truncated"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRemoveScene(t)
			s.apply(removeConfigMap("a"))
			s.apply(removeConfigMap("a"), removeConfigMap("b"))
			test.damage(s)
			op := newOperator(t, s.lab)
			for _, args := range [][]string{{"apply", s.name, "-f", labFile(t, "manifest.yaml", s.yaml(removeConfigMap("a")))}, {"delete", s.name, "--yes"}, {"rollback", s.name}} {
				waitStart(t, op.user.Kubeconfig, args...).exits(1, test.says...)
			}
			doctorWroteNothing(t, s.lab, op.user)
			s.wantPresent("ConfigMap NAME/a", "ConfigMap NAME/b", head)
		})
	}
}
