package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// migrateV1beta1 takes a CRD whose schemas are not structural from v1 to v2, by way of its staged form.
func migrateV1beta1(t *testing.T, c *lab.Cluster) {
	client, err := cluster.New(c.Config)
	s := &migrateScene{TB: t, lab: c, addon: testaddon.Options{Name: "mig-beta"}.Complete(), name: "default", client: client}
	s.must(err)
	declare := func(version string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		s.must(yaml.Unmarshal(fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  names: {kind: Widget, plural: widgets}
  version: %s
  versions: [{name: %[3]s, served: true, storage: true}]
  subresources: {status: {}}
  validation: {openAPIV3Schema: {description: %[3]s, properties: {spec: {required: [size]}}}}`, s.addon.CRD(), s.addon.Group, version), &u.Object))
		return u
	}
	live := s.writeCRD(declare("v1"))
	s.awaitListing("v1", true)
	s.fill(3)
	s.writeCRD(crd.Stage(declare("v2"), live, true))
	s.checkCRD("served [v2 v1], stored [v1], converts false")

	s.run(migrate.Options{To: "v2", Remove: []string{"v1"}})
	d, err := crd.Read(s.writeCRD(declare("v2")))
	s.must(err)
	if !slices.Equal(d.Versions, []crd.Version{{Name: "v2", Served: true, Storage: true}}) {
		t.Errorf("the CRD has %v", d.Versions)
	}
	s.checkStoredOnlyIn("v2")
	s.must(lab.Eventually(t.Context(), func(context.Context) error {
		widget := s.addon.Widget("v1", s.name, "w0", 7)
		widget.SetAPIVersion(s.addon.Group + "/v2")
		_, err := s.apply(widget)
		return err
	}))
}

func migrateRefOf(declared *unstructured.Unstructured) kube.Ref {
	resource := kinds.CRD
	resource.Version = declared.GroupVersionKind().Version
	return kube.At(resource, "", declared.GetName())
}

// writeCRD applies a CRD, after its replacement if it needs one.
func (s *migrateScene) writeCRD(declared *unstructured.Unstructured) *unstructured.Unstructured {
	s.Helper()
	_, err := s.client.Edit(s.Context(), migrateRefOf(declared), func(live *unstructured.Unstructured) (bool, error) {
		replacement := crd.Replacement(declared, live)
		if replacement != nil {
			*live = *replacement
		}
		return replacement != nil, nil
	})
	s.must(err)
	live, err := s.client.Apply(s.Context(), migrateRefOf(declared), declared)
	s.must(err)
	return live
}

// migrateCertManagerCRDs takes the Certificate CRD, with no objects, from v1beta1 to its one version of today.
func migrateCertManagerCRDs(t *testing.T, c *lab.Cluster) {
	client, err := cluster.New(c.Config)
	s := &migrateScene{TB: t, lab: c, client: client}
	s.must(err)
	for _, release := range []string{"v0.11.0", "v0.15.1", "v0.16.1", "v1.1.0", "v1.7.1"} {
		declared := migrateCertificateCRD(s, release)
		desired, err := crd.Read(declared)
		s.must(err)
		live, err := client.Get(t.Context(), migrateRefOf(declared))
		s.must(err)
		if len(desired.Versions) > 1 {
			s.writeCRD(crd.Stage(declared, live, false))
		} else if live != nil {
			_, err := migrate.Run(t.Context(), client, desired.Name, migrate.Options{Remove: []string{"v1alpha2", "v1alpha3", "v1beta1"}, Unwire: true})
			s.must(err)
		}
		got, err := crd.Read(s.writeCRD(declared))
		s.must(err)
		audit, err := crd.NewAudit(got, desired)
		s.must(err)
		if audit.Needed() || !slices.Equal(got.Versions, desired.Versions) || got.Converts != desired.Converts {
			t.Errorf("at %s the CRD has %v, converts: %t, and other schemas in %v", release, got.Versions, got.Converts, audit.Versions())
		}
	}
}

func migrateCertificateCRD(s *migrateScene, release string) *unstructured.Unstructured {
	data, err := os.ReadFile(corpus(s, "cert-manager/"+release+".yaml"))
	s.must(err)
	bundle, err := manifest.Parse([]manifest.File{{Name: release, Data: data}})
	s.must(err)
	i := slices.IndexFunc(bundle.Objects, func(o *manifest.Object) bool { return o.GetName() == "certificates.cert-manager.io" })
	return &bundle.Objects[i].Unstructured
}
