package kube

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Class is a kind of API error.
type Class int

// The classes of API error.
const (
	// None is the class of a nil error.
	None Class = iota
	Other
	// Transient faults may pass by themselves: a lost connection, a busy server.
	Transient
	Throttled
	Unauthorized
	// Forbidden means that the caller lacks a permission.
	Forbidden
	NotFound
	// NotServed means that the kind, not the object, is unknown to the server, as its discovery confirms.
	NotServed
	Exists
	Conflict
	// Expired means that a list or watch has to start again.
	Expired
	Invalid
	// UnknownField means that the server's schema lacks a declared field.
	UnknownField
	Immutable
	// Denied means that a webhook, a policy or a built-in admission plugin said no.
	Denied
	// WebhookDown means that an admission webhook did not answer.
	WebhookDown
	// BadPatch means that the patch of some mutating webhook does not fit the object.
	BadPatch
	// NoDryRun means that a webhook with side effects rules out dry-runs.
	NoDryRun
	// ConversionDown means that a conversion webhook did not answer.
	ConversionDown
	NamespaceMissing
	NamespaceTerminating
	// QuotaPending means that a ResourceQuota has not counted the kind yet.
	QuotaPending
)

// A Fault is an API error, taken apart.
type Fault struct {
	Class Class
	// Webhook is the admission webhook that the error names, if any.
	Webhook string
	// Converts is the kind whose conversion webhook is down, if the error tells.
	Converts schema.GroupKind
	// Call says how far a webhook that is down was reached, and URL where it was called, if the error tells.
	Call Call
	URL  string
	// Fields are the paths that the error blames.
	Fields []string
	// OverQuota is true for the denial by a ResourceQuota that has no room.
	OverQuota bool
	Message   string
}

var (
	webhookDown   = regexp.MustCompile(`failed calling (?:admission )?webhook "([^"]+)"`)
	webhookDenied = regexp.MustCompile(`admission webhook "([^"]+)" denied the request`)
	webhookEffect = regexp.MustCompile(`admission webhook "([^"]+)" does not support dry run`)
	policyDenied  = regexp.MustCompile(`AdmissionPolicy '[^']*'.* denied request`)
	noPermission  = regexp.MustCompile(`User "[^"]*" cannot |is attempting to grant RBAC permissions`)
	undecodable   = regexp.MustCompile(`(?s)failed to convert new object.*unable to convert unstructured object to [^:]*: (.*)`)
	tooLarge      = regexp.MustCompile(`etcdserver: request is too large|trying to send message larger than max`)
	goValue       = regexp.MustCompile(`&value\.valueUnstructured\{Value:(.*?)\}(\n|$)`)
	typedField    = regexp.MustCompile(`(\.[^\s:]+): (?:field not declared in schema|expected |duplicate entries)`)
	immutable     = regexp.MustCompile(`is immutable|cannot change roleRef|may not change once set|may not be changed|updates to .* are forbidden|pod updates may not change`)
)

// LacksParameters reports whether an admission policy denied a request because it cannot find its parameters.
func (f Fault) LacksParameters() bool {
	return f.Webhook == "" && strings.Contains(f.Message, " denied request: failed to configure ")
}

// Classify tells what kind of error err is.
func Classify(err error) Fault {
	if err == nil {
		return Fault{}
	}
	if errors.As(err, new(NotServedError)) {
		return Fault{Class: NotServed, Message: err.Error()}
	}
	if call, ok := errors.AsType[*ConversionError](err); ok {
		return call.fault()
	}
	var api apierrors.APIStatus
	if !errors.As(err, &api) {
		return Fault{Class: transportClass(err), Message: err.Error()}
	}
	status := api.Status()
	fault := ClassifyText(status.Message)
	if fault.Class == Other {
		fault.Class = statusClass(status)
		fault.OverQuota = fault.Class == Denied && strings.Contains(status.Message, "exceeded quota")
	}
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			// A fault at the root of an object has the field "<nil>".
			if cause.Field != "" && cause.Field != "<nil>" {
				fault.Fields = append(fault.Fields, cause.Field)
			}
		}
	}
	return fault
}

