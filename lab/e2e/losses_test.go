package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

// lossesChart has a database with generated passwords. Its claim is data-db-0.
const lossesChart = `
{{- if .Values.db }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Values.secret }}}
stringData:
  user: {{ .Values.user | default (randAlphaNum 20) }}
  {{- if .Values.admin }}
  admin: {{ randAlphaNum 20 }}
  {{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  serviceName: db
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "lab.example/db:1", envFrom: [{secretRef: {name: {{ .Values.secret }}}}]}]}
{{- end }}
---
{{- if not (lookup "v1" "Secret" .Release.Namespace "once") }}
{apiVersion: v1, kind: Secret, metadata: {name: once, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, stringData: {key: {{ randAlphaNum 20 }}}}
{{- end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
`

func (s removeScene) databaseChart() helm.Chart {
	s.set(fmt.Sprintf(removeClaim, "data-db-0", ""))
	return chartWrite(s, map[string]string{"templates/all.yaml": lossesChart, "values.yaml": "{db: true, admin: true, secret: password}"})
}

func (s removeScene) chartWith(chart helm.Chart, set ...string) slipway.Bundle {
	chart.Set = set
	return slipway.Bundle{Name: s.name, Namespace: s.name, Sources: []source.Source{chart}}
}

func (s removeScene) withBackup(options slipway.ApplyOptions) slipway.ApplyOptions {
	options.Backup = filepath.Join(s.TempDir(), "backup.yaml")
	return options
}

func (s removeScene) wantInBackup(result *slipway.Result, words ...string) {
	s.Helper()
	saved, err := os.ReadFile(result.Backup)
	for _, word := range words {
		if !strings.Contains(string(saved), word) {
			s.Errorf("the backup lacks %q: %v", word, err)
		}
	}
}

func (s removeScene) wantIdle(bundle slipway.Bundle) {
	s.Helper()
	certmanagerQuietly(s.op, func() { s.op.apply(bundle, slipway.ApplyOptions{}) })
	if diff, err := s.op.Diff(s.Context(), bundle, slipway.ApplyOptions{}); err != nil || len(diff.Objects) > 0 {
		s.Errorf("the diff is %+v, %v", diff, err)
	}
}

func TestAGeneratedPasswordStaysAsLongAsItsVolume(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	chart := s.databaseChart()
	s.op.apply(s.chartWith(chart), slipway.ApplyOptions{})
	s.wantRefused(s.chartWith(chart, "user=staging"), slipway.ApplyOptions{}, "replaces-values", "user", "data-db-0")
	s.wantCause(s.op.apply(s.chartWith(chart, "admin=false"), slipway.ApplyOptions{}).Warnings, "holds-data", "keeps admin", "DeleteData")
	s.wantIdle(s.chartWith(chart, "admin=false"))
	s.wantInBackup(s.op.apply(s.chartWith(chart, "admin=false"), s.withBackup(slipway.ApplyOptions{DeleteData: true})), "admin:")
	if data := s.get("Secret NAME/password").Object["data"].(map[string]any); len(data) != 1 {
		t.Errorf("the Secret has %d keys, want 1", len(data))
	}

	without := s.chartWith(chart, "db=false")
	for range 2 {
		s.wantKept(s.op.apply(without, slipway.ApplyOptions{}), "Secret NAME/password", "holds-data", "data-db-0", "DeleteData")
	}
	s.wantIdle(without)
	if status, err := s.op.Status(t.Context(), s.name); err != nil || !status.Healthy || status.Objects[len(status.Objects)-1].State != slipway.StateKept {
		t.Errorf("the status is %+v, %v", status, err)
	}
	s.op.apply(s.chartWith(chart), slipway.ApplyOptions{})
	s.wantKept(s.delete(), "Secret NAME/password", "holds-data", "data-db-0")
	s.wantGone("Secret NAME/once")
}

func TestACustomResourceWithAVolumeGoesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const store = "{apiVersion: NAME.test/v1, kind: Store, metadata: {namespace: NAME, name: db}, spec: {login: login}}"
	s.apply(removeConfigMap("stays"), removeCRD("Store"), store, "{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: login}}")
	owner := s.ownedBy("Store.NAME.test NAME/db")
	s.set(fmt.Sprintf(removeClaim, "data", owner), "{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: key, "+owner+"}, stringData: {key: only}}")

	result := s.apply(removeConfigMap("stays"))
	s.wantKept(result, "Secret NAME/login", "holds-data", "Store NAME/db")
	s.wantKept(result, "CustomResourceDefinition/stores.NAME.test", "holds-data", "Store NAME/db")
	s.wantPresent("Store.NAME.test NAME/db", "Secret NAME/key")
	s.wantIdle(s.bundle(removeConfigMap("stays")))

	// What the bundle no longer declares, another may adopt without a flag.
	s.op.apply(bundleOf(s.name+"-b", s.yaml("{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: login}}")), slipway.ApplyOptions{})
	result = s.op.apply(s.bundle(removeConfigMap("stays")), s.withBackup(slipway.ApplyOptions{DeleteData: true}))
	s.wantInBackup(result, "kind: Store", "name: key")
	s.wantGone("CustomResourceDefinition/stores.NAME.test")
	s.wantKept(result, "Secret NAME/login", "not-owned")
}

func TestWhatWasAdoptedOutlivesTheBundle(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: theirs}, stringData: {token: %s}}"
	s.set(fmt.Sprintf(secret, "theirs"), removeConfigMap("theirs"))
	s.apply(removeConfigMap("mine"))
	s.wantRefused(s.bundle(removeConfigMap("mine"), fmt.Sprintf(secret, "mine")), slipway.ApplyOptions{}, "replaces-values", "token", "TakeOwnership")

	all := []string{removeConfigMap("mine"), removeConfigMap("new"), removeConfigMap("theirs"), fmt.Sprintf(secret, "theirs")}
	s.apply(all...)
	result, err := s.op.Rollback(t.Context(), s.name, 0, slipway.ApplyOptions{})
	labCheck(t, err)
	s.wantKept(result, "ConfigMap NAME/theirs", "existed-before")
	s.wantKept(result, "Secret NAME/theirs", "existed-before")
	s.wantGone("ConfigMap NAME/new")

	s.apply(all...)
	s.wantKept(s.apply(all[0]), "Secret NAME/theirs", "holds-data", "existed before", "DeleteData")
	s.wantKept(s.delete(), "Secret NAME/theirs", "holds-data")
	s.wantRefused(s.bundle(fmt.Sprintf(secret, "mine")), slipway.ApplyOptions{}, "replaces-values", "token")
	s.wantInBackup(s.op.apply(s.bundle(fmt.Sprintf(secret, "mine")), s.withBackup(slipway.ApplyOptions{TakeOwnership: true})), base64.StdEncoding.EncodeToString([]byte("theirs")))
}

func TestWhatAPodStillNamesGoesInALaterRun(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const pod = `spec: {volumes: [{name: v, configMap: {name: %s}}], containers: [{name: main, image: "lab.example/web:1"}]`
	release := func(settings string) []string {
		return []string{removeConfigMap(settings), `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: NAME, name: web},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, ` + fmt.Sprintf(pod, settings) + "}}}}"}
	}
	s.apply(release("one")...)
	s.apply(release("two")...)
	s.wantGone("ConfigMap NAME/one")

	s.set("{apiVersion: batch/v1, kind: Job, metadata: {namespace: NAME, name: queued}, spec: {suspend: true, template: {" + fmt.Sprintf(pod, "two") + ", restartPolicy: Never}}}}")
	s.wantKept(s.apply(release("three")...), "ConfigMap NAME/two", "in-use", "Job NAME/queued")
	s.destroy("Job NAME/queued")
	s.apply(release("three")...)
	s.wantGone("ConfigMap NAME/two")
}

