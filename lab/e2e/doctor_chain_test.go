package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// A doctorCase is a copy of the test add-on with one thing wrong.
type doctorCase struct {
	addon testaddon.Options
	// subject is that of its certificate, and edits are pairs of old and new text in its manifest.
	subject pki.Subject
	edits   []string
	// harm, if set, is done once the add-on works.
	harm func(*testing.T, *lab.Cluster, testaddon.Options)
	want []string
	says []string
}

func doctorFirewall(action lab.Action) func(*testing.T, *lab.Cluster, testaddon.Options) {
	return func(_ *testing.T, c *lab.Cluster, a testaddon.Options) {
		c.Firewall(lab.Rule{Namespace: a.Namespace, Action: action})
	}
}

func doctorOtherCA(notAfter time.Time) func(*testing.T, *lab.Cluster, testaddon.Options) {
	return func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
		ca, err := pki.NewCA(pki.Subject{Name: "other", NotAfter: notAfter})
		labCheck(t, err)
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": %q}]`, base64.StdEncoding.EncodeToString(ca.Cert))
		doctorPatch(t, c, kinds.Mutating, "", a.Name, patch)
		doctorPatch(t, c, kinds.Validating, "", a.Name, patch)
	}
}

func doctorChainCases() map[string]doctorCase {
	yesterday, nextWeek := time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, 0, 7)
	return map[string]doctorCase{
		"healthy":  {addon: testaddon.Options{Release: 2, APIService: true, FailOpen: true}},
		"firewall": {addon: testaddon.Options{Release: 2, APIService: true}, harm: doctorFirewall(lab.Drop), want: []string{"unreachable"}, says: []string{"TCP port 9443"}},
		"failopen": {addon: testaddon.Options{FailOpen: true}, edits: []string{"failurePolicy: Fail", "failurePolicy: Ignore"}, harm: doctorFirewall(lab.Drop), want: []string{"unreachable"}, says: []string{"fails open"}},
		"rejected": {harm: doctorFirewall(lab.Refuse), want: []string{"connection-refused"}, says: []string{"9443"}},
		"fargate":  {harm: doctorFirewall(lab.AnswerAsKubelet), want: []string{"kubelet-answers"}, says: []string{"9443", "10260"}},
		"wrongca":  {harm: doctorOtherCA(time.Time{}), want: []string{"ca-mismatch"}},
		"oldca":    {harm: doctorOtherCA(yesterday), want: []string{"ca-expired"}},
		"expired":  {subject: pki.Subject{NotAfter: yesterday}, want: []string{"certificate-expired"}},
		"expiring": {subject: pki.Subject{NotAfter: nextWeek}, want: []string{"risk:certificate-expiring"}},
		"misnamed": {subject: pki.Subject{Hosts: []string{"misnamed.elsewhere.svc"}}, want: []string{"certificate-name"}, says: []string{"misnamed.misnamed-system.svc"}},
		"notfound": {edits: []string{"/mutate-v1", "/mutate-v9"}, want: []string{"path-not-found"}, says: []string{"/mutate-v9"}},
		"noport":   {edits: []string{"port: 443", "port: 8443"}, want: []string{"port-missing"}, says: []string{"no port 443"}},
		"scaled":   {edits: []string{"replicas: 1", "replicas: 0"}, want: []string{"scaled-to-zero"}},
		"noimage":  {addon: testaddon.Options{Image: lab.UnpullableImage}, want: []string{"image-pull"}, says: []string{lab.UnpullableImage}},
		"crashes":  {addon: testaddon.Options{Image: lab.CrashingImage}, want: []string{"crash-loop"}, says: []string{"exit code 1", "--service=crashes"}},
		"nosecret": {edits: []string{"secretName: nosecret-tls", "secretName: absent"}, want: []string{"missing-secret"}, says: []string{"Secret nosecret-system/absent"}},
		"selector": {want: []string{"no-endpoints"}, says: []string{"app=other"}, harm: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			doctorPatch(t, c, kinds.Service, a.Namespace, a.Name, `{"spec": {"selector": {"app": "other"}}}`)
		}},
		"noservice": {want: []string{"service-missing"}, harm: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			doctorDelete(t, c, kinds.Service, a.Namespace, a.Name)
		}},
		"moved": {addon: testaddon.Options{Release: 2}, want: []string{"wrong-namespace"}, says: []string{"in namespace moved-system"}, harm: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			doctorPatch(t, c, kinds.CRD, "", a.CRD(), `{"spec": {"conversion": {"webhook": {"clientConfig": {"service": {"namespace": "moved-before"}}}}}}`)
		}},
		"guarded":  {addon: testaddon.Options{Guard: true, GuardNamespaces: []string{"guarded-too"}}, harm: func(*testing.T, *lab.Cluster, testaddon.Options) {}, want: []string{"risk:matches-itself"}},
		"deadlock": {addon: testaddon.Options{Guard: true, GuardNamespaces: []string{"deadlock-too"}}, want: []string{"webhook-deadlock"}, says: []string{"guard.deadlock.example.test"}, harm: doctorLosePods},
		"trimmed":  {addon: testaddon.Options{NoFinalizer: true}, want: []string{"version-missing"}, says: []string{"version v1"}, harm: doctorTrimStoredVersions},
	}
}

