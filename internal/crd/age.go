package crd

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// An Age says how one copy of a CRD relates to another.
type Age int

// The ages. Different copies are not the same, but nothing shows which of them is newer.
const (
	Same Age = iota
	Older
	Newer
	Different
)

// CompareCopies says whether a is older or newer than b. It goes by the release that their labels and
// annotations name, then by their latest API version, and then by which has all the fields of the other.
func CompareCopies(a, b *unstructured.Unstructured) Age {
	first, errA := Read(a)
	second, errB := Read(b)
	if errA != nil || errB != nil {
		return Different
	}
	switch release, content := CompareReleases(a, b), compareContent(first, second); {
	case release < 0:
		return Older
	case release > 0 && content == Older:
		return Different // such as a later release of a channel with fewer fields
	case release > 0:
		return Newer
	default:
		return content
	}
}

const (
	appName    = "app.kubernetes.io/name"
	appVersion = "app.kubernetes.io/version"
	chartLabel = "helm.sh/chart"
	// generatorVersion is that of the tool which wrote the CRD, and says nothing of the add-on's.
	generatorVersion = "controller-gen.kubebuilder.io/version"
)

var chartAndVersion = regexp.MustCompile(`^(.*?)-(v?\d+\.\d+\.\d+.*)$`)

// CompareReleases orders two copies by the first label or annotation that gives both a version, and a different one.
// It returns 0 if there is none.
func CompareReleases(a, b *unstructured.Unstructured) int {
	first, second := releases(a), releases(b)
	// The CRD's own version comes before that which a chart stamps on all its objects.
	keys := slices.SortedFunc(maps.Keys(first), func(x, y string) int { return cmp.Or(strings.Count(x, " ")-strings.Count(y, " "), cmp.Compare(x, y)) })
	for _, key := range keys {
		switch other := second[key]; {
		case other == nil:
		case first[key].LessThan(other):
			return -1
		case other.LessThan(first[key]):
			return 1
		}
	}
	return 0
}

// releases returns the versions that a CRD's metadata names. The key of an application's or
// a chart's version includes its name, since two charts number their releases independently.
func releases(u *unstructured.Unstructured) map[string]*version.Version {
	marks := labels.Merge(u.GetLabels(), u.GetAnnotations())
	found, chart := map[string]*version.Version{}, ""
	if parts := chartAndVersion.FindStringSubmatch(marks[chartLabel]); parts != nil {
		chart = parts[1]
		found[chartLabel+" "+chart], _ = version.Parse(parts[2])
	}
	for key, value := range marks {
		switch {
		case key == appVersion:
			found[key+" "+marks[appName]+"/"+chart], _ = version.Parse(value)
		case key != generatorVersion && strings.HasSuffix(key, "version"):
			found[key], _ = version.Parse(value)
		}
	}
	maps.DeleteFunc(found, func(_ string, v *version.Version) bool { return v == nil })
	return found
}

func compareContent(a, b *Definition) Age {
	if order := compareAPIVersions(a.latest(), b.latest()); order != 0 {
		return ageOf(order)
	}
	switch more, fewer := a.hasFieldsOf(b), b.hasFieldsOf(a); {
	case more && !fewer:
		return Newer
	case fewer && !more:
		return Older
	case !more:
		return Different
	}
	if order := compareAPIVersions(a.Storage(), b.Storage()); order != 0 {
		return ageOf(order)
	}
	if a.Namespaced != b.Namespaced || len(a.Versions) != len(b.Versions) || slices.ContainsFunc(a.Versions, func(v Version) bool {
		mine, theirs := a.details[v.Name], b.details[v.Name]
		return !slices.Contains(b.Versions, v) || !mine.equal(theirs) || !slices.Equal(mine.columnPaths, theirs.columnPaths)
	}) {
		return Different
	}
	return Same
}

func ageOf(order int) Age {
	if order < 0 {
		return Older
	}
	return Newer
}

func (d *Definition) latest() string {
	return slices.MaxFunc(d.Versions, func(a, b Version) int { return compareAPIVersions(a.Name, b.Name) }).Name
}

// compareAPIVersions orders versions as they are released. Kubernetes' own order puts v2alpha1 before v1.
func compareAPIVersions(a, b string) int {
	major := func(name string) (n int) {
		_, _ = fmt.Sscanf(name, "v%d", &n) // any other name counts as 0
		return n
	}
	return cmp.Or(cmp.Compare(major(a), major(b)), apiversion.CompareKubeAwareVersionStrings(a, b))
}

// Extends reports whether a CRD has every version of another, and in each of them every field.
func (d *Definition) Extends(other *Definition) bool {
	return d.hasFieldsOf(other) && !slices.ContainsFunc(other.Versions, func(v Version) bool {
		mine, found := d.Version(v.Name)
		return !found || v.Served && !mine.Served
	})
}

// hasFieldsOf looks at the versions that both have.
func (d *Definition) hasFieldsOf(other *Definition) bool {
	for name, mine := range d.details {
		if theirs := other.details[name]; theirs != nil && !hasFields(mine.schema, theirs.schema) {
			return false
		}
	}
	return true
}

// hasFields reports whether a schema has every property of another, and every choice where both list them.
func hasFields(schema, other object) bool {
	properties := manifest.Field[object](schema, "properties")
	for name, theirs := range manifest.Field[object](other, "properties") {
		mine, found := properties[name].(object)
		if inner, _ := theirs.(object); !found || !hasFields(mine, inner) {
			return false
		}
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if inner := manifest.Field[object](other, keyword); inner != nil && !hasFields(manifest.Field[object](schema, keyword), inner) {
			return false
		}
	}
	choices := manifest.Field[[]any](schema, "enum")
	return choices == nil || !slices.ContainsFunc(manifest.Field[[]any](other, "enum"), func(choice any) bool {
		return !slices.ContainsFunc(choices, func(mine any) bool { return sameValue(mine, choice) })
	})
}
