package validate

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	kubeversion "k8s.io/apimachinery/pkg/version"
	baseversion "k8s.io/component-base/version"
)

// latest returns the version of Kubernetes whose types Slipway was built with.
var latest = sync.OnceValue(func() *version.Version { return version.MustParse(baseversion.DefaultKubeBinaryVersion) })

// newer reports whether a version, which may be nil, is a later minor release than that.
func newer(v *version.Version) bool { return v != nil && v.Minor() > latest().Minor() }

// A lifetime holds the minor releases of Kubernetes that first served an API, and that first did not. Zero is for unknown or never.
type lifetime struct{ introduced, removed uint }

func (l lifetime) serves(minor uint) bool {
	return minor >= l.introduced && (l.removed == 0 || minor < l.removed)
}

// lifetimes holds that of every built-in API. Most come from client-go, and the rest are those that it has dropped or never had.
var lifetimes = sync.OnceValue(func() map[schema.GroupVersionKind]lifetime {
	all := map[schema.GroupVersionKind]lifetime{}
	for gvk, goType := range builtinTypes() {
		all[gvk] = lifetimeOf(reflect.New(goType).Interface())
	}
	add := func(apiVersion, kind string, introduced, removed uint) {
		all[schema.FromAPIVersionAndKind(apiVersion, kind)] = lifetime{introduced, removed}
	}
	add("apiregistration.k8s.io/v1beta1", "APIService", 7, 22)
	add("autoscaling/v2beta1", "HorizontalPodAutoscaler", 8, 25)
	add("autoscaling/v2beta2", "HorizontalPodAutoscaler", 12, 26)
	add("batch/v2alpha1", "CronJob", 5, 21)
	add("extensions/v1beta1", podSecurityPolicy, 3, 16)
	add("policy/v1beta1", podSecurityPolicy, 10, 25)
	return all
})

const podSecurityPolicy = "PodSecurityPolicy"

func lifetimeOf(object any) (l lifetime) {
	if o, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, minor := o.APILifecycleIntroduced()
		l.introduced = uint(minor)
	}
	if o, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, minor := o.APILifecycleRemoved()
		l.removed = uint(minor)
	}
	return l
}

// firstWithoutNewBetas is the minor release from which on a new beta API is off by default.
const firstWithoutNewBetas = 24

// ServedAPIs returns what a version of Kubernetes serves by default, as GROUP/VERSION and GROUP/VERSION/KIND.
func ServedAPIs(v *version.Version) (apis []string) {
	for gvk, l := range lifetimes() {
		off := strings.Contains(gvk.Version, "alpha") || strings.Contains(gvk.Version, "beta") && l.introduced >= firstWithoutNewBetas
		if l.serves(v.Minor()) && !off {
			apis = append(apis, gvk.GroupVersion().String(), gvk.GroupVersion().String()+"/"+gvk.Kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// Unserved says why a version of Kubernetes does not serve a kind of one of its own groups, and returns false
// if it does. With a nil version, an API that has been removed is a warning, since the cluster may be older.
func Unserved(gvk schema.GroupVersionKind, v *version.Version) (Problem, bool) {
	minor := cmp.Or(v, latest()).Minor()
	l, known := lifetimes()[gvk]
	if known && l.serves(minor) {
		return Problem{}, false
	}
	p := Problem{ID: NotServed, Path: "apiVersion", Fix: replacement(gvk, minor)}
	switch {
	case !known:
		return unknownAPI(p, gvk, v), true
	case minor < l.introduced:
		p.Predicate = fmt.Sprintf("uses %s, in which Kubernetes serves that kind only from 1.%d on, and this is 1.%d", gvk.GroupVersion(), l.introduced, minor)
	default:
		p.Predicate = fmt.Sprintf("uses %s, in which Kubernetes no longer serves that kind as of 1.%d", gvk.GroupVersion(), l.removed)
		if v == nil {
			p.Doubt = "an older cluster serves it"
		} else if l.removed > latest().Minor() {
			p.Doubt = "that removal was only planned when this Slipway was built"
		}
	}
	return p, true
}

// unknownAPI completes the problem of an API that no known release of Kubernetes has.
func unknownAPI(p Problem, gvk schema.GroupVersionKind, v *version.Version) Problem {
	p.Predicate = fmt.Sprintf("uses %s, in which Kubernetes has no such kind", gvk.GroupVersion())
	var names []string
	for other := range lifetimes() {
		if other.GroupVersion() == gvk.GroupVersion() {
			names = append(names, other.Kind)
		}
	}
	slices.Sort(names)
	if meant := nearest(gvk.Kind, names); meant != "" && len(versionsOf(gvk.Kind)) == 0 {
		p.Path, p.Fix = "kind", "change kind to "+meant
	}
	if newer(v) {
		p.Doubt = newerDoubt()
	} else if strings.Contains(gvk.Version, "alpha") {
		p.Doubt = "an older cluster may serve it as an alpha API"
	}
	return p
}

// versionsOf returns the APIs that have a kind, the most stable first.
func versionsOf(kind string) (found []schema.GroupVersionKind) {
	for gvk := range lifetimes() {
		if gvk.Kind == kind {
			found = append(found, gvk)
		}
	}
	slices.SortFunc(found, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(kubeversion.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(b.Group, a.Group))
	})
	return found
}

// replacement says what to write instead of an API, for a minor release that does not serve it.
func replacement(gvk schema.GroupVersionKind, minor uint) string {
	// A beta of the same major version, such as autoscaling/v2beta2, has more of the same fields than an earlier stable one.
	candidates := versionsOf(gvk.Kind)
	related := slices.DeleteFunc(slices.Clone(candidates), func(other schema.GroupVersionKind) bool { return !strings.HasPrefix(other.Version, gvk.Version+"beta") })
	for _, other := range append(related, candidates...) {
		if lifetimes()[other].serves(minor) && !strings.Contains(other.Version, "alpha") {
			return fmt.Sprintf("convert the object to %s, or use a release of the add-on that supports this cluster", other.GroupVersion())
		}
	}
	if gvk.Kind == podSecurityPolicy {
		return "remove it, and use Pod Security Admission instead"
	}
	return "check apiVersion and kind, or use a release of the add-on that supports this cluster"
}