// ClassifyText tells what it can from a message alone, as controllers quote
// them in conditions and events. A denial comes first, since a webhook
// chooses its own words and status code.
func ClassifyText(message string) Fault {
	fault := Fault{Class: Other, Message: message}
	if m := webhookDenied.FindStringSubmatch(message); m != nil {
		fault.Class, fault.Webhook = Denied, m[1]
	} else if m := webhookEffect.FindStringSubmatch(message); m != nil {
		fault.Class, fault.Webhook = NoDryRun, m[1]
	} else if m := webhookDown.FindStringSubmatch(message); m != nil {
		fault.Class, fault.Webhook = WebhookDown, m[1]
		fault.Call, fault.URL = callOf(message)
	}
	switch {
	case fault.Class != Other:
	case policyDenied.MatchString(message):
		fault.Class = Denied
	case strings.Contains(message, "conversion webhook for "):
		fault.Class, fault.Converts = ConversionDown, convertedKindIn(message)
		fault.Call, fault.URL = callOf(message)
	case badPatch.MatchString(message):
		fault.Class = BadPatch
	case strings.Contains(message, "status unknown for quota"):
		fault.Class = QuotaPending
	case tooLarge.MatchString(message):
		// The server reports etcd's refusal as a fault of its own, which would be retried.
		fault.Class, fault.Message = Invalid, "the object is too large for etcd, which by default stores up to 1.5 MiB: "+message
	case undecodable.MatchString(message):
		// The server reports a value that does not fit its Go type as its own fault.
		fault.Class, fault.Message = Invalid, "a value has the wrong type or format: "+undecodable.FindStringSubmatch(message)[1]
	case noPermission.MatchString(message):
		fault.Class = Forbidden
	case strings.Contains(message, "failed to create typed patch object"):
		fault.Class, fault.Message = Invalid, goValue.ReplaceAllString(message, "$1$2")
		if strings.Contains(message, "field not declared in schema") {
			fault.Class = UnknownField
		}
		for _, m := range typedField.FindAllStringSubmatch(message, -1) {
			fault.Fields = append(fault.Fields, strings.TrimPrefix(m[1], "."))
		}
	}
	return fault
}

func statusClass(status metav1.Status) Class {
	switch status.Code {
	case http.StatusUnauthorized:
		return Unauthorized
	case http.StatusForbidden:
		if apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, corev1.NamespaceTerminatingCause) {
			return NamespaceTerminating
		}
		return Denied
	case http.StatusNotFound:
		return notFoundClass(status)
	case http.StatusConflict:
		if status.Reason == metav1.StatusReasonAlreadyExists {
			return Exists
		}
		return Conflict
	case http.StatusRequestTimeout:
		return Transient
	case http.StatusGone:
		return Expired
	case http.StatusUnprocessableEntity, http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		if immutable.MatchString(status.Message) {
			return Immutable
		}
		return Invalid
	case http.StatusTooManyRequests:
		// A kind's cache fills in milliseconds, or never if its conversion is
		// dead. Neither is worth the wait that the server asks for.
		if strings.Contains(status.Message, "initializing") {
			return Transient
		}
		return Throttled
	}
	if status.Code >= http.StatusInternalServerError {
		return Transient
	}
	return Other
}

// notFoundClass takes a 404 that names no object for a passing fault: only
// discovery can tell a kind that is not served from a gateway that lost its route.
func notFoundClass(status metav1.Status) Class {
	switch {
	case status.Details == nil || status.Details.Name == "",
		strings.Contains(status.Message, "could not find the requested resource"):
		return Transient
	case status.Details.Kind == "namespaces":
		return NamespaceMissing
	}
	return NotFound
}

// transportClass classifies an error that is not the API server's. Every failure of an HTTP request is a net.Error.
func transportClass(err error) Class {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)), strings.Contains(err.Error(), "getting credentials"):
		return Other
	case errors.As(err, new(net.Error)), errors.Is(err, io.ErrUnexpectedEOF),
		strings.Contains(err.Error(), "http2:"), strings.Contains(err.Error(), "stream error"):
		return Transient
	}
	return Other
}

// Is reports whether err is of one of the classes.
func Is(err error, classes ...Class) bool { return slices.Contains(classes, Classify(err).Class) }

// A NotServedError is a 404 for a kind or a group version that discovery does not list.
type NotServedError struct{ What string }

func (e NotServedError) Error() string { return "the API server does not serve " + e.What }

// Absent reports whether err says that the object, its namespace or its kind does not exist.
// That takes the API server's own word: a Status that names the object, or
// discovery without the kind. Any other 404 may be a gateway's, and is Transient.
func Absent(err error) bool { return Is(err, NotFound, NamespaceMissing, NotServed) }

var unknownVersion = regexp.MustCompile(`convert CR from an invalid group/version: ([^/\s]+)/([a-z0-9-]+)`)

// MissingVersion returns the version that a message says objects are stored in and their CRD lacks, with its group, or nothing.
func MissingVersion(message string) (group, version string) {
	if m := unknownVersion.FindStringSubmatch(message); m != nil {
		return m[1], m[2]
	}
	return "", ""
}

// Escalates reports whether it is the refusal to grant rights that the caller does not hold.
func (f Fault) Escalates() bool {
	return f.Class == Forbidden && strings.Contains(f.Message, "attempting to grant RBAC permissions")
}

var listIndex = regexp.MustCompile(`\[[^\]]*\]`)

// Blames reports whether the error names the field at a path such as "spec.ports[0].name", in any item of its lists.
func (f Fault) Blames(path string) bool {
	return slices.ContainsFunc(f.Fields, func(field string) bool {
		return listIndex.ReplaceAllString(field, "") == listIndex.ReplaceAllString(path, "")
	})
}
