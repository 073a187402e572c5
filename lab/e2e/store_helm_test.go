package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func storeHook(name, events string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: NS, labels: {app.kubernetes.io/instance: demo}, annotations: {helm.sh/hook: \"" + events + "\"}}\n"
}

func (s storeScene) chart(templates ...string) string {
	dir := s.TempDir()
	s.must(os.Mkdir(filepath.Join(dir, "templates"), 0o755))
	s.must(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: demo\nversion: 1.0.0\n"), 0o644))
	all := strings.NewReplacer(", namespace: NS", "", "NS", s.namespace).Replace(strings.Join(templates, "---\n"))
	s.must(os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(all), 0o644))
	return dir
}

// retire does so twice, as a run that follows a killed one would.
func (s storeScene) retire(manifests ...string) (note string) {
	s.Helper()
	var ids []manifest.ID
	for _, text := range manifests {
		ids = append(ids, manifest.IDOf(s.object(text)))
	}
	first := s.object(manifests[0])
	claims := claim.Of(s.get(s.refOf(first).Resource, first.GetName()), first)
	if len(claims) != 1 {
		s.Fatalf("the claims are %v", claims)
	}
	note, err := claim.Retire(s.Context(), s.client, claims[0], ids)
	s.must(err)
	_, err = claim.Retire(s.Context(), s.client, claims[0], ids)
	s.must(err)
	return note
}

func (s storeScene) expectPresent(want bool, manifests ...string) {
	s.Helper()
	for _, text := range manifests {
		u := s.object(text)
		if live := s.get(s.refOf(u).Resource, u.GetName()); (live != nil && live.GetDeletionTimestamp() == nil) != want {
			s.Errorf("%s: present should be %v", manifest.IDOf(u), want)
		}
	}
}

func TestStoreHelmCannotDeleteWhatWasAdopted(t *testing.T) {
	for _, driver := range []string{"secret", "configmap"} {
		t.Run(driver, func(t *testing.T) {
			s := newStoreScene(t).withNamespace()
			s.env = []string{"HELM_DRIVER=" + driver}
			helm, hook, cleanup := helmBinary(t), storeHook("hook", "pre-install,pre-rollback,pre-delete"), storeHook("cleanup", "post-delete")
			rendered := strings.Replace(storeDeployment, "metadata: {labels: {app: web}}", "metadata: {labels: {app: web, helm.sh/chart: demo-1}}", 1)
			chart := s.chart(rendered, storeService, storeConfigMap, storeSecret+"stringData: {password: {{ randAlpha 9 | quote }}}\n", hook, cleanup)
			s.run("", helm, "install", "demo", chart)
			s.run("", helm, "upgrade", "demo", chart)
			adopted := []string{hook, storeDeployment, storeService, storeConfigMap, storeSecret}
			hookUID := s.get(kinds.ConfigMap, "hook").GetUID()

			if note := s.retire(adopted...); !strings.Contains(note, "now holds no objects") {
				t.Errorf("the note is %q", note)
			}
			s.adoptUnchanged(adopted...)
			if output, err := s.try("", helm, "upgrade", "demo", chart); err == nil || !strings.Contains(output, "invalid ownership metadata") {
				t.Errorf("an upgrade took the objects back: %s", output)
			}
			s.run("", helm, "upgrade", "demo", s.chart("# nothing\n"))
			_, _ = s.try("", helm, "rollback", "demo", "1") // Helm may object to a revision of no objects
			s.run("", helm, "uninstall", "demo")
			s.expectPresent(true, adopted...)
			s.expectPresent(false, cleanup)
			if s.get(kinds.ConfigMap, "hook").GetUID() != hookUID {
				t.Error("a hook replaced its adopted object")
			}
		})
	}
}

func TestStoreHelmKeepsWhatWasNotAdoptedButForItsNamespace(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	const namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: NS}\n"
	helm := helmBinary(t)
	s.run("", helm, "install", "--generate-name", "--take-ownership", s.chart(namespace, storeConfigMap, storeService))
	name := claim.Of(s.get(kinds.Service, "web"), nil)[0].Name
	s.createAs("helm", "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.damaged, namespace: NS, labels: {owner: helm, name: "+name+"}}}")
	note := s.retire(storeConfigMap)
	for _, want := range []string{"keeps Service/web", "no longer lists Namespace/", "were not changed: Secret/sh.helm.release.v1.damaged"} {
		if !strings.Contains(note, want) {
			t.Errorf("the note lacks %q: %s", want, note)
		}
	}
	s.run("", helm, "rollback", name, "1")
	s.run("", helm, "uninstall", name)
	s.expectPresent(true, namespace, storeConfigMap)
	s.expectPresent(false, storeService)
}

func TestStoreHelmIsRetiredWhenStuck(t *testing.T) {
	hanging := strings.NewReplacer("lab.example/once:1", "lab.example/hang:1", "namespace: NS", "annotations: {helm.sh/hook: post-install}").Replace(storeJob)
	for status, timeout := range map[string]string{"failed": "2s", "pending-install": "5m"} {
		t.Run(status, func(t *testing.T) {
			s := newStoreScene(t).withNamespace()
			helm := helmBinary(t)
			install := s.command("", helm, "install", "demo", "--timeout", timeout, s.chart(storeConfigMap, hanging))
			s.must(install.Start())
			s.await(func() bool {
				return s.get(kinds.Job, "once") != nil && s.get(kinds.Secret, "sh.helm.release.v1.demo.v1").GetLabels()["status"] == status
			})
			_, _ = install.Process.Kill(), install.Wait()
			// The Job's claim names no release, which has to be found by its content.
			s.retire(storeJob, storeConfigMap)
			s.run("", helm, "uninstall", "demo")
			s.expectPresent(true, storeJob, storeConfigMap)
		})
	}
}
