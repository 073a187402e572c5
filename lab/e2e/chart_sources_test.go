package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
)

// chartServe is both a chart repository and an OCI registry, with cert-manager's chart as charts/cert-manager.
func chartServe(t testing.TB, versions ...string) *httptest.Server {
	const base = "/v2/charts/cert-manager/"
	files := map[string]string{"/index.yaml": "apiVersion: v1\nentries:\n  cert-manager:\n"}
	for _, version := range versions {
		path, err := certchart.Archive(t.Context(), t.TempDir(), version)
		labCheck(t, err)
		archive := labRead(t, path)
		sum := sha256.Sum256(archive)
		files["/index.yaml"] += fmt.Sprintf("  - {version: %s, urls: [%[1]s.tgz], digest: '%x'}\n", version, sum)
		files["/"+version+".tgz"], files[fmt.Sprintf("%sblobs/sha256:%x", base, sum)] = string(archive), string(archive)
		files[base+"manifests/"+version] = fmt.Sprintf(
			`{"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:%x", "size": %d}]}`, sum, len(archive))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if files[r.URL.Path] == "" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		fmt.Fprint(w, files[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server
}

func TestChartOfCertManagerAndItsIssuersGoInOneRun(t *testing.T) {
	t.Parallel()
	mirror := chartServe(t, certchart.Version).URL
	for name, chart := range map[string][]string{
		"folder":     {certmanagerChart(t)},
		"repository": {"cert-manager", "--repo", mirror},
		"registry":   {strings.Replace(mirror, "http", "oci", 1) + "/charts/cert-manager", "--version", certchart.Version},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "registry" {
				onlyInSweep(t)
			}
			t.Parallel()
			apply := slices.Concat([]string{"apply", "cert-manager", "-n", "certs", "--set", "crds.enabled=true", "-f", scenario(t, "issuers.yaml"), "--chart"}, chart)
			c := fresh(t, lab.Options{})
			o := newOperator(t, c)
			certmanagerRun(o, 0, apply)
			certmanagerIssued(t, c, "default", "web-tls")
			labAwaitEvent(t, c, "certs", "Job completed")
			if jobs, err := c.Client.BatchV1().Jobs("certs").List(t.Context(), metav1.ListOptions{}); err != nil || len(jobs.Items) > 0 {
				t.Errorf("the start-up check is still there: %v", err)
			}
			certmanagerQuietly(o, func() { certmanagerRun(o, 0, apply) })
		})
	}
}

func TestChartOrAnyOtherSourceThatFailsChangesNothing(t *testing.T) {
	t.Parallel()
	o := newOperator(t, shared(t))
	mirror, closed := chartServe(t, certchart.Version), httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	good := labFile(t, "good.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: chart-unread}}"))
	fails := func(t *testing.T, source []string, words ...string) {
		user := *o
		user.t = t
		certmanagerRun(&user, 2, append([]string{"apply", "chart-unread", "-f", good}, source...), append(words, "nothing was changed")...)
	}
	run := func(t *testing.T, program string, args ...string) []byte {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on the PATH", program)
		}
		output, err := exec.CommandContext(t.Context(), program, args...).Output()
		labCheck(t, err)
		return output
	}
	t.Run("unreachable", func(t *testing.T) { fails(t, []string{"-f", closed.URL + "/a.yaml"}, closed.URL, "connection refused") })
	t.Run("checksum", func(t *testing.T) {
		fails(t, []string{"--chart", mirror.URL + "/" + certchart.Version + ".tgz", "--sha256", strings.Repeat("0", 64)}, "wrong checksum")
	})
	t.Run("render", func(t *testing.T) {
		chart := chartWrite(t, map[string]string{"templates/a.yaml": "\n{{ required \"host is needed\" .Values.host }}"})
		fails(t, []string{"--chart", chart.Ref}, "templates/a.yaml:2", "host is needed")
	})
	t.Run("decryption key", func(t *testing.T) {
		_, recipient, _ := strings.Cut(string(run(t, "age-keygen")), "public key: ")
		encrypted := run(t, "sops", "--encrypt", "--age", strings.Fields(recipient)[0], good)
		fails(t, []string{"--sops", "-f", labFile(t, "secret.yaml", encrypted)}, "secret.yaml", "key")
	})
	t.Run("git ref", func(t *testing.T) {
		dir := filepath.Dir(labFile(t, "a.yaml", labRead(t, good)))
		for _, command := range []string{"init", "add .", "-c user.name=a -c user.email=a@example.test -c commit.gpgsign=false commit -m a"} {
			run(t, "git", append([]string{"-C", dir}, strings.Fields(command)...)...)
		}
		fails(t, []string{"--git", dir, "--git-ref", "v9"}, "v9")
	})
	if at := slices.IndexFunc(o.requests(), lab.Request.Writes); at >= 0 {
		t.Errorf("a failed source led to %s", o.requests()[at])
	}
	if _, err := o.Status(t.Context(), "chart-unread"); !errors.Is(err, slipway.ErrNotFound) {
		t.Errorf("the bundle's status: %v", err)
	}
}
