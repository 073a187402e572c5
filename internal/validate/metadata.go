package validate

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A textRule says which texts Kubernetes allows in some place, and how to write one.
type textRule struct {
	faults func(string) []string
	fix    string
}

var (
	subdomain  = textRule{content.IsDNS1123Subdomain, "use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end"}
	labelValue = textRule{content.IsLabelValue, "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"}
	labelKey   = textRule{content.IsLabelKey, labelValue.fix + ", after an optional prefix such as example.com/"}
	// The prefix of an annotation's key may have capitals.
	annotationKey = textRule{func(key string) []string { return content.IsLabelKey(strings.ToLower(key)) }, labelKey.fix}
)

// domainNamed lists the built-in kinds whose names are domain names, beyond those that package manifest already holds to that.
var domainNamed = []string{"HorizontalPodAutoscaler", "EndpointSlice", "Ingress", "IngressClass", "NetworkPolicy", "StorageClass", "PriorityClass", "RuntimeClass", "Lease"}

// check returns the problem of a text that breaks the rule, if it does.
func (r textRule) check(text, what, path string) []Problem {
	if len(r.faults(text)) == 0 {
		return nil
	}
	return []Problem{{ID: InvalidMetadata, Path: path, Predicate: fmt.Sprintf("has an invalid %s at %s", what, path), Fix: r.fix}}
}

// foreignMetadata checks the metadata of an object that has no Go type.
func (v *validator) foreignMetadata(u *unstructured.Unstructured, hasDomainName bool) []Problem {
	return append(v.doubtIfNewer(checkType(u.Object["metadata"], reflect.TypeFor[metav1.ObjectMeta](), "metadata")), metadata(u, hasDomainName)...)
}

// metadata checks the values in an object's metadata, as far as they have the right types.
func metadata(u *unstructured.Unstructured, hasDomainName bool) []Problem {
	problems := labelsAndAnnotations(manifest.Field[map[string]any](u.Object, "metadata"), "metadata")
	if hasDomainName {
		problems = append(problems, subdomain.check(u.GetName(), "name", "metadata.name")...)
	}
	for i, finalizer := range u.GetFinalizers() {
		problems = append(problems, labelKey.check(finalizer, "finalizer", fmt.Sprintf("metadata.finalizers[%d]", i))...)
	}
	return problems
}

// labelsAndAnnotations checks the labels and annotations in the metadata at a path.
func labelsAndAnnotations(metadata map[string]any, path string) (problems []Problem) {
	for key, value := range manifest.Field[map[string]any](metadata, "labels") {
		text, _ := value.(string)
		at := path + ".labels[" + key + "]"
		problems = append(append(problems, labelKey.check(key, "label key", at)...), labelValue.check(text, "label value", at)...)
	}
	size := 0
	for key, value := range manifest.Field[map[string]any](metadata, "annotations") {
		text, _ := value.(string)
		size += len(key) + len(text)
		problems = append(problems, annotationKey.check(key, "annotation key", path+".annotations["+key+"]")...)
	}
	if limit := apivalidation.TotalAnnotationSizeLimitB; size > limit {
		problems = append(problems, Problem{
			ID: InvalidMetadata, Path: path + ".annotations", Predicate: fmt.Sprintf("has %d bytes at %s.annotations, and at most %d are allowed", size, path, limit),
			Fix: "move the large value to a ConfigMap",
		})
	}
	return problems
}
