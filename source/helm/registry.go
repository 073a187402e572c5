package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// An artifact is a chart in an OCI registry. It is pulled with the library
// beneath Helm's client, which has no context, no size limit, and no eye for
// tags that start with a v.
type artifact struct {
	url *url.URL
	// repository is HOST/PATH. reference is a tag or a digest, or empty to choose by version.
	repository, reference, version string
	plainHTTP                      bool
}

func (c Chart) inRegistry(address string) (origin, error) {
	u, err := fetch.ParseURL(address)
	if err != nil {
		return origin{}, err
	}
	path, digest, _ := strings.Cut(u.Path, "@")
	path, tag, _ := strings.Cut(path, ":")
	if tag != "" && c.Version != "" && c.Version != tag {
		return origin{}, fmt.Errorf("%s: the tag is not the version asked for, %s; give only one of them", fetch.Name(u), c.Version)
	}
	a := artifact{url: u, repository: u.Host + path, reference: cmp.Or(digest, tag), version: c.Version, plainHTTP: c.PlainHTTP}
	from := origin{name: fetch.Name(u), chart: path[strings.LastIndex(path, "/")+1:], version: c.Version, download: a.download}
	if isExact(tag) {
		from.version = tag
	}
	from.byVersion, from.versions = a.reference == "", a.versions
	from.exact = digest != "" || isExact(from.version)
	return from, nil
}

func (a artifact) download(ctx context.Context, p part) (data []byte, err error) {
	err = a.connect(ctx, func(repo *remote.Repository) (err error) {
		data, err = a.pull(ctx, repo, p)
		return err
	})
	return data, err
}

func (a artifact) versions(ctx context.Context) (versions []string, err error) {
	err = a.connect(ctx, func(repo *remote.Repository) (err error) {
		versions, err = a.tagged(ctx, repo)
		return err
	})
	return versions, err
}

// connect calls use with the registry's repository, and again after a fault that may clear.
func (a artifact) connect(ctx context.Context, use func(*remote.Repository) error) error {
	repo, err := remote.NewRepository(a.repository)
	if err != nil {
		return err
	}
	credential, err := a.credential()
	if err != nil {
		return fmt.Errorf("cannot read the registry credentials: %w", err)
	}
	client := fetch.NewClient()
	client.Archive = true
	web := client.HTTP()
	defer web.CloseIdleConnections()
	repo.PlainHTTP, repo.Client = a.plainHTTP, &auth.Client{Client: web, Credential: credential, Cache: auth.NewCache()}
	return client.Retry.Do(ctx, func() error {
		err := use(repo)
		if host := a.url.Hostname(); errors.Is(err, http.ErrSchemeMismatch) && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
			repo.PlainHTTP = true
			err = use(repo)
		}
		return registryCause(err)
	})
}

// credential looks where Helm does: at helm registry login, then at docker login.
func (a artifact) credential() (auth.CredentialFunc, error) {
	if password, ok := a.url.User.Password(); ok {
		return auth.StaticCredential(a.url.Host, auth.Credential{Username: a.url.User.Username(), Password: password}), nil
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	store, err := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(registry.CredentialsFileBasename)), options)
	if err != nil {
		return nil, err
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		return credentials.Credential(credentials.NewStoreWithFallbacks(store, docker)), nil
	}
	return credentials.Credential(store), nil
}

func (a artifact) pull(ctx context.Context, repo *remote.Repository, p part) ([]byte, error) {
	reference, err := a.resolve(ctx, repo)
	if err != nil {
		return nil, err
	}
	// A tag cannot hold the + of a version, so Helm writes _.
	_, data, err := oras.FetchBytes(ctx, repo, strings.ReplaceAll(reference, "+", "_"), oras.DefaultFetchBytesOptions)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, fmt.Errorf("the registry has %w %s of this chart; check the name, and whether the tag starts with a v", ErrNoVersion, reference)
	} else if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("the registry's manifest is not valid: %w", err)
	}
	types, absent := []string{registry.ChartLayerMediaType, registry.LegacyChartLayerMediaType}, "this is an image or another artifact, not a Helm chart"
	if p == provenanceFile {
		types, absent = []string{registry.ProvLayerMediaType}, "the chart was pushed without one"
	}
	for _, layer := range manifest.Layers {
		if !slices.Contains(types, layer.MediaType) {
			continue
		}
		if layer.Size > fetch.MaxSize {
			return nil, fetch.ErrTooLarge
		}
		return content.FetchAll(ctx, repo, layer)
	}
	return nil, errors.New(absent)
}

func (a artifact) resolve(ctx context.Context, repo *remote.Repository) (string, error) {
	if a.reference != "" || isExact(a.version) {
		return cmp.Or(a.reference, a.version), nil
	}
	versions, err := a.tagged(ctx, repo)
	if err != nil {
		return "", err
	}
	return pickVersion(versions, a.version)
}

// tagged returns the versions among the repository's tags.
func (a artifact) tagged(ctx context.Context, repo *remote.Repository) (versions []string, _ error) {
	tags, err := orasregistry.Tags(ctx, repo)
	for _, tag := range tags {
		if version := strings.ReplaceAll(tag, "_", "+"); isExact(version) || tag == a.version {
			versions = append(versions, version)
		}
	}
	return versions, err
}

// registryCause drops addresses, since a redirect to a blob is signed.
func registryCause(err error) error {
	response, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), refused && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden):
		return errors.New("the registry refused access; check the chart's name, and run helm registry login")
	case refused:
		return &fetch.StatusError{Code: response.StatusCode}
	}
	return fetch.WithoutURL(err)
}
