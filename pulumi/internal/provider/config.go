package provider

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// own leaves out the settings that Pulumi keeps for itself.
func own(settings property.Map) property.Map {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(key string, _ *value) bool {
		return key == "version" || strings.HasPrefix(key, "plugin") || strings.HasPrefix(key, "__")
	})
	return settings
}

func (p *provider) CheckConfig(_ context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	settings := property.Of(request.GetNews())
	if kubeconfig := settings["kubeconfig"]; kubeconfig != nil {
		settings["kubeconfig"] = property.Secret(kubeconfig)
	}
	return &rpc.CheckResponse{Inputs: settings.Struct(), Failures: check(providerFields, own(settings))}, nil
}

// DiffConfig never asks for a replacement. New credentials are the usual change, and
// if the cluster is another, each resource's diff finds its bundle missing there.
func (p *provider) DiffConfig(_ context.Context, request *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	before, after := property.Of(request.GetOlds()), property.Of(request.GetNews())
	if request.GetOldInputs() != nil {
		before = property.Of(request.GetOldInputs())
	}
	// Pulumi sends secrets to some calls and not to others.
	for _, settings := range []property.Map{before, after} {
		maps.DeleteFunc(settings, func(key string, _ *value) bool { return strings.HasPrefix(key, "__") })
		for key, v := range settings {
			settings[key] = property.Open(v)
		}
	}
	return property.Compare(before, after).Response(), nil
}

// Configure reads no kubeconfig yet: another resource may be about to write it.
func (p *provider) Configure(_ context.Context, request *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	settings := own(property.Of(request.GetArgs()))
	if err := asError(check(providerFields, settings)); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = settings
	return &rpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

// A connection is where a provider's settings lead.
type connection struct {
	config *rest.Config
	// namespace is the context's.
	namespace string
}

// locate makes no request. Its errors quote no credentials.
func locate(settings property.Map) (connection, error) {
	if settings == nil || property.HoldsUnknown(settings.Value()) {
		return connection{}, errors.New("the provider's configuration is not known yet")
	}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: settings.Text("context")}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if given := settings.Text("kubeconfig"); given != "" {
		raw, err := readKubeconfig(given)
		if err != nil {
			return connection{}, err
		}
		loader = clientcmd.NewDefaultClientConfig(*raw, overrides)
	}
	config, err := loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return connection{}, errors.New("no cluster is configured: set the provider's `kubeconfig` or `context`, or KUBECONFIG")
	case err != nil && strings.Contains(err.Error(), "'proxy-url'"): // client-go quotes it, with its password
		return connection{}, errors.New("the kubeconfig cannot be used: its proxy-url is not an http, https or socks5 URL")
	case err != nil:
		return connection{}, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	namespace, _, err := loader.Namespace()
	return connection{config, namespace}, err
}

func readKubeconfig(given string) (*clientcmdapi.Config, error) {
	given = strings.TrimSpace(given)
	if strings.Contains(given, "\n") || strings.HasPrefix(given, "{") {
		raw, err := clientcmd.Load([]byte(given))
		if err != nil {
			return nil, errors.New("the provider's `kubeconfig` is not a kubeconfig in valid YAML or JSON")
		}
		return raw, nil
	}
	if below, ok := strings.CutPrefix(given, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		given = filepath.Join(home, below)
	}
	raw, err := clientcmd.LoadFromFile(given)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the file that the provider's `kubeconfig` names cannot be read: %w", unreadable.Err)
	} else if err != nil {
		return nil, errors.New("the file that the provider's `kubeconfig` names is not a kubeconfig in valid YAML or JSON")
	}
	return raw, clientcmd.ResolveLocalPaths(raw)
}
