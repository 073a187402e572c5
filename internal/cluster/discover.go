package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/memo"
)

// groupTimeout bounds the wait for one group, behind which a dead APIService may hang.
const groupTimeout = 5 * time.Second

type resourceLists = map[schema.GroupVersion]*metav1.APIResourceList

// Discover returns what the cluster serves. A group that does not answer is
// listed as undiscovered and fails nothing. Servers before 1.27 take a request
// for each group version; if groups are given, only those are asked for there.
func (c *Client) Discover(ctx context.Context, groups ...string) (*kinds.Catalog, error) {
	return c.StartDiscovery(ctx)(groups...)
}

// StartDiscovery begins the part of Discover that is the same for any groups, and returns a function that does the rest.
func (c *Client) StartDiscovery(ctx context.Context) func(groups ...string) (*kinds.Catalog, error) {
	listed := memo.Start(func() (groupList, error) { return c.listGroups(ctx) })
	return func(groups ...string) (*kinds.Catalog, error) {
		list, err := listed()
		if err != nil {
			return nil, fmt.Errorf("cannot reach the API server at %s: %w", c.base.Redacted(), err)
		}
		return c.catalogOf(ctx, list, groups), context.Cause(ctx)
	}
}

// A groupList is the API server's first answer in a discovery. Its resources are nil before 1.27.
type groupList struct {
	*metav1.APIGroupList
	resources resourceLists
	stale     map[schema.GroupVersion]error
}

func (c *Client) listGroups(ctx context.Context) (list groupList, _ error) {
	err := backoff{}.retry(ctx, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		list.APIGroupList, list.resources, list.stale, err = c.discovery.GroupsAndMaybeResourcesWithContext(ctx)
		// client-go takes a 404 for /api, and JSON of any shape, for a server without those groups.
		if err == nil && (len(list.Groups) < 2 || !slices.Contains(groupVersions(list.APIGroupList), corev1.SchemeGroupVersion)) {
			return badGateway("discovery lacks Kubernetes' own API groups")
		}
		return err
	})
	return list, err
}

func (c *Client) catalogOf(ctx context.Context, list groupList, groups []string) *kinds.Catalog {
	catalog := &kinds.Catalog{Undiscovered: map[schema.GroupVersion]bool{}}
	for gv := range list.stale {
		catalog.Undiscovered[gv] = true
	}
	versions, lists := groupVersions(list.APIGroupList), list.resources
	if lists == nil {
		versions = slices.DeleteFunc(versions, func(gv schema.GroupVersion) bool {
			return len(groups) > 0 && !slices.Contains(groups, gv.Group)
		})
		lists = c.askGroups(ctx, versions, catalog.Undiscovered)
	}
	for _, gv := range versions {
		addResources(catalog, gv, lists[gv])
	}
	return catalog
}

func groupVersions(list *metav1.APIGroupList) []schema.GroupVersion {
	var versions []schema.GroupVersion
	for _, group := range list.Groups {
		for _, v := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: v.Version})
		}
	}
	return versions
}

func (c *Client) askGroups(ctx context.Context, versions []schema.GroupVersion, silent map[schema.GroupVersion]bool) resourceLists {
	lists := resourceLists{}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, gv := range versions {
		wg.Go(func() {
			list, err := c.Resources(ctx, gv)
			mu.Lock()
			defer mu.Unlock()
			if lists[gv] = list; err != nil && !kube.Absent(err) {
				silent[gv] = true
			}
		})
	}
	wg.Wait()
	return lists
}

// Resources asks one group version, once, for its resources. For an aggregated
// API the request reaches the backend.
func (c *Client) Resources(ctx context.Context, gv schema.GroupVersion) (list *metav1.APIResourceList, err error) {
	ctx, cancel := Within(ctx, groupTimeout)
	defer cancel()
	err = backoff{probe: true}.retry(ctx, func() (err error) {
		list, err = c.resources(ctx, gv)
		return err
	})
	return list, err
}

// resources is one attempt of Resources.
func (c *Client) resources(ctx context.Context, gv schema.GroupVersion) (*metav1.APIResourceList, error) {
	r := request{method: http.MethodGet, path: kube.GroupPath(gv.Group, gv.Version), accept: jsonType + ", */*", probe: true}
	body, err := c.once(ctx, r)
	if apierrors.IsNotFound(err) {
		return nil, c.checkGroupNotFound(ctx, r, gv, err)
	} else if err != nil {
		return nil, err
	}
	list := &metav1.APIResourceList{}
	if json.Unmarshal(body, list) != nil || list.Kind != "APIResourceList" && list.GroupVersion == "" {
		return nil, unreadable(r)
	}
	return list, nil
}

// Lookup asks the server, once, whether it serves a kind now.
func (c *Client) Lookup(ctx context.Context, gvk schema.GroupVersionKind) (kinds.Resource, bool, error) {
	list, err := c.Resources(ctx, gvk.GroupVersion())
	if err != nil && !kube.Absent(err) {
		return kinds.Resource{}, false, err
	}
	var catalog kinds.Catalog
	addResources(&catalog, gvk.GroupVersion(), list)
	resource, ok := catalog.Find(gvk)
	return resource, ok, nil
}

func addResources(catalog *kinds.Catalog, gv schema.GroupVersion, list *metav1.APIResourceList) {
	if list == nil {
		return
	}
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			catalog.Add(kinds.Resource{
				Group: gv.Group, Version: gv.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced,
				ReadOnly: !slices.Contains(r.Verbs, "list") || !slices.Contains(r.Verbs, "delete"),
			})
		}
	}
}

// Version returns the API server's release.
func (c *Client) Version(ctx context.Context) (*version.Version, error) {
	text, err := c.GitVersion(ctx)
	if err != nil {
		return nil, err
	}
	return version.ParseGeneric(text)
}

// GitVersion returns that release as the server writes it, with a platform's suffix.
func (c *Client) GitVersion(ctx context.Context) (string, error) {
	body, err := c.do(ctx, request{method: http.MethodGet, path: "/version"})
	if err != nil {
		return "", fmt.Errorf("cannot reach the API server at %s: %w", c.base.Redacted(), err)
	}
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	if err := json.Unmarshal(body, &info); err != nil {
		return "", fmt.Errorf("%s does not respond like a Kubernetes API server: %w", c.base.Redacted(), err)
	}
	return info.GitVersion, nil
}
