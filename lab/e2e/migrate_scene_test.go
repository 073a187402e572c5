package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// A migrateScene is the test add-on at release 2, but still storing v1. Its
// name is also that of the migrating user and of the Widgets' namespace.
type migrateScene struct {
	testing.TB
	lab    *lab.Cluster
	addon  testaddon.Options
	name   string
	client *cluster.Client
}

// migrateToV2 takes the add-on's CRD to where release 3 needs it.
func migrateToV2() migrate.Options {
	return migrate.Options{To: "v2", Remove: []string{"v1"}, Unwire: true}
}

// newMigrateScene lets change alter the entries of v1 and v2 in the CRD first.
func newMigrateScene(t testing.TB, c *lab.Cluster, addon testaddon.Options, change func(v1, v2 map[string]any)) *migrateScene {
	t.Helper()
	addon.Release, addon.NoFinalizer = 2, true
	s := &migrateScene{TB: t, lab: c, addon: addon.Complete(), name: addon.Name}
	user, err := c.User(s.name, lab.Admins)
	s.must(err)
	s.client, err = cluster.New(user.Config)
	s.must(err)
	objects := s.addon.Objects()
	versions := migrateCRDOf(objects).Object["spec"].(map[string]any)["versions"].([]any)
	v1, v2 := versions[0].(map[string]any), versions[1].(map[string]any)
	v1["storage"], v2["storage"] = true, false
	if change != nil {
		change(v1, v2)
	}
	_, err = s.client.Apply(t.Context(), s.crdRef(), migrateCRDOf(objects))
	s.must(err)
	s.must(c.Apply(t.Context(), testaddon.YAML(slices.DeleteFunc(objects, migrateIsCRD)...)))
	_, err = c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}, metav1.CreateOptions{})
	s.must(err)
	s.must(c.AwaitRollout(t.Context(), s.addon.Namespace))
	s.awaitWebhooks()
	return s
}

func (s *migrateScene) awaitWebhooks() {
	s.Helper()
	s.must(lab.Eventually(s.Context(), func(ctx context.Context) error {
		// Often enough to reach each of two API servers.
		for range cluster.Agreement(2) {
			_, err := s.widgets("v1").Apply(ctx, "probe", s.addon.Widget("v1", s.name, "probe", -1), metav1.ApplyOptions{FieldManager: "probe", DryRun: []string{metav1.DryRunAll}})
			if !kube.Is(err, kube.Denied) {
				return fmt.Errorf("the webhooks do not answer yet: %w", err)
			}
		}
		return nil
	}))
}

func migrateIsCRD(u *unstructured.Unstructured) bool { return u.GetKind() == kinds.CRD.Kind }

func migrateCRDOf(objects []*unstructured.Unstructured) *unstructured.Unstructured {
	return objects[slices.IndexFunc(objects, migrateIsCRD)]
}

func (s *migrateScene) must(err error) {
	s.Helper()
	labCheck(s, err)
}

func (s *migrateScene) crdRef() kube.Ref { return kube.At(kinds.CRD, "", s.addon.CRD()) }

func (s *migrateScene) widgets(version string) dynamic.ResourceInterface {
	return s.lab.Dynamic.Resource(s.addon.Widgets(version)).Namespace(s.name)
}

// apply is an unforced server-side apply by the manager "owner".
func (s *migrateScene) apply(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return s.widgets(u.GroupVersionKind().Version).Apply(s.Context(), u.GetName(), u, metav1.ApplyOptions{FieldManager: "owner"})
}

// each calls do for the Widgets w0 to w(n-1), concurrently.
func (s *migrateScene) each(n int, do func(name string, i int64) error) {
	s.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range int64(n) {
		group.Go(func() error { return do(fmt.Sprint("w", i), i) })
	}
	s.must(group.Wait())
}

// fill has the manager "owner" apply n Widgets in v1, each with its number as its size.
func (s *migrateScene) fill(n int) {
	s.Helper()
	s.each(n, func(name string, i int64) error {
		_, err := s.apply(s.addon.Widget("v1", s.name, name, i))
		return err
	})
}

