package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// The files named lab_* test the lab itself, and use no part of Slipway.

func labCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func labEventually(t testing.TB, check func(context.Context) error) {
	t.Helper()
	labCheck(t, lab.Eventually(t.Context(), check))
}

// labFailsWith waits until try fails with text in its error.
func labFailsWith(t testing.TB, text string, try func(context.Context) error) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		if err := try(ctx); err == nil || !strings.Contains(err.Error(), text) {
			return fmt.Errorf("got %q, want an error with %q", fmt.Sprint(err), text)
		}
		return nil
	})
}

func labRead(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	labCheck(t, err)
	return content
}

// labInstall returns once the add-on's webhooks default and deny.
func labInstall(t testing.TB, c *lab.Cluster, addon testaddon.Options) {
	t.Helper()
	addon = addon.Complete()
	labCheck(t, c.Apply(t.Context(), addon.Manifest()))
	labCheck(t, c.AwaitRollout(t.Context(), addon.Namespace))
	labFailsWith(t, "must not be negative", labProbe(c, addon, -1))
	labEventually(t, labProbe(c, addon, 1))
}

// labProbe dry-runs a Widget, and fails unless it comes back defaulted.
func labProbe(c *lab.Cluster, addon testaddon.Options, size int64) func(context.Context) error {
	addon, version := addon.Complete(), "v1"
	if addon.Release > 1 {
		version = "v2"
	}
	return func(ctx context.Context) error {
		got, err := c.Dynamic.Resource(addon.Widgets(version)).Namespace(addon.Namespace).
			Create(ctx, addon.Widget(version, addon.Namespace, "probe", size), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		if tier, _, _ := unstructured.NestedString(got.Object, "spec", "tier"); tier != testaddon.DefaultTier {
			return fmt.Errorf("spec.tier is %q", tier)
		}
		return nil
	}
}

// labTraffic lets a bystander send n more requests.
func labTraffic(t testing.TB, other *bystander.Bystander, n int) {
	t.Helper()
	want := other.Requests() + n
	labEventually(t, func(context.Context) error {
		if got := other.Requests(); got < want {
			return fmt.Errorf("%d requests have ended, want %d", got, want)
		}
		return nil
	})
}

func labAwaitSecret(t testing.TB, c *lab.Cluster, namespace, name string) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		secret, err := c.Client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && len(secret.Data["tls.crt"]) == 0 {
			return fmt.Errorf("Secret %s holds no certificate", name)
		}
		return err
	})
}

// labForbidden tries to create a ConfigMap that the add-on's guard denies.
func labForbidden(c *lab.Cluster, addon testaddon.Options, namespace string) func(context.Context) error {
	return func(ctx context.Context) error {
		forbidden := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "no", Labels: map[string]string{addon.ForbiddenLabel(): "yes"}}}
		_, err := c.Client.CoreV1().ConfigMaps(namespace).Create(ctx, forbidden, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
}

func labFile(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	labCheck(t, os.WriteFile(path, content, 0o600))
	return path
}

// labAwaitNoPods waits until a namespace has no pod left.
func labAwaitNoPods(t testing.TB, c *lab.Cluster, namespace string) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("%s still has pods", namespace)
		}
		return err
	})
}
