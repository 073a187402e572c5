package diagnose

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func controller(t testing.TB, container string) *object {
	return objectsOf(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: addon, name: hook},
		spec: {selector: {matchLabels: {app: hook}}, template: {spec: {containers: [{`+container+`}]}}}}`)[0]
}

func TestTheNamespaceOfALockIsReadFromFlagsAndVariables(t *testing.T) {
	const own = "env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}], "
	for container, want := range map[string]string{
		"args: [--leader-election-namespace=locks]":                                          "locks",
		"args: [--leader-elect, --leader-elect-resource-namespace, locks]":                   "locks",
		"args: [-leaderElectionNamespace=locks]":                                             "locks",
		"command: [sh, -c, 'exec manager --leader-election-namespace=\"locks\" --v=2']":      "locks",
		"env: [{name: APP_LEADER_ELECTION_NAMESPACE, value: locks}]":                         "locks",
		"args: [--leader-election-namespace=first, --leader-election-namespace=last]":        "last",
		"args: [--leader-election-namespace=locks, --disable-leader-election=false]":         "locks",
		own + "args: ['--leader-election-namespace=$(NS)']":                                  "addon",
		"args: ['--leader-election-namespace=$(UNKNOWN)']":                                   "",
		"args: [--leader-election-namespace=]":                                               "",
		"args: [--leader-election-namespace=locks, --leader-elect=false]":                    "",
		"args: [--leader-election-namespace=locks, --enable-leader-election=false]":          "",
		"args: [--leader-election-namespace=locks, --disable-leader-election]":               "",
		"args: [--leader-elect, --cluster-resource-namespace=other, --watch-namespace=more]": "",
	} {
		if e, _ := declaredElection(wiring.ReadWorkload(controller(t, container))); e.namespace != want {
			t.Errorf("%s gives %q, want %q", container, e.namespace, want)
		}
	}
}

var allowed = authorizationv1.SubjectAccessReviewStatus{Allowed: true}

func TestWhyAControllerDoesNothing(t *testing.T) {
	lease := func(holder string) string {
		return `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: kube-system, name: lock},
			spec: {holderIdentity: ` + holder + `, leaseDurationSeconds: 60, renewTime: "2026-03-01T11:59:50.000000Z"}}`
	}
	const flag, trying = "args: [--leader-election-namespace=kube-system]", "attempting to acquire leader lease kube-system/lock..."
	noReviews := func(q Question) bool { _, is := q.(Access); return is }
	for name, test := range map[string]struct {
		container string
		facts     scene
		more      []string
		want      ID
	}{
		"it can lead":                 {flag, scene{access: allowed}, nil, ""},
		"no role":                     {flag, scene{}, nil, LockNoRole},
		"no namespace":                {"args: [--leader-election-namespace=absent]", scene{}, nil, LockNoNamespace},
		"a default that it logs":      {"", scene{log: []string{trying}}, nil, LockNoRole},
		"the same, structured":        {"", scene{log: []string{`"Attempting to acquire leader lease..." lock="kube-system/lock"`}}, nil, LockNoRole},
		"its last pod holds the lock": {flag, scene{access: allowed}, []string{lease("hook-7c9f6d5b8-q4w5z_1f")}, LockHeld},
		"a neighbour holds another":   {flag, scene{access: allowed}, []string{lease("hook-injector-7c9f6d5b8-q4w5z")}, ""},
		"it leads, though refused":    {flag, scene{access: allowed, dryRun: kube.Fault{Class: kube.Denied}}, []string{lease("hook-5d7f8c9b4-x2x7z_1f")}, ""},
		"only the caller is kept out": {flag, scene{access: allowed, dryRun: kube.Fault{Class: kube.Forbidden, Message: `the namespace "kube-system" is managed`}}, nil, ""},
		"no reviews, and no sign":     {flag, scene{hidden: noReviews}, nil, ""},
		"no reviews, but its log":     {flag, scene{hidden: noReviews, log: []string{"error initially creating leader election record: leases is forbidden: denied"}}, nil, LockRefused},
		"a refusal that still holds": {"", scene{log: []string{`err="widgets is forbidden: User \"system:serviceaccount:addon:default\" cannot list resource \"widgets\" in API group \"example.com\""`}},
			nil, PermissionDenied},
		"a refusal that has passed": {"", scene{access: allowed, log: []string{`User "system:serviceaccount:addon:default" cannot list resource "widgets" in API group "example.com"`}}, nil, ""},
	} {
		test.facts.objects = append(healthy(t), objectsOf(t, test.more...)...)
		w := wiring.ReadWorkload(controller(t, test.container))
		if f := conclude(test.facts, func(s *Snapshot) *Finding { return Controller(s, w) }); idOf(f) != test.want {
			t.Errorf("%s: %+v, want %q", name, f, test.want)
		}
	}
}

func TestALockIsCertainToFailOnlyIfNothingCouldFixIt(t *testing.T) {
	role := func(resource string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: kube-system, name: lock}, rules: [{apiGroups: ["*"], resources: [` + resource + `], verbs: [create]}]}`
	}
	policy := func(expression string) string {
		return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: managed}, spec: {validations: [{expression: "` + expression + `"}]}}`
	}
	const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: kube-system, name: lock},
		roleRef: {kind: Role, name: lock}, subjects: [{kind: ServiceAccount, namespace: addon, name: default}]}`
	granted := []string{role("leases"), binding}
	refused := scene{dryRun: kube.ClassifyText("ValidatingAdmissionPolicy 'managed' with binding 'managed' denied request: no")}
	for name, test := range map[string]struct {
		facts        scene
		bundle, live []string
		want         string
	}{
		"a role in the bundle":           {bundle: granted},
		"a role for a ConfigMap lock":    {bundle: []string{role("configmaps"), binding}},
		"a role in the cluster":          {facts: scene{access: allowed}},
		"half in each":                   {bundle: []string{binding}, live: []string{role("leases")}},
		"the bundle mends the role":      {bundle: []string{role("leases")}, live: []string{role("secrets"), binding}},
		"no role":                        {want: "certain lock-no-role"},
		"it may bind one itself":         {bundle: []string{role("rolebindings"), binding}, want: "likely lock-no-role"},
		"no cluster":                     {facts: scene{hidden: func(Question) bool { return true }}, want: "likely lock-no-role"},
		"a policy":                       {refused, granted, []string{policy("user.startsWith('system:serviceaccount:kube-system:')")}, "certain lock-refused"},
		"a policy that spares accounts":  {refused, granted, []string{policy("user.startsWith('system:serviceaccount:')")}, "likely lock-refused"},
		"a policy that the bundle holds": {refused, append([]string{policy("true")}, granted...), []string{policy("false")}, "likely lock-refused"},
	} {
		test.facts.objects = objectsOf(t, test.live...)
		bundle := wiring.New(append(objectsOf(t, test.bundle...), controller(t, "args: [--leader-election-namespace=kube-system]")), nil, nil)
		forecast := conclude(test.facts, func(s *Snapshot) Forecast { return Predict(s, bundle) })
		var got []string
		for _, f := range slices.Concat(forecast.Certain, forecast.Likely) {
			got = append(got, map[bool]string{true: "certain ", false: "likely "}[slices.Contains(forecast.Certain, f)]+f.ID)
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: %v, want %q", name, got, test.want)
		}
	}
}
