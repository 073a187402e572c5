package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// rolesShipped returns the ClusterRoles in deploy/rbac, which may hold nothing else.
func rolesShipped(t *testing.T) (byFile map[string][]rbacv1.ClusterRole) {
	files, err := filepath.Glob(filepath.Join(checkoutDir(), "deploy", "rbac", "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("there are no roles: %v", err)
	}
	byFile = map[string][]rbacv1.ClusterRole{}
	for _, file := range files {
		objects := doctorWorld(t, labRead(t, file)).OfKind(kinds.ClusterRole)
		if documents := strings.Count(string(labRead(t, file)), "\nkind: "); documents != len(objects) {
			t.Fatalf("%s has %d objects, of which %d are ClusterRoles", file, documents, len(objects))
		}
		for _, object := range objects {
			var role rbacv1.ClusterRole
			labCheck(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
			byFile[filepath.Base(file)] = append(byFile[filepath.Base(file)], role)
		}
	}
	return byFile
}

// rolesOnlyLooks is false for a GET that acts, as on pods/exec or on a proxy.
func rolesOnlyLooks(verb, group, resource string) bool {
	switch verb {
	case "list":
		return true
	case "get":
		return resource == "pods/log" || !strings.Contains(resource, "/") && (resource != "*" || group != "" && group != "*")
	}
	return verb == "create" && group == "authorization.k8s.io" && resource == "subjectaccessreviews"
}

func TestRolesGrantNothingButReads(t *testing.T) {
	t.Parallel()
	for _, roles := range rolesShipped(t) {
		for _, role := range roles {
			for _, rule := range role.Rules {
				for _, verb := range rule.Verbs {
					for _, group := range rule.APIGroups {
						if slices.ContainsFunc(rule.Resources, func(resource string) bool { return !rolesOnlyLooks(verb, group, resource) }) {
							t.Errorf("%s may %s %v in %q", role.Name, verb, rule.Resources, group)
						}
					}
				}
			}
		}
	}
}

func TestRolesLetTheirHolderLookAndNotWrite(t *testing.T) {
	t.Parallel()
	rolesLookAndDoNotWrite(t, shared(t))
}

func rolesLookAndDoNotWrite(t *testing.T, c *lab.Cluster) {
	t.Run("every write is refused", func(t *testing.T) { rolesRefuseWrites(t, c) })
	t.Run("wait holds out for the backend and the CA", func(t *testing.T) { rolesWait(t, c) })
}

// rolesRefuseWrites tries every kind that is served, as the holder of all roles, under the name of Slipway's probes.
func rolesRefuseWrites(t *testing.T, c *lab.Cluster) {
	var user lab.User
	for file, roles := range rolesShipped(t) {
		for _, role := range roles {
			user = doctorUser(t, c, "onlooker", file, role.Name)
		}
	}
	client, err := kubernetes.NewForConfig(user.Config)
	labCheck(t, err)
	labEventually(t, func(ctx context.Context) error {
		_, err := client.CoreV1().Secrets("default").List(ctx, metav1.ListOptions{})
		return err
	})
	catalog, err := doctorClient(t, c.Config).Discover(t.Context())
	labCheck(t, err)
	raw := client.CoreV1().RESTClient()
	for _, r := range catalog.All() {
		collection := kube.GroupPath(r.Group, r.Version)
		if r.Namespaced {
			collection += "/namespaces/default"
		}
		body := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": "slipway-probe"}}`, r.GroupVersion(), r.Kind)
		err := raw.Patch(types.ApplyPatchType).AbsPath(collection, r.Plural, "slipway-probe").Param("fieldManager", "test").Body(body).Do(t.Context()).Error()
		if !kube.Is(err, kube.Forbidden) {
			t.Errorf("applying %s: got %v, want a missing permission", r, err)
		}
	}
	for _, path := range []string{"services/absent/proxy", "pods/absent/proxy", "pods/absent/exec", "pods/absent/portforward"} {
		if err := raw.Get().AbsPath("/api/v1/namespaces/default", path).Do(t.Context()).Error(); !apierrors.IsForbidden(err) {
			t.Errorf("getting %s: got %v, want a missing permission", path, err)
		}
	}
}

func rolesWait(t *testing.T, c *lab.Cluster) {
	user := doctorUser(t, c, "looker", "wait.yaml", "slipway-wait")
	addon := testaddon.Options{Name: "looked", Image: lab.UnpullableImage}.Complete()
	addon.Keys = doctorKeys(t, addon, pki.Subject{})
	doctorApply(t, c, addon)
	p := waitStart(t, user.Kubeconfig, "wait", addon.Group).says(lab.UnpullableImage)

	// At a URL there is no backend to read, so only the missing CA holds the wait.
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	labCheck(t, c.Apply(t.Context(), fmt.Appendf(nil, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: looked-url, annotations: {cert-manager.io/inject-ca-from-secret: %[2]s/looked-tls}}, webhooks: [{
  name: url.%[1]s, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %[3]q},
  rules: [{apiGroups: [%[1]s], apiVersions: [v1], operations: [DELETE], resources: [widgets]}]}]}`, addon.Group, addon.Namespace, server.URL)))
	addon.Image = ""
	labInstall(t, c, addon)
	waitStart(t, user.Kubeconfig, "wait", addon.Group, "--timeout", "5s").exits(1, "caBundle in ValidatingWebhookConfiguration/looked-url is empty")

	doctorPatch(t, c, kinds.Validating, "", addon.Name, `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
	doctorDelete(t, c, kinds.Validating, "", "looked-url")
	waitStart(t, user.Kubeconfig, "wait", addon.Group, "--timeout", "4s").exits(1, "does not trust validating webhook validate."+addon.Group)

	doctorApply(t, c, addon)
	p.exits(0, "you are not allowed to send dry-run", "not all of it could be tested")
	labCheck(t, labProbe(c, addon, 1)(t.Context()))
	doctorWroteNothing(t, c, user)
}
