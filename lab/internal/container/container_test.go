package container

import (
	"errors"
	"os/exec"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyMountedPathsLeadToTheHost(t *testing.T) {
	c := &Container{Volumes: "/pod", Spec: corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: "keys", MountPath: "/tls"}}}}
	got := c.OnHost("--cert=/tls/a.crt", "DIR=/tls", "--other=/tlsx/a", "/tls/a.crt")
	if want := []string{"--cert=/pod/keys/a.crt", "DIR=/pod/keys", "--other=/tlsx/a", "/tls/a.crt"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProcessEndsAsAContainerWould(t *testing.T) {
	for script, want := range map[string]error{"exit 0": nil, "exit 3": ExitCode(3), "kill -s KILL $$": ExitCode(137)} {
		if got := Exit(exec.Command("sh", "-c", script).Run()); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", script, got, want)
		}
	}
}
