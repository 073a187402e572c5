package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
	"github.com/slipway-k8s/slipway/source"
)

// A resourceType holds all in which the resources differ.
type resourceType struct {
	description     string
	inputs, outputs []field
	// defaultName is the bundle's, where it is not the resource's name.
	defaultName string
	// check judges known inputs together, without a cluster.
	check func(inputs property.Map) error
	// prepare works out the bundle. It changes nothing.
	prepare func(ctx context.Context, o *operation) (*work, error)
	// observe, if set, reads outputs from the cluster.
	observe func(ctx context.Context, o *operation) (property.Map, error)
}

var resourceTypes = map[string]*resourceType{
	"slipway:index:CertManager": {
		description: "cert-manager and its issuers, fitted to the cluster as by `slipway install cert-manager`. It is ready once the webhook responds and the " +
			"certificates are issued. An update is in place, and a delete keeps other people's certificates and all TLS Secrets. Its ID is the bundle's name.",
		inputs: certManagerFields, outputs: certManagerOutputs, defaultName: "cert-manager",
		check: checkCertManager, prepare: prepareCertManager, observe: observeCertManager,
	},
	"slipway:index:Bundle": {
		description: "Objects from any mix of files, kustomizations, a chart and Git, applied in dependency order, as by `slipway apply`. " +
			"An update is in place, and a delete keeps what holds other people's data. Its ID is the bundle's name.",
		inputs: bundleFields, outputs: bundleOutputs,
		check: func(inputs property.Map) error { return bundleSources(inputs).Check() }, prepare: prepareBundle,
	},
}

// A work is a bundle that is ready to be planned or applied.
type work struct {
	bundle slipway.Bundle
	apply  func(context.Context, slipway.ApplyOptions) (*slipway.Result, error)
	// outputs are those that are known before the run.
	outputs  property.Map
	notes    []string
	warnings []slipway.Cause
}

// A urn names a resource: urn:pulumi:STACK::PROJECT::PARENT-TYPE$TYPE::NAME.
type urn string

func (u urn) part(i int) string {
	if parts := strings.SplitN(string(u), "::", 4); i < len(parts) {
		return parts[i]
	}
	return ""
}

func (u urn) name() string { return u.part(3) }

func (u urn) resourceType() (*resourceType, error) {
	token := u.part(2)[strings.LastIndex(u.part(2), "$")+1:]
	if t := resourceTypes[token]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the provider has no resource %q", token)
}

func inline(inputs property.Map) (sources []source.Source) {
	for i, manifest := range inputs.Texts("manifests") {
		sources = append(sources, source.Bytes(fmt.Sprintf("manifests[%d]", i), []byte(manifest)))
	}
	return sources
}
