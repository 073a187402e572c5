package wiring

import (
	"crypto/x509"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// UsableCA reports whether a bundle holds a certificate that has not expired.
// Anything else in a manifest is a placeholder.
func UsableCA(bundle []byte, now time.Time) bool {
	certificates, err := cert.ParseCertsPEM(bundle)
	return err == nil && slices.ContainsFunc(certificates, func(c *x509.Certificate) bool { return now.Before(c.NotAfter) })
}

// Issues returns the Secret that a Certificate, of any API group, is issued into.
func Issues(object *unstructured.Unstructured) (manifest.ID, bool) {
	name := manifest.Field[string](object.Object, "spec", "secretName")
	return IDOf(kinds.Secret, object.GetNamespace(), name), name != "" && object.GetKind() == "Certificate"
}
