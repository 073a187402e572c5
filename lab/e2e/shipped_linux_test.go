package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/oci"

	"github.com/slipway-k8s/slipway/internal/cmd/dist/archive"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

const shippedVersion = "v1.2.3"

// The program is the one that the other tests use, since a release's takes minutes to compile. It may be
// linked to the C library, which then comes in a layer of its own. The image's sops is empty, and not run.
func TestTheAgentRunsFromItsImageWithInClusterCredentials(t *testing.T) {
	t.Parallel()
	image := archive.AgentImage(runtime.GOARCH, labRead(t, slipwayBinary(t)), nil, nil)
	linked, _ := exec.Command("ldd", slipwayBinary(t)).Output() // it fails for a static program
	var libraries []archive.File
	for _, path := range regexp.MustCompile(`/\S+`).FindAllString(string(linked), -1) {
		libraries = append(libraries, archive.File{Name: path[1:], Mode: 0o755, Data: labRead(t, path)})
	}
	image.Layers = append(image.Layers, libraries)
	var packed bytes.Buffer
	path := filepath.Join(t.TempDir(), "image.tar")
	labCheck(t, archive.OCI(&packed, shippedVersion, []archive.Image{image}, time.Unix(0, 0)))
	labCheck(t, os.WriteFile(path, packed.Bytes(), 0o600))
	runAgentFromImage(t, path)
}

// This compiles Slipway and sops as a release does, and needs the module proxy for sops.
func TestAReleaseWorksAwayFromTheCheckout(t *testing.T) {
	onlyInSweep(t)
	clone := filepath.Join(t.TempDir(), "slipway")
	shippedRun(t, "", nil, "git", "clone", "--quiet", checkoutDir(), clone)
	shippedRun(t, clone, nil, "make", "dist", "VERSION="+shippedVersion, "PLATFORMS=linux/"+runtime.GOARCH)
	dist := filepath.Join(clone, "dist")
	shippedRun(t, dist, nil, "sha256sum", "-c", "checksums.txt")

	t.Run("the archive", func(t *testing.T) {
		dir := t.TempDir()
		shippedRun(t, dir, nil, "tar", "-xzf", filepath.Join(dist, fmt.Sprintf("slipway_%s_linux_%s.tar.gz", shippedVersion, runtime.GOARCH)))
		installAndDeleteWith(t, filepath.Join(dir, "slipway"))
	})
	t.Run("the image", func(t *testing.T) { runAgentFromImage(t, filepath.Join(dist, "slipway_"+shippedVersion+"_image.tar")) })
	t.Run("go install from a Git URL", func(t *testing.T) {
		const module = "github.com/slipway-k8s/slipway"
		dir := t.TempDir()
		// Git reads the clone in place of the module's address. The other modules come from
		// the user's cache, and the flags are a release's, so that its build is used again.
		shippedRun(t, dir, []string{
			"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
			"GONOPROXY=" + module, "GOPROXY=file://" + shippedRun(t, "", nil, "go", "env", "GOMODCACHE") + "/cache/download", "GOSUMDB=off",
			"GOMODCACHE=" + filepath.Join(dir, "modules"), "GOBIN=" + dir, "CGO_ENABLED=0",
		}, "go", "install", "-modcacherw", "-trimpath", "-tags", "timetzdata", module+"/cmd/slipway@HEAD")
		installAndDeleteWith(t, filepath.Join(dir, "slipway"))
	})
}

func shippedRun(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

// installAndDeleteWith has a program take the test add-on through its life, from an empty folder.
func installAndDeleteWith(t *testing.T, program string) {
	p, dir := newPlot(t, shared(t)), t.TempDir()
	addon := p.addon(testaddon.Options{})
	labCheck(t, os.WriteFile(filepath.Join(dir, "addon.yaml"), addon.Manifest(), 0o600))
	env := []string{"KUBECONFIG=" + p.cluster.Kubeconfig, "HOME=" + dir}
	shippedRun(t, dir, env, program, "apply", p.name, "-f", "addon.yaml")
	p.expect(deploymentKind, addon.Namespace+"/NAME", "status readyReplicas", "1")
	shippedRun(t, dir, env, program, "delete", p.name, "--yes")
}

// runAgentFromImage runs the container of deploy/agent with the image as its root, and sees it apply a commit.
func runAgentFromImage(t *testing.T, path string) {
	s := newSite(t, shared(t))
	root := filepath.Join(s.group.Dir, "root")
	config := unpackImage(t, path, root)
	var user int
	if _, err := fmt.Sscanf(config.User, "%d:", &user); err != nil || user == 0 {
		t.Fatalf("the image runs as %q", config.User)
	}
	container := agentContainer(t)
	mountVolumes(s, root, container)
	server, err := url.Parse(s.cluster.Config.Host)
	labCheck(t, err)

	args := slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, "--listen") })
	cmd := exec.Command(config.Entrypoint[0], append(args, "--listen=127.0.0.1:0", "--state-namespace="+s.state, "--doctor-interval=0")...)
	cmd.Dir, cmd.SysProcAttr = config.WorkingDir, chrootAs(root, user)
	cmd.Env = slices.Concat(config.Env, []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()})
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	labCheck(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	commit := s.commit("config", "manifests/map.yaml", agentMap("map", "1"))
	s.agent, err = s.group.Start(cmd)
	if errors.Is(err, syscall.EPERM) || os.Getuid() != 0 && (errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.ENOSPC)) {
		t.Skipf("needs root's right to chroot, or user namespaces: %v", err)
	}
	labCheck(t, err)
	s.await("maps", event.SyncReady, commit)
	s.awaitValue("map", "1")
	s.stop()
}

