package validate

import (
	"maps"
	"reflect"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway-k8s/slipway/internal/kinds"
)

// An apiService is an APIService, whose Go type is in a module that Slipway has no other use for.
type apiService struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Service struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
		Group                 string `json:"group"`
		Version               string `json:"version"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify"`
		CABundle              []byte `json:"caBundle"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
	} `json:"spec"`
}

// builtinTypes returns the Go type of every kind of object that Kubernetes itself defines.
var builtinTypes = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	types := maps.Clone(scheme.Scheme.AllKnownTypes())
	maps.DeleteFunc(types, func(_ schema.GroupVersionKind, t reflect.Type) bool {
		return !reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]())
	})
	types[kinds.CRD.GroupKind().WithVersion("v1")] = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	types[kinds.CRD.GroupKind().WithVersion("v1beta1")] = reflect.TypeFor[apiextensionsv1beta1.CustomResourceDefinition]()
	types[kinds.APIService.GroupKind().WithVersion("v1")] = reflect.TypeFor[apiService]()
	types[kinds.APIService.GroupKind().WithVersion("v1beta1")] = reflect.TypeFor[apiService]()
	return types
})

// structFields caches the results of fieldsOf.
var structFields sync.Map

// fieldsOf returns the types of a struct's fields by their JSON names.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldsOf(indirect(field.Type)))
		case name != "" && name != "-":
			fields[name] = indirect(field.Type)
		}
	}
	structFields.Store(t, fields)
	return fields
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
