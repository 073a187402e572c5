package e2e

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
)

// repairOrphan is a registration whose Service, and all that was behind it, is gone.
const repairOrphan = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NAME}, webhooks: [{
  name: gone.NAME.test, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, clientConfig: {service: {namespace: NAME, name: gone}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}]}`

func TestRepairAsksAgainIfAnObjectWasReplacedWhileItAsked(t *testing.T) {
	t.Parallel()
	// A repair examines the whole cluster, which takes long where other tests have broken things.
	s := removeSceneOn(t, fresh(t, lab.Options{NoNode: true}))
	s.set("{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}", repairOrphan)
	doctorFinds(t, s.lab, "backend-gone")

	asked, declined := 0, errors.New("declined")
	options := slipway.RepairOptions{Findings: []string{"backend-gone"}, Backup: filepath.Join(t.TempDir(), "backup")}
	options.Approve = func(*slipway.RepairPlan) error {
		if asked++; asked > 1 {
			return declined
		}
		s.destroy("ValidatingWebhookConfiguration/NAME")
		s.set(repairOrphan)
		return nil
	}
	if _, err := s.op.Repair(t.Context(), options); !errors.Is(err, declined) || asked != 2 {
		t.Errorf("got %v after %d questions, want the second declined", err, asked)
	}
	repairKeeps(t, s.lab, kinds.Validating, s.name)
	doctorWroteNothing(t, s.lab, s.op.user)
}