// chrootAs confines a process to a folder, as a user. Without root that is in a
// user namespace, where the user owns the files, so their modes prove less.
func chrootAs(root string, user int) *syscall.SysProcAttr {
	if os.Getuid() == 0 {
		return &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
	}
	return &syscall.SysProcAttr{
		Chroot: root, Cloneflags: syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
	}
}

func agentContainer(t *testing.T) corev1.Container {
	objects := upgradeObjects(t, string(labRead(t, filepath.Join(checkoutDir(), "deploy", "agent", "deployment.yaml"))))
	var deployment appsv1.Deployment
	labCheck(t, k8sruntime.DefaultUnstructuredConverter.FromUnstructured(upgradeFind(objects, "Deployment", "").Object, &deployment))
	return deployment.Spec.Template.Spec.Containers[0]
}

// mountVolumes gives a root what a kubelet would: the agent's file, its empty volumes and a ServiceAccount's credentials.
func mountVolumes(s *site, root string, container corev1.Container) {
	labCheck(s.t, s.cluster.Apply(s.t.Context(), s.text(`
{apiVersion: v1, kind: Namespace, metadata: {name: NAME-state}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent, namespace: NAME-state}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NAME-agent},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: agent, namespace: NAME-state}]}`)))
	token, err := s.cluster.Client.CoreV1().ServiceAccounts(s.state).CreateToken(s.t.Context(), "agent", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	labCheck(s.t, err)
	const account = "var/run/secrets/kubernetes.io/serviceaccount/"
	for name, text := range map[string]string{
		account + "token": token.Status.Token, account + "ca.crt": string(s.cluster.Config.CAData), account + "namespace": s.state,
		"etc/slipway/agent.yaml": s.settings("name: maps, interval: 1h, GIT(config manifests)"), "etc/slipway/token": gitPassword,
	} {
		path := filepath.Join(root, name)
		labCheck(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	}
	for _, mount := range container.VolumeMounts {
		if dir := filepath.Join(root, mount.MountPath); !mount.ReadOnly {
			labCheck(s.t, errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o777)))
		}
	}
}

// unpackImage unpacks the layers of an OCI archive's only image into a new folder, and returns its configuration.
func unpackImage(t *testing.T, path, root string) ocispec.ImageConfig {
	store, err := oci.NewFromTar(t.Context(), path)
	labCheck(t, err)
	fetch := func(d ocispec.Descriptor) []byte {
		blob, err := content.FetchAll(t.Context(), store, d)
		labCheck(t, err)
		return blob
	}
	tagged, err := store.Resolve(t.Context(), shippedVersion)
	labCheck(t, err)
	var index ocispec.Index
	var manifest ocispec.Manifest
	var image ocispec.Image
	labCheck(t, json.Unmarshal(fetch(tagged), &index))
	labCheck(t, json.Unmarshal(fetch(index.Manifests[0]), &manifest))
	labCheck(t, json.Unmarshal(fetch(manifest.Config), &image))
	labCheck(t, os.Mkdir(root, 0o755))
	for _, layer := range manifest.Layers {
		unpackLayer(t, fetch(layer), root)
	}
	return image.Config
}

func unpackLayer(t *testing.T, layer []byte, root string) {
	plain, err := gzip.NewReader(bytes.NewReader(layer))
	labCheck(t, err)
	// A process that is forked meanwhile would hold the program open for writing, and so keep it from starting.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		labCheck(t, err)
		path, mode := filepath.Join(root, header.Name), header.FileInfo().Mode()
		data, err := io.ReadAll(files)
		if labCheck(t, err); mode.IsDir() {
			labCheck(t, os.MkdirAll(path, fs.ModePerm))
		} else {
			labCheck(t, os.WriteFile(path, data, mode))
		}
		if labCheck(t, os.Chmod(path, mode)); os.Getuid() == 0 {
			labCheck(t, os.Chown(path, header.Uid, header.Gid))
		}
	}
}
