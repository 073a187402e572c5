package wiring

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Role is what the API server calls an endpoint for.
type Role string

// The roles.
const (
	Mutating   Role = "mutating webhook"
	Validating Role = "validating webhook"
	Conversion Role = "conversion webhook"
	Aggregated Role = "aggregated API"
)

// An Endpoint is a server that the API server calls: one admission webhook, the
// conversion webhook of a CRD, or the backend of an APIService.
type Endpoint struct {
	// Owner is the object that registers the endpoint.
	Owner manifest.ID
	Role  Role
	// Name is the webhook's name, or else the owner's.
	Name string
	// Service is empty where the endpoint has a URL.
	Service   manifest.ID
	Port      int32
	Path, URL string
	CA        []byte
	// Injected is true when an annotation asks someone to fill in the CA.
	// CASource then names the Certificate or Secret that it comes from, if any.
	Injected bool
	CASource manifest.ID
	// Insecure is true when the API server does not verify the endpoint.
	Insecure bool
	// API is the group version of an aggregated API.
	API schema.GroupVersion
	Admission
}

// Admission holds what only admission webhooks have.
type Admission struct {
	Rules                             []admissionv1.RuleWithOperations
	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	FailClosed                        bool
	// PolicyOmitted is true when FailClosed is only the default.
	PolicyOmitted bool
	// Equivalent is true when a rule for one version matches the others too.
	Equivalent bool
	// Conditional is true when matchConditions may skip a request.
	Conditional bool
	// SideEffects is true when the API server refuses dry-runs that match.
	SideEffects bool
}

// String returns the role and the name.
func (e Endpoint) String() string {
	if e.Role == Conversion {
		return "the conversion webhook of " + e.Name
	}
	return string(e.Role) + " " + e.Name
}

// Admits reports whether e is an admission webhook.
func (e Endpoint) Admits() bool { return e.Role == Mutating || e.Role == Validating }

// WorksWithoutService reports whether e is a webhook that lets requests pass while its Service is missing.
func (e Endpoint) WorksWithoutService() bool {
	return e.Admits() && !e.FailClosed && e.Service.Name != "" && !e.CallsAPIServer()
}

// SameTarget reports whether both endpoints have the same address.
func (e Endpoint) SameTarget(other Endpoint) bool {
	return e.Service == other.Service && e.Port == other.Port && e.Path == other.Path && e.URL == other.URL
}

// CallsAPIServer reports whether the API server calls itself for the endpoint.
func (e Endpoint) CallsAPIServer() bool {
	return e.Service == IDOf(kinds.Service, "default", "kubernetes")
}

// Via returns the APIService that such a call is passed on to.
func (e Endpoint) Via() (manifest.ID, bool) {
	parts := strings.Split(e.Path, "/")
	if !e.CallsAPIServer() || len(parts) < 4 || parts[1] != "apis" {
		return manifest.ID{}, false
	}
	return IDOf(kinds.APIService, "", parts[3]+"."+parts[2]), true
}

// Registers reports whether id is a configuration of admission webhooks.
func Registers(id manifest.ID) bool { return Is(id, kinds.Mutating, kinds.Validating) }

// Endpoints returns the endpoints that an object registers, in v1 or v1beta1.
func Endpoints(object *unstructured.Unstructured) []Endpoint {
	if object == nil {
		return nil
	}
	switch id := manifest.IDOf(object); {
	case Is(id, kinds.Mutating):
		return admissionEndpoints(object, Mutating)
	case Is(id, kinds.Validating):
		return admissionEndpoints(object, Validating)
	case Is(id, kinds.CRD) && manifest.Field[string](object.Object, "spec", "conversion", "strategy") == "Webhook":
		return []Endpoint{address(object, Conversion, ConversionConfig(object))}
	case Is(id, kinds.APIService) && manifest.Field[map[string]any](object.Object, "spec", "service") != nil:
		spec := manifest.Field[map[string]any](object.Object, "spec")
		e := address(object, Aggregated, spec)
		e.API = schema.GroupVersion{Group: manifest.Field[string](spec, "group"), Version: manifest.Field[string](spec, "version")}
		e.Insecure, _ = spec["insecureSkipTLSVerify"].(bool)
		return []Endpoint{e}
	}
	return nil
}

