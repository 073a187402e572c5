package real

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/restmapper"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/faulty"
	"github.com/slipway-k8s/slipway/lab/internal/stream"
)

// A life is what every add-on goes through: an install, an upgrade and a delete. After each of the first
// two, the add-on has to work, an identical run may write nothing, and doctor has to be quiet. The delete
// has to leave no webhook configuration or APIService, and to keep the users' objects.
type life struct {
	programs []lab.Program
	// prepare, if set, installs what the add-on needs and is no part of it.
	prepare func(*scene)
	// from and to are two releases of the add-on, under one name.
	from, to slipway.Bundle
	// install, upgrade and remove, if set, take the place of the runs on those bundles.
	install, upgrade, remove run
	// usersObjects is a YAML stream that is stored without Slipway after the install.
	usersObjects string
	// installed and upgraded hold that the add-on's own code is at work.
	installed, upgraded func(*scene)
	// bystander, if set, is what another client lists and writes during the upgrade. None of its requests may fail.
	bystander []bystander.Target
	// losesData accepts what the upgrade's conversion drops.
	losesData bool
	// sharesNoPath is true if the releases have no webhook path in common. The upgrade has to warn of
	// that. The bystander's writes may then fail, until the webhooks have changed.
	sharesNoPath bool
	// deleted, if set, holds more about the end.
	deleted func(*scene)
}

// run goes through the life twice, each time on a new cluster. The second time, each run
// is killed after half as many writes as it made the first time, and is then run again.
func (l life) run(t *testing.T) {
	// These stand if only the second life is run.
	writes := map[string]int{"the install": 30, "the upgrade": 10, "the delete": 10}
	t.Run("unbroken", func(t *testing.T) {
		s := newScene(t, l.programs...)
		l.live(s, func(what string, r run) {
			writes[what] = len(s.writes(func() { s.must(what, r) }))
		})
	})
	t.Run("killed", func(t *testing.T) {
		s := newScene(t, l.programs...)
		l.live(s, func(what string, r run) {
			// The first write takes the lock.
			s.kill(what, r, 1+max(writes[what]/2, 1))
			s.must(what+", run again,", r)
		})
	})
}

func (l life) live(s *scene, finish func(what string, r run)) {
	if l.prepare != nil {
		l.prepare(s)
	}
	before := s.extensions()
	install, upgrade, remove := l.install, l.upgrade, l.remove
	if install == nil {
		install, upgrade, remove = applying(l.from, slipway.ApplyOptions{}), applying(l.to, slipway.ApplyOptions{AcceptDataLoss: l.losesData}), deleting(l.to.Name)
	}

	finish("the install", install)
	s.set(l.usersObjects)
	l.installed(s)
	s.wantNoWrite(install)
	s.wantQuietDoctor()
	kept := s.uids(l.usersObjects)

	if l.sharesNoPath {
		plan, err := s.client.Plan(s.Context(), l.to, slipway.ApplyOptions{})
		if check(s, err); !slices.ContainsFunc(plan.Warnings, func(c slipway.Cause) bool { return c.ID == event.IDWebhookPathChanged }) {
			s.Errorf("the plan of the upgrade warns only of %v", plan.Warnings)
		}
	}
	s.beside(l.bystander, l.sharesNoPath, func() { finish("the upgrade", upgrade) })
	l.upgraded(s)
	s.wantNoWrite(upgrade)
	s.wantQuietDoctor()

	finish("the delete", remove)
	if diff := cmp.Diff(before, s.extensions()); diff != "" {
		s.Errorf("the webhook configurations and APIServices differ (-before the install +after the delete):\n%s", diff)
	}
	if diff := cmp.Diff(kept, s.uids(l.usersObjects)); diff != "" {
		s.Errorf("the users' objects differ (-after the install +after the delete):\n%s", diff)
	}
	if l.deleted != nil {
		l.deleted(s)
	}
}

