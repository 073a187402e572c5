package certmanager

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
)

const release = `apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: certs}
spec: {template: {spec: {containers: [{image: "quay.io/jetstack/cert-manager-controller:v1.5.5", args: [--leader-election-namespace, kube-system]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: injector, namespace: certs}
spec: {template: {spec: {containers: [{image: "quay.io/jetstack/cert-manager-cainjector:v1.5.5"}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook, namespace: certs}
spec:
  template:
    metadata: {labels: {app: webhook}}
    spec: {containers: [{image: "quay.io/jetstack/cert-manager-webhook:v1.5.5", args: [--secure-port=10250], ports: [{containerPort: 10250}]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: webhook, namespace: certs}, spec: {selector: {app: webhook}, ports: [{port: 443, targetPort: 10250}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "a:leaderelection", namespace: kube-system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "a:leaderelection", namespace: kube-system}}
`

// fitted returns the text that the engine would get, and the changes.
func fitted(t *testing.T, text string, platforms ...Platform) (string, []string) {
	t.Helper()
	r, err := parse([]source.File{{Name: "in.yaml", Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	changes := fit(r.objects, platforms)
	files, err := r.Read(t.Context(), source.Target{})
	if err != nil {
		t.Fatal(err)
	}
	again, err := parse(files)
	if err != nil || len(again.declared) != len(r.declared) {
		t.Fatalf("objects were lost: %v", err)
	}
	var out strings.Builder
	for i, o := range again.declared {
		if o.Origin != r.declared[i].Origin {
			t.Errorf("%s moved from %s to %s", o.ID(), r.declared[i].Origin, o.Origin)
		}
		data, _ := o.MarshalJSON()
		out.WriteString("---\n" + string(data))
	}
	return out.String(), changes
}

func TestEachPlatformChangesAllThatHasToAgree(t *testing.T) {
	for platform, counts := range map[Platform]map[string]int{
		GKEAutopilot: {"kube-system": 0, `"--leader-election-namespace","certs"`: 1, "--leader-election-namespace=certs": 1, "10250": 3},
		EKSFargate:   {"kube-system": 3, "10250": 0, "10260": 3, "hostNetwork": 0},
		EKSOverlay:   {"10250": 0, "10260": 3, `"hostNetwork":true`: 1, "ClusterFirstWithHostNet": 1},
	} {
		text, changes := fitted(t, release, platform)
		for word, want := range counts {
			if got := strings.Count(text, word); got != want || len(changes) == 0 {
				t.Errorf("%s: %s occurs %d times, want %d; the changes are %q", platform, word, got, want, changes)
			}
		}
		if again, changes := fitted(t, text, platform); again != text || changes != nil {
			t.Errorf("%s: fitting twice changes %q", platform, changes)
		}
	}
}

func TestTheUsersOwnSettingsStay(t *testing.T) {
	own := strings.NewReplacer("kube-system", "locks", "10250", "9443").Replace(release)
	if text, changes := fitted(t, own, GKEAutopilot, EKSFargate); changes != nil || strings.Count(text, "locks") != 3 || strings.Count(text, "9443") != 3 {
		t.Errorf("the changes are %q:\n%s", changes, text)
	}
}

func TestRealReleasesFitEveryPlatform(t *testing.T) {
	paths, _ := filepath.Glob("../../shared/corpus/cert-manager/v1.*.yaml")
	if paths == nil {
		t.Skip("needs ../shared/corpus beside the checkout")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text, changes := fitted(t, string(content), GKEAutopilot, EKSOverlay)
		if len(changes) != 3 || strings.Contains(text, `"namespace":"kube-system"`) || strings.Contains(text, "=kube-system") || strings.Contains(text, "10250") {
			t.Errorf("%s is not wholly fitted: %q", path, changes)
		}
	}
}

func TestOnlyAnOverlayOnEKSNeedsTheHostNetwork(t *testing.T) {
	for name, test := range map[string]struct {
		network
		want Platform
	}{
		"Calico elsewhere":         {network{plugins: map[string]bool{"calico-node": true}}, ""},
		"Calico on EKS":            {network{eks: true, plugins: map[string]bool{"calico-node": true}}, EKSOverlay},
		"Calico for policies only": {network{eks: true, plugins: map[string]bool{"calico-node": true, "aws-node": true}}, ""},
		"Cilium":                   {network{eks: true, plugins: map[string]bool{"cilium": true}}, EKSOverlay},
		"Cilium with ENIs":         {network{eks: true, native: true, plugins: map[string]bool{"cilium": true}}, ""},
		"no plugin in sight":       {network{eks: true}, ""},
		"Fargate":                  {network{eks: true, fargate: true, plugins: map[string]bool{"cilium": true}}, EKSFargate},
	} {
		if got := test.platform(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestImagesComeFromTheMirrorWithTheSolver(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/cert-manager/cert-manager/releases/download/v1.5.5/cert-manager.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(release)) })
	mirror := httptest.NewServer(mux)
	defer mirror.Close()
	options := Options{Version: "1.5.5", ImageRegistry: "mirror.test/quay/", Source: func(version string) source.Source {
		return source.Path(strings.Replace(manifestURL(version), "https://github.com", mirror.URL, 1))
	}}
	var want []string
	for _, name := range []string{"acmesolver", "cainjector", "controller", "webhook"} {
		want = append(want, "mirror.test/quay/jetstack/cert-manager-"+name+":v1.5.5")
	}
	got, err := Images(t.Context(), options)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	options.Version = "v1.6.0"
	if _, err := Images(t.Context(), options); !errors.As(err, new(*slipway.InputError)) || !strings.Contains(err.Error(), "404") {
		t.Errorf("a missing release gives %v", err)
	}
}