// ConversionConfig returns the clientConfig of a CRD's conversion webhook, not a copy.
func ConversionConfig(object *unstructured.Unstructured) map[string]any {
	if config := manifest.Field[map[string]any](object.Object, "spec", "conversion", "webhook", "clientConfig"); config != nil {
		return config
	}
	return manifest.Field[map[string]any](object.Object, "spec", "conversion", "webhookClientConfig")
}

// Entries returns the webhooks of a configuration, not copies.
func Entries(object *unstructured.Unstructured) []map[string]any {
	if object == nil {
		return nil
	}
	return manifest.Maps(object.Object, "webhooks")
}

func admissionEndpoints(object *unstructured.Unstructured, role Role) []Endpoint {
	var endpoints []Endpoint
	// v1beta1 has the opposite defaults.
	modern := object.GroupVersionKind().Version != "v1beta1"
	for _, entry := range Entries(object) {
		e := address(object, role, manifest.Field[map[string]any](entry, "clientConfig"))
		entry = maps.Clone(entry)
		delete(entry, "clientConfig") // a placeholder CA need not be base64
		hook := typed[admissionv1.ValidatingWebhook](entry)
		effects := ptr.Deref(hook.SideEffects, admissionv1.SideEffectClassUnknown)
		e.Name = manifest.Field[string](entry, "name")
		e.Admission = Admission{
			Rules: hook.Rules, NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector,
			FailClosed:    chosen(hook.FailurePolicy, admissionv1.Fail, modern),
			PolicyOmitted: hook.FailurePolicy == nil,
			Equivalent:    chosen(hook.MatchPolicy, admissionv1.Equivalent, modern),
			Conditional:   len(hook.MatchConditions) > 0,
			SideEffects:   effects != admissionv1.SideEffectClassNone && effects != admissionv1.SideEffectClassNoneOnDryRun,
		}
		endpoints = append(endpoints, e)
	}
	return endpoints
}

func chosen[T comparable](value *T, choice T, byDefault bool) bool {
	if value == nil {
		return byDefault
	}
	return *value == choice
}

func address(object *unstructured.Unstructured, role Role, config map[string]any) Endpoint {
	e := Endpoint{Owner: manifest.IDOf(object), Role: role, Name: object.GetName(), URL: manifest.Field[string](config, "url")}
	if ca, err := base64.StdEncoding.DecodeString(manifest.Field[string](config, "caBundle")); err == nil {
		e.CA = ca
	}
	if reference := manifest.Field[map[string]any](config, "service"); reference != nil {
		service := typed[admissionv1.ServiceReference](reference)
		e.Service = IDOf(kinds.Service, service.Namespace, service.Name)
		e.Port, e.Path = cmp.Or(ptr.Deref(service.Port, 0), 443), ptr.Deref(service.Path, "")
	}
	e.Injected, e.CASource = injection(object.GetAnnotations())
	// A chart that brings its own CA may switch injection off with a value such as "none".
	if source := e.CASource; source.Kind != "" && (source.Namespace == "" || source.Name == "") && UsableCA(e.CA, time.Time{}) {
		e.Injected, e.CASource = false, manifest.ID{}
	}
	return e
}

// injection reads the annotations by which a registration asks for its CA. The
// prefix of the key is the API group of whoever issues it.
func injection(annotations map[string]string) (injected bool, source manifest.ID) {
	// Charts name an issuer's former group beside its present one. The first key in order wins.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(annotations))) {
		value := annotations[key]
		group, request, _ := strings.Cut(key, "/")
		namespace, name, _ := strings.Cut(value, "/")
		switch request {
		case "inject-ca-from":
			injected, source = true, manifest.ID{Group: group, Kind: "Certificate", Namespace: namespace, Name: name}
		case "inject-ca-from-secret":
			injected, source = true, cmp.Or(source, IDOf(kinds.Secret, namespace, name))
		case "inject-apiserver-ca", "inject-cabundle":
			injected = injected || value == "true"
		}
	}
	return injected, source
}