// kill makes a run until it has sent some writes. Its lock is then released, to spare the wait until that expires.
func (s *scene) kill(what string, r run, after int) {
	s.Helper()
	config, killSwitch := faulty.KillAfter(s.user.Config, after)
	client, err := slipway.New(config, slipway.Options{})
	check(s, err)
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	ended := make(chan struct{})
	s.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		_, err = r(ctx, client, slipway.RunOptions{Timeout: runLimit})
	}()
	select {
	case <-killSwitch.Dead():
	case <-ended:
	}
	writes, killed := killSwitch.Writes()
	if !killed {
		s.Fatalf("%s ended after %d writes, before it could be killed after %d: %v", what, len(writes), after, err)
	}
	s.Logf("%s was killed after write %d, %s", what, after, writes[after-1])
	leases := s.cluster.Client.CoordinationV1().Leases("slipway-system")
	locks, listErr := leases.List(s.Context(), metav1.ListOptions{})
	check(s, listErr)
	for _, lock := range locks.Items {
		_, err := leases.Patch(s.Context(), lock.Name, types.MergePatchType, []byte(`{"spec":{"holderIdentity":null}}`), metav1.PatchOptions{})
		check(s, err)
	}
}

// beside does some work while another client lists and writes targets, and holds that none of its requests fails.
// With sharesNoPath, writes may meet the new pod's 404 or the old pod's closed port, until the changed webhooks have been probed.
func (s *scene) beside(targets []bystander.Target, sharesNoPath bool, work func()) {
	s.Helper()
	if len(targets) == 0 {
		work()
		return
	}
	other, err := bystander.Start(s.Context(), s.cluster.Config, targets...)
	check(s, err)
	defer other.Stop()
	work()
	report := other.Stop()
	if all := slices.Clone(report.Failures); sharesNoPath && len(all) > 0 {
		s.Logf("%d of its requests failed, within %s", len(all), all[len(all)-1].Time.Sub(all[0].Time).Round(100*time.Millisecond))
		report.Failures = slices.DeleteFunc(all, func(f bystander.Failure) bool {
			fault := kube.Classify(f.Err)
			// The old pod has no preStop hook, and closes its port before it has left the Service.
			stopping := fault.Class == kube.WebhookDown && (fault.Call == kube.HungUp || strings.HasSuffix(fault.Message, "connection refused"))
			return strings.HasPrefix(f.Request, "apply ") && (fault.PathNotFound() || stopping) && f.Time.Before(s.webhooksProbed)
		})
	}
	if s.Logf("another client made %d requests", report.Requests); report.Err() != nil {
		s.Error(report.Err())
	}
}

// extensions names the webhook configurations, the APIServices that have a Service, and the CRDs that have a conversion webhook.
func (s *scene) extensions() (names []string) {
	s.Helper()
	for resource, field := range map[string][]string{
		"mutatingwebhookconfigurations.v1.admissionregistration.k8s.io":   {"metadata"},
		"validatingwebhookconfigurations.v1.admissionregistration.k8s.io": {"metadata"},
		"apiservices.v1.apiregistration.k8s.io":                           {"spec", "service"},
		"customresourcedefinitions.v1.apiextensions.k8s.io":               {"spec", "conversion", "webhook"},
	} {
		for _, object := range s.list(resource) {
			if value, _, _ := unstructured.NestedFieldNoCopy(object.Object, field...); value != nil {
				names = append(names, object.GetKind()+"/"+object.GetName())
			}
		}
	}
	slices.Sort(names)
	return names
}

// uids returns the UID of each object of a manifest that exists and is not being deleted, in whichever version is served now.
func (s *scene) uids(manifest string) map[string]types.UID {
	s.Helper()
	objects, err := stream.Decode([]byte(manifest))
	check(s, err)
	groups, err := restmapper.GetAPIGroupResources(s.cluster.Client.Discovery())
	check(s, err)
	mapper, uids := restmapper.NewDiscoveryRESTMapper(groups), map[string]types.UID{}
	for _, object := range objects {
		live, err := s.get(mapper, object)
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			continue
		}
		if check(s, err); live.GetDeletionTimestamp() == nil {
			uids[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = live.GetUID()
		}
	}
	return uids
}

func (s *scene) get(mapper meta.RESTMapper, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	mapping, err := mapper.RESTMapping(schema.GroupKind{Group: object.GroupVersionKind().Group, Kind: object.GetKind()})
	if err != nil {
		return nil, err
	}
	namespace := object.GetNamespace()
	if mapping.Scope == meta.RESTScopeNamespace && namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	return s.cluster.Dynamic.Resource(mapping.Resource).Namespace(namespace).Get(s.Context(), object.GetName(), metav1.GetOptions{})
}
