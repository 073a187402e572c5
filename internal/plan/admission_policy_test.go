package plan

import (
	"fmt"
	"testing"
)

// admissionPolicyDocs are a policy named rule on a resource of the core group, and its binding. Each takes further fields of its spec.
func admissionPolicyDocs(kind, resource, policy, binding string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sAdmissionPolicy, metadata: {name: rule},
		spec: {matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [%s]}]}, %s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]sAdmissionPolicyBinding, metadata: {name: rule}, spec: {policyName: rule, %[4]s}}`, kind, resource, policy, binding)
}

func TestObjectsWaitForTheAdmissionPoliciesThatMatchThem(t *testing.T) {
	const (
		policy, binding = "ValidatingAdmissionPolicy/rule", "ValidatingAdmissionPolicyBinding/rule"
		fromMaps        = "paramKind: {apiVersion: v1, kind: ConfigMap}"
	)
	plain, marked := configMapDoc("plain", ""), configMapDoc("marked", "labels: {a: b}")
	for name, test := range map[string]struct{ documents, order []string }{
		"by its rules": {
			[]string{admissionPolicyDocs("Validating", "configmaps", "", ""), plain, serviceDoc("web")},
			[]string{"apply ConfigMap ns/plain > wait " + policy, "apply ConfigMap ns/plain > wait " + binding, "apply Service ns/web | apply " + policy},
		},
		"through its pods": {
			[]string{admissionPolicyDocs("Mutating", "pods", "", ""), deploymentDoc("web", "")},
			[]string{"apply Deployment ns/web > wait MutatingAdmissionPolicyBinding/rule"},
		},
		"as far as the binding selects": {
			[]string{admissionPolicyDocs("Validating", "configmaps", "", "matchResources: {objectSelector: {matchLabels: {a: b}}}"), plain, marked},
			[]string{"apply ConfigMap ns/marked > wait " + binding, "apply ConfigMap ns/plain | apply " + policy},
		},
		"but not its own parameters": {
			[]string{admissionPolicyDocs("Validating", "configmaps", fromMaps, "paramRef: {selector: {matchLabels: {a: b}}}"), plain, marked},
			[]string{"apply " + binding + " > apply ConfigMap ns/marked", "apply ConfigMap ns/plain > wait " + binding},
		},
		"nor what may create them": {
			[]string{
				admissionPolicyDocs("Validating", "pods", fromMaps, "paramRef: {name: made, namespace: ns, parameterNotFoundAction: Deny}"),
				deploymentDoc("op", ""), rightsDocs("op", "", "configmaps", "create"), deploymentDoc("web", ""),
			},
			[]string{"apply " + binding + " > wait Deployment ns/op", "apply Deployment ns/web > wait " + binding},
		},
	} {
		t.Run(name, func(t *testing.T) { expectOrder(t, newSituation(t).plan(Options{}, test.documents...), test.order...) })
	}

	documents := admissionPolicyDocs("Validating", "configmaps", "", "")
	if p := newSituation(t).installed(documents).plan(Options{}, documents, plain); stepOf(p, "wait "+policy) != nil || stepOf(p, "wait "+binding) != nil {
		t.Error("the run waits for a policy that it does not write")
	}
}
