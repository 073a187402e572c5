package certmanager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
)

// manifestURL returns the address of a release's manifest.
func manifestURL(version string) string {
	return "https://github.com/cert-manager/cert-manager/releases/download/" + version + "/cert-manager.yaml"
}

// rendered is a release that has been read. It is a source of its objects as they have been edited.
type rendered struct {
	files    []source.File
	declared []*manifest.Object
	// objects are copies of the declared ones, to be edited.
	objects    []*object
	controller *object
}

// read gets a release, and checks that it is the one that the options name.
func (o Options) read(ctx context.Context, version string, target source.Target) (*rendered, error) {
	from := source.Path(manifestURL(version))
	if o.Source != nil {
		if from = o.Source(version); from == nil {
			return nil, invalid("there is no source for cert-manager "+version, "")
		}
	}
	files, err := from.Read(ctx, target)
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, unreadable(err)
	}
	r, err := parse(files)
	if err != nil {
		return nil, unreadable(err)
	}
	if r.controller.GetNamespace() == "" {
		r.controller.SetNamespace(target.Namespace)
	}
	if got := tag(versionOf(r.controller)); o.Version != "" && got != "" && got != o.Version {
		return nil, invalid(fmt.Sprintf("the source holds cert-manager %s, not %s", got, o.Version), "leave out the version, or name another source")
	}
	if got := r.controller.GetNamespace(); o.Namespace != "" && got != o.Namespace {
		return nil, invalid(fmt.Sprintf("the source puts cert-manager in namespace %s, not %s", got, o.Namespace), "leave out the namespace, or install from the chart")
	}
	if o.ImageRegistry != "" {
		moveImages(r.objects, o.ImageRegistry)
	}
	return r, nil
}

func parse(files []source.File) (*rendered, error) {
	var input []manifest.File
	for _, f := range files {
		input = append(input, manifest.File{Name: f.Name, Data: f.Data, Discovered: f.Discovered, Lines: f.Lines})
	}
	parsed, err := manifest.Parse(input)
	if err != nil {
		return nil, err
	}
	r := &rendered{files: files, declared: parsed.Objects}
	for _, o := range parsed.Objects {
		r.objects = append(r.objects, o.DeepCopy())
	}
	if r.controller = controller.among(r.objects); r.controller == nil {
		return nil, manifest.Problems{{Cause: "the source has no Deployment of cert-manager's controller", Fix: "name cert-manager's chart or release manifest"}}
	}
	return r, nil
}

// Read passes on the files that were not edited. In the others, every field takes the line of its object.
func (r *rendered) Read(context.Context, source.Target) ([]source.File, error) {
	edited := map[string]bool{}
	for i, o := range r.declared {
		edited[o.Origin.File] = edited[o.Origin.File] || !reflect.DeepEqual(o.Object, r.objects[i].Object)
	}
	files := slices.DeleteFunc(slices.Clone(r.files), func(f source.File) bool { return edited[f.Name] })
	for i, o := range r.declared {
		if !edited[o.Origin.File] {
			continue
		}
		data, err := json.Marshal(r.objects[i].Object)
		if err != nil {
			return nil, err
		}
		files = append(files, source.File{Name: o.Origin.File, Data: data, Lines: []int{o.Origin.Line}})
	}
	for _, f := range r.files {
		files[0].Secrets, files[0].Release = slices.Concat(files[0].Secrets, f.Secrets), cmp.Or(files[0].Release, f.Release)
	}
	return files, nil
}

func unreadable(err error) error {
	return &slipway.InputError{Problems: input.Causes("bad-input", input.ProblemsOf(err))}
}