// checkWhole checks that fill's Widgets have their sizes, and that "owner" alone owns them, unforced.
func (s *migrateScene) checkWhole(n int) {
	s.Helper()
	s.each(n, func(name string, i int64) error {
		widget, err := s.widgets("v2").Get(s.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if size, ok := testaddon.Size(widget); !ok || size != i {
			return fmt.Errorf("%s has lost its size: %v", name, widget.Object["spec"])
		}
		if m := widget.GetManagedFields(); len(m) != 1 || m[0].Manager != "owner" || m[0].APIVersion != widget.GetAPIVersion() ||
			m[0].FieldsV1.GetRawString() != `{"f:spec":{"f:capacity":{}}}` {
			return fmt.Errorf("%s has the managers %v", name, m)
		}
		_, err = s.apply(s.addon.Widget("v2", s.name, name, i+1))
		return err
	})
}

func (s *migrateScene) run(o migrate.Options) migrate.Report {
	s.Helper()
	report, err := migrate.Run(s.Context(), s.client, s.addon.CRD(), o)
	s.must(err)
	return report
}

// refusal runs a migration that must be refused for the cause id.
func (s *migrateScene) refusal(name string, o migrate.Options, id string) event.Cause {
	s.Helper()
	_, err := migrate.Run(s.Context(), s.client, name, o)
	var refused *migrate.Refused
	if !errors.As(err, &refused) || refused.Cause.ID != id || refused.Cause.Fix == "" {
		s.Fatalf("got %#v (%[1]v), want the refusal %s with a fix", err, id)
	}
	return refused.Cause
}

func (s *migrateScene) liveCRD() *unstructured.Unstructured {
	s.Helper()
	live, err := s.client.Get(s.Context(), s.crdRef())
	s.must(err)
	return live
}

// editCRD changes the entries of spec.versions as a person would.
func (s *migrateScene) editCRD(change func(versions []any) []any) {
	s.Helper()
	_, err := s.client.Edit(s.Context(), s.crdRef(), func(u *unstructured.Unstructured) (bool, error) {
		spec := u.Object["spec"].(map[string]any)
		spec["versions"] = change(spec["versions"].([]any))
		return true, nil
	})
	s.must(err)
}

// checkCRD compares the CRD with a summary such as "served [v2], stored [v2], converts false".
func (s *migrateScene) checkCRD(want string) {
	s.Helper()
	d, err := crd.Read(s.liveCRD())
	s.must(err)
	if got := fmt.Sprintf("served %v, stored %v, converts %t", d.Served(), d.Stored, d.Converts); got != want {
		s.Errorf("the CRD has %s, want %s", got, want)
	}
}

// inEtcd counts the Widgets by the version in which they are stored, which no API shows.
func (s *migrateScene) inEtcd() map[string]int {
	s.Helper()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + filepath.Join(s.lab.Dir(), "etcd.sock")}})
	s.must(err)
	defer etcd.Close()
	reply, err := etcd.Get(s.Context(), "/registry/"+s.addon.Group+"/widgets/", clientv3.WithPrefix())
	s.must(err)
	counts := map[string]int{}
	for _, pair := range reply.Kvs {
		var stored metav1.TypeMeta
		s.must(json.Unmarshal(pair.Value, &stored))
		counts[strings.TrimPrefix(stored.APIVersion, s.addon.Group+"/")]++
	}
	return counts
}

func (s *migrateScene) checkStoredOnlyIn(version string) {
	s.Helper()
	if counts := s.inEtcd(); !slices.Equal(slices.Collect(maps.Keys(counts)), []string{version}) {
		s.Errorf("etcd holds %v, want only %s", counts, version)
	}
}

// requestsOf returns what the migrating user asks of the API server during do.
func (s *migrateScene) requestsOf(do func()) []lab.Request {
	s.Helper()
	before, err := s.lab.Requests(s.name)
	s.must(err)
	do()
	after, err := s.lab.Requests(s.name)
	s.must(err)
	return after[len(before):]
}
