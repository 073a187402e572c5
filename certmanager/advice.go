package certmanager

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
)

// A stop is a release that an upgrade from before one version to another has to pass through.
type stop struct {
	before, reaching, at string
	why                  string
	// skippable is true where skipping costs something but works.
	skippable bool
}

var stops = []stop{
	{"v1.0.0", "v1.6.0", "v1.5.5", "it is the last release to serve both the old API versions and v1", false},
	{"v1.12.17", "v1.13.0", "v1.12.17", "otherwise some certificates may be issued again", true},
}

// toAvoid holds the releases whose own notes say to take a later patch.
var toAvoid = map[string]string{
	"v1.14.0": "its start-up check works only in the namespace cert-manager, and its CA and self-signed issuers copy the critical flag from the request",
	"v1.14.1": "its CA and self-signed issuers copy the critical flag from the request",
	"v1.14.2": "its cainjector lacks the defaults for leader election, and its keystores lack some CAs",
	"v1.14.3": "its cainjector lacks the defaults for leader election, and its keystores lack some CAs",
	"v1.19.0": "its CRDs default issuerRef's kind and group, which issues certificates again",
}

// withoutIngressClass holds the releases that fail only some users, and so get a warning.
var withoutIngressClass = []string{"v1.5.4", "v1.6.0", "v1.6.1"}

// behaviourChanges holds the changes of behaviour that an upgrade to or past a release brings.
var behaviourChanges = [][2]string{
	{"v1.8.0", "a Certificate's spec.privateKey.rotationPolicy must be Never or Always"},
	{"v1.13.0", "the chart's featureGates no longer reach the webhook, and a request may hold no key usage that its CertificateRequest lacks"},
	{"v1.14.0", "the start-up check has an image of its own, which a mirror needs too"},
	{"v1.15.0", "Gateway API support needs the flag --enable-gateway-api"},
	{"v1.16.0", "the chart refuses values that its schema lacks, and the Venafi issuer may fail renewals that it used to allow"},
	{"v1.17.0", "RSA keys of 3072 and 4096 bits sign with SHA-384 and SHA-512"},
	{"v1.18.0", "a Certificate without spec.privateKey.rotationPolicy gets a new key at each renewal, one without spec.revisionHistoryLimit keeps one request, and an HTTP-01 challenge's Ingress has the path type Exact"},
	{"v1.19.0", "the ACME client's metrics have the label action instead of path"},
	{"v1.20.0", "the containers run as user and group 65532, and the feature gate DefaultPrivateKeyRotationPolicyAlways cannot be switched off"},
	{"v1.21.0", "the controller may no longer create tokens for its own ServiceAccount, its metrics port is called http-metrics, and the chart refuses the Prometheus monitors' path and targetPort"},
}

// A move is a change of release. Either end is nil where it is absent or unknown.
type move struct{ from, to *version.Version }

func (m move) crosses(before, reaching string) bool {
	return older(m.from, parseVersion(before)) && m.to != nil && m.to.AtLeast(parseVersion(reaching))
}

// advise adds what the table of releases has to say about a move.
func (p *Plan) advise(m move, kubernetes *version.Version) {
	if m.to == nil {
		p.warn("version-unknown", "the cert-manager version of the source is unknown, so the version checks are skipped", "tag its images with the cert-manager version")
		return
	}
	p.adviseOnCluster(m.to, kubernetes)
	release, _ := releaseOf(m.to)
	if slices.Contains(withoutIngressClass, tag(m.to)) {
		p.warn("release-to-avoid", "cert-manager "+tag(m.to)+" omits the ingress class annotation from HTTP-01 challenges, which several ingress controllers need", "install "+release.Version+" instead")
	}
	if why, bad := toAvoid[tag(m.to)]; bad {
		p.refuseRisk("release-to-avoid", "cert-manager "+tag(m.to)+" has a known problem: "+why, "install "+release.Version+" instead", p.options.AllowRisky || tag(m.from) == tag(m.to))
	}
	if m.crosses("v0.11.0", "v0.11.0") {
		p.refuse("no-upgrade-path", "cert-manager "+tag(m.from)+" cannot be upgraded in place, since v0.11 moved to another API group",
			"back up its objects, remove it, install the new release, and restore them as cert-manager.io objects")
		return
	}
	p.adviseOnStops(m)
	for _, news := range behaviourChanges {
		if m.crosses(news[0], news[0]) {
			p.warn("changed-behaviour", "from cert-manager "+news[0]+" on, "+news[1], "see https://cert-manager.io/docs/releases/")
		}
	}
}

func (p *Plan) adviseOnStops(m move) {
	for _, s := range stops {
		if !m.crosses(s.before, s.reaching) {
			continue
		}
		p.Stops = append(p.Stops, s.at)
		message := fmt.Sprintf("the upgrade from cert-manager %s to %s must go through %s first: %s", tag(m.from), tag(m.to), s.at, s.why)
		if fix := "first install " + s.at; s.skippable {
			p.refuseRisk("needs-stop", message, fix, p.options.AllowRisky)
		} else {
			p.refuse("needs-stop", message, fix)
		}
	}
}

// adviseOnCluster only warns: a release usually works beyond the range that its maintainers test.
func (p *Plan) adviseOnCluster(v, kubernetes *version.Version) {
	release, known := releaseOf(v)
	p.Tested = release.Version == tag(v) && slices.Contains(release.Tested, minor(kubernetes))
	switch best := newestFor(kubernetes); {
	case !known:
		p.warn("release-unknown", "cert-manager "+tag(v)+" is a version that Slipway does not know", "check that it supports Kubernetes "+minor(kubernetes))
	case !release.supports(kubernetes) && !p.Tested:
		fix := "install " + best + " instead"
		if best == release.Version {
			fix = "Slipway knows no version of cert-manager that supports this cluster"
		}
		p.warn("unsupported-kubernetes", fmt.Sprintf("cert-manager %s supports Kubernetes %s to %s, and this is %s", minor(v), release.MinKubernetes, release.MaxKubernetes, minor(kubernetes)), fix)
	}
}

// refuseRisk refuses a risk, or only warns of it if it is accepted.
func (p *Plan) refuseRisk(id, message, fix string, accepted bool) {
	if accepted {
		p.warn(id, message, fix)
	} else {
		p.refuse(id, message, fix+", or "+advice.Pass(advice.AllowRisky))
	}
}

func (p *Plan) warn(id, message, fix string) {
	p.Warnings = append(p.Warnings, slipway.Cause{ID: id, Message: message, Fix: fix})
}

func (p *Plan) refuse(id, message, fix string) {
	p.Refusals = append(p.Refusals, slipway.Cause{ID: id, Message: message, Fix: fix})
}
