package e2e

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
)

// limitPolicy denies a ConfigMap whose size is above the max of its parameters, which are of the given kind.
const limitPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NAME}
spec:
  paramKind: {PARAMETERS}
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  validations: [{expression: "!has(object.data.size) || int(object.data.size) <= int(params.data.max)", message: too large}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NAME}
spec: {policyName: NAME, validationActions: [Deny], paramRef: {namespace: NAME, selector: {matchLabels: {limits: "yes"}}, parameterNotFoundAction: Deny}}
---
{PARAMETERS, metadata: {name: limits, labels: {limits: "yes"}}, data: {max: "5"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: small}, data: {size: "1"}}
---
`

func TestAnAdmissionPolicyChecksTheObjectsOfItsOwnRun(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	manifest := strings.ReplaceAll(limitPolicy, "PARAMETERS", "apiVersion: v1, kind: ConfigMap")
	result, err := p.try(p.bundle(p.text(manifest+`{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {size: "9"}}`)), slipway.ApplyOptions{})
	gaveUp(t, err)
	if cause := p.fails(result, "ConfigMap NAME/large", slipway.StateFailed, "denied"); !strings.Contains(cause.Message, "too large") {
		t.Errorf("the cause is %s", cause)
	}
	p.expect(mapKind, "small", "data size", "1")
}

// The API server looks for new kinds of parameters every 30 s, and denies all that the policy matches until then.
func TestAnAdmissionPolicyMayBringTheCRDOfItsParameters(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	p := newPlot(t, shared(t))
	p.apply(p.bundle(p.text(statusCRD("Limit")+strings.ReplaceAll(limitPolicy, "PARAMETERS", "apiVersion: NAME.test/v1, kind: Limit"))), slipway.ApplyOptions{})
	p.expect(mapKind, "small", "data size", "1")
}
