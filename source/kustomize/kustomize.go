// Package kustomize builds a kustomization with kustomize's own API. The objects
// are those of kubectl kustomize, and keep the file and line that they came from.
// It also applies patches in kustomize's form to the objects of any source.
//
// It may import source and manifest.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/openapi/kubernetesapi"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Dir returns the source that builds the kustomization in a local directory.
// Plugins and helmCharts are off, and files must lie under their kustomization.
func Dir(path string) source.Source { return directory(path) }

type directory string

// building keeps builds apart, since kustomize holds its OpenAPI schema in a global.
var building sync.Mutex

// lockSchema takes that lock, and forgets a schema that an earlier kustomization has brought.
func lockSchema() (unlock func()) {
	building.Lock()
	if openapi.GetSchemaVersion() != kubernetesapi.DefaultOpenAPI {
		openapi.ResetOpenAPI()
	}
	return building.Unlock
}

func (d directory) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	disk, err := d.open(ctx, target)
	if err != nil {
		return nil, err
	}
	files, err := fetch.Await(ctx, func() ([]source.File, error) {
		defer lockSchema()()
		objects, origins, err := disk.buildWithOrigins()
		if err != nil {
			return nil, err
		}
		return disk.files(objects, origins)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", disk.name(disk.kustomization), err)
	}
	return files, nil
}

func (d *disk) build() ([]*resource.Resource, error) {
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(d, d.dir)
	if err != nil || d.errs != nil {
		return nil, d.explain(err)
	}
	return objects.Resources(), nil
}

func (d directory) open(ctx context.Context, target source.Target) (*disk, error) {
	path, names := string(d), konfig.RecognizedKustomizationFileNames()
	if path == "" {
		return nil, errors.New("the path is empty: name a directory that holds a kustomization")
	}
	if address, err := fetch.ParseURL(path); err == nil && address.Host != "" {
		return nil, fmt.Errorf("%s: %s takes a local directory; pass a repository with %s", fetch.Name(address), advice.Kustomize, advice.Git)
	}
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s: %w", source.NameOf(ctx, path), errors.Unwrap(err))
	} else if !info.IsDir() && slices.Contains(names, filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
			return newDisk(ctx, path, name, target)
		}
	}
	return nil, fmt.Errorf("%s: there is no kustomization.yaml in it; pass plain manifests with %s", source.NameOf(ctx, path), advice.Files)
}