func TestAServiceIsNotDeletedForASuccessorThatIsRefused(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const service = "{apiVersion: v1, kind: Service, metadata: {namespace: NAME, name: %s}, spec: {ports: [{port: 53}], %s}}"
	s.set(fmt.Sprintf(service, "other", ""))
	s.apply(fmt.Sprintf(service, "door", ""))
	before := s.get("Service NAME/door")
	address := func(name string) any {
		return s.get("Service NAME/" + name).Object["spec"].(map[string]any)["clusterIP"]
	}
	own, headless := address("door"), s.bundle(fmt.Sprintf(service, "door", "clusterIP: None"))

	s.wantRefused(s.bundle(fmt.Sprintf(service, "door", fmt.Sprint("clusterIP: ", address("other")))), slipway.ApplyOptions{}, "successor-refused", "Service NAME/other")
	if _, err := s.op.try(s.bundle(fmt.Sprintf(service, "door", "clusterIP: 203.0.113.9")), slipway.ApplyOptions{}); err == nil || s.get("Service NAME/door").GetUID() != before.GetUID() {
		t.Errorf("an address outside the range ended with %v, or cost the Service", err)
	}

	// The trial has another name, so only the real successor meets this policy.
	s.set(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NAME}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]},
  validations: [{expression: "object.metadata.namespace != 'NAME' || object.metadata.name.endsWith('rehearsal') || object.spec.clusterIP != 'None'"}]}}`,
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NAME}, spec: {policyName: NAME, validationActions: [Deny]}}")
	labEventually(t, func(ctx context.Context) error {
		if _, err := s.client.DryRun(ctx, kube.At(kinds.Service, s.name, "any"), upgradeObjects(t, s.text(fmt.Sprintf(service, "any", "clusterIP: None")))[0]); err == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})
	result, _ := s.op.try(headless, slipway.ApplyOptions{})
	if cause := outcomeOf(t, result, s.text("Service NAME/door")).Cause; cause == nil || !strings.Contains(cause.Message, "has been put back") || address("door") != own {
		t.Errorf("the Service has the address %v, and the cause is %v", address("door"), cause)
	}
	if outcome := outcomeOf(t, s.apply(fmt.Sprintf(service, "door", "")), s.text("Service NAME/door")); outcome.Change != slipway.ChangeUpdate {
		t.Errorf("what was put back is not the bundle's own: %s", outcome.Change)
	}
}

func TestALoadBalancerIsRecreatedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	const service = "{apiVersion: v1, kind: Service, metadata: {namespace: NAME, name: door}, spec: {type: LoadBalancer, ports: [{port: 443}], %s}}"
	s.apply(fmt.Sprintf(service, ""))
	// Its successor fits a quota that it fills itself.
	s.set(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: NAME, name: one}, spec: {hard: {services.loadbalancers: "1"}}}`)
	labEventually(t, func(context.Context) error {
		if !strings.Contains(fmt.Sprint(s.get("ResourceQuota NAME/one").Object["status"]), "used:map[services.loadbalancers:1]") {
			return errors.New("the quota has not counted it")
		}
		return nil
	})
	changed := s.bundle(fmt.Sprintf(service, "loadBalancerClass: example.test/other"))
	s.wantRefused(changed, slipway.ApplyOptions{}, "immutable-field", "external address", "AllowRecreate")
	s.wantInBackup(s.op.apply(changed, s.withBackup(slipway.ApplyOptions{AllowRecreate: true})), "name: door")
}

func TestAFailedTakeoverLeavesBothWaysBack(t *testing.T) {
	t.Parallel()
	s, helm := newRemoveScene(t), helmBinary(t)
	chart := chartWrite(t, map[string]string{"values.yaml": "{value: helms, port: 80}", "templates/all.yaml": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: {{ .Values.value }}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: {{ .Values.port }}}]}}`})
	s.run(s.command(helm, "install", s.name, chart.Ref, "--namespace", s.name))
	inHelm := func() bool {
		manifest, err := s.command(helm, "get", "manifest", s.name, "--namespace", s.name).Output()
		labCheck(t, err)
		return strings.Contains(string(manifest), "ConfigMap")
	}
	if _, err := s.op.try(s.chartWith(chart, "value=new", "port=99999"), slipway.ApplyOptions{TakeOwnership: true}); err == nil || !inHelm() {
		t.Fatalf("got %v, or Helm's record was changed before the takeover converged", err)
	}
	result, err := s.op.Rollback(t.Context(), s.name, 0, slipway.ApplyOptions{})
	if err != nil || !strings.Contains(fmt.Sprint(s.get("ConfigMap NAME/settings").Object["data"]), "helms") || inHelm() {
		t.Fatalf("got %v, and Helm still has the objects: %t\n%s", err, inHelm(), troubleIn(result))
	}
	s.run(s.command(helm, "uninstall", s.name, "--namespace", s.name))
	s.wantPresent("ConfigMap NAME/settings", "Service NAME/web")
	s.wantIdle(s.chartWith(chart))
}