func doctorLosePods(t *testing.T, c *lab.Cluster, a testaddon.Options) {
	labFailsWith(t, "is not allowed", labForbidden(c, a, a.Namespace))
	lift := c.Firewall(lab.Rule{Namespace: a.Namespace, Action: lab.Refuse})
	defer lift()
	labCheck(t, c.Client.CoreV1().Pods(a.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	labAwaitNoPods(t, c, a.Namespace)
}

func doctorTrimStoredVersions(t *testing.T, c *lab.Cluster, a testaddon.Options) {
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(a.Widget("v1", a.Namespace, "old", 7))))
	doctorApply(t, c, a.At(2))
	doctorPatch(t, c, kinds.CRD, "", a.CRD(), `{"status": {"storedVersions": ["v2"]}}`, "status")
	doctorApply(t, c, a.At(3))
}

// doctorSetUp installs and breaks every case at once.
func doctorSetUp(t *testing.T, c *lab.Cluster, cases map[string]doctorCase) {
	var wg sync.WaitGroup
	for name, test := range cases {
		wg.Go(func() {
			t.Run("breaking "+name, func(t *testing.T) {
				test.addon.Name = name
				addon := test.addon.Complete()
				addon.Keys = doctorKeys(t, addon, test.subject)
				if addon.Guard {
					// Its pod has to be there before the webhook that matches it.
					unguarded := addon
					unguarded.Guard = false
					labInstall(t, c, unguarded)
				}
				doctorApply(t, c, addon, test.edits...)
				if test.harm != nil {
					labCheck(t, c.AwaitRollout(t.Context(), addon.Namespace))
					test.harm(t, c, addon)
				}
			})
		})
	}
	wg.Wait()
	if t.Failed() {
		t.FailNow()
	}
}

// doctorByCase sorts findings by the add-on that their object belongs to.
func doctorByCase(findings []*diagnose.Finding) map[string][]*diagnose.Finding {
	byCase := map[string][]*diagnose.Finding{}
	for _, f := range findings {
		words := strings.FieldsFunc(strings.TrimPrefix(f.Object.Name, "widgets."), func(r rune) bool { return r == '.' || r == '-' })
		byCase[words[0]] = append(byCase[words[0]], f)
	}
	return byCase
}

func TestDoctorTellsEveryBrokenLinkFromTheOthers(t *testing.T) {
	t.Parallel()
	c, cases := fresh(t, lab.Options{}), doctorChainCases()
	doctorSetUp(t, c, cases)
	diagnosis := doctorUntil(t, c, func(d *examine.Diagnosis) (err error) {
		byCase, expected := doctorByCase(d.Findings), 0
		for name, test := range cases {
			if expected += len(test.want); !slices.Equal(doctorNames(byCase[name]), test.want) {
				err = errors.Join(err, fmt.Errorf("%s: found %v, want %v", name, doctorNames(byCase[name]), test.want))
			}
		}
		if err == nil && (len(d.Findings) != expected || len(d.Report.Unchecked) > 0) {
			return errors.New("there are other findings, or gaps")
		}
		return err
	})
	byCase := doctorByCase(diagnosis.Findings)
	for name, test := range cases {
		for _, f := range byCase[name] {
			doctorSays(t, f, test.says...)
		}
	}

	t.Run("a cause is reported once, with all that it blocks", func(t *testing.T) {
		if f := byCase["firewall"][0]; len(f.Endpoints) != 4 {
			t.Errorf("it takes down %v, want two webhooks, the conversion and the APIService", f.Endpoints)
		}
	})
	t.Run("a fail-open webhook is proven by its mutation", func(t *testing.T) {
		healthy := 0
		for _, chain := range diagnosis.Report.Wiring {
			if !strings.Contains(chain.Name, "healthy") {
				continue
			}
			if healthy++; chain.Health != event.Answers {
				t.Errorf("%s %s is %s: %s", chain.Role, chain.Name, chain.Health, chain.Message)
			}
		}
		if healthy == 0 {
			t.Error("the healthy add-on has no chain")
		}
	})
	t.Run("findings carry their fixes", func(t *testing.T) {
		inject := doctorFixes[diagnose.InjectCA](byCase["wrongca"][0])
		if len(inject) != 2 || inject[0].Source.Name != "wrongca-tls" || !bytes.HasPrefix(inject[0].CA, []byte("-----BEGIN CERTIFICATE")) {
			t.Errorf("the wrong CA is fixed by %v", inject)
		}
		if f := byCase["deadlock"][0]; len(doctorFixes[diagnose.Exempt](f)) != 1 || f.Webhook != "guard.deadlock.example.test" {
			t.Errorf("the deadlock of %q is fixed by %v", f.Webhook, f.AutoFixes)
		}
		for _, f := range diagnosis.Findings {
			if len(doctorFixes[diagnose.Unregister](f)) > 0 {
				t.Errorf("%s would remove a registration whose backend is not gone", f.Message)
			}
		}
	})
	t.Run("its roles find all that reading shows", func(t *testing.T) { doctorWithItsRoles(t, c, cases) })
	t.Run("a waiting run is told the same causes", func(t *testing.T) { doctorTellsARun(t, c, cases) })
}

// doctorTellsARun starts from the error that a write gets.
func doctorTellsARun(t *testing.T, c *lab.Cluster, cases map[string]doctorCase) {
	client := doctorClient(t, c.Config)
	for _, name := range []string{"rejected", "fargate", "wrongca", "oldca", "expired", "misnamed", "notfound", "noport", "scaled", "noimage", "crashes", "nosecret", "selector", "noservice", "deadlock"} {
		labEventually(t, func(ctx context.Context) error {
			err := labProbe(c, testaddon.Options{Name: name}, 1)(ctx)
			if f := examine.Failure(ctx, client, kube.Classify(err)); !f.Is(diagnose.ID(cases[name].want[0])) {
				return fmt.Errorf("%s: %q leads to %+v", name, fmt.Sprint(err), f)
			}
			return nil
		})
	}
}
