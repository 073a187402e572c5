package certmanager

import (
	"cmp"
	"context"
	"encoding/base64"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// WaitOptions shape a [Wait]. The zero value is the default.
type WaitOptions struct {
	slipway.WaitOptions
	// Issue also has a self-signed certificate issued in the namespace. What is
	// made for it is deleted again, also after a time-out or a cancellation.
	Issue bool
}

// Wait returns once cert-manager's API answers through its webhooks, wherever and
// however it is installed. Unlike [slipway.Client.WaitForGroup], it knows which
// CRDs and webhooks are to come. The result is never nil.
func Wait(ctx context.Context, config *rest.Config, options WaitOptions) (*slipway.Result, error) {
	namespace := cmp.Or(options.Namespace, metav1.NamespaceDefault)
	checked, err := Options{RunOptions: options.RunOptions, Namespace: namespace}.complete()
	if err != nil {
		return &slipway.Result{}, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return &slipway.Result{}, err
	}
	goal := waitGoal(namespace)
	if options.Issue {
		goal.Rehearsal = issuance(namespace, "slipway-wait-"+rand.String(10))
	}
	ctx, cancel := checked.bound(ctx)
	defer cancel()
	result, err := engine.New(client, slipway.DefaultStateNamespace).Await(ctx, goal, namespace, advice.Callback(ctx, options.OnEvent))
	advice.FromContext(ctx).Fill(result)
	return result, err
}

func waitGoal(namespace string) plan.Goal {
	const core, acme = group, "acme." + group
	request := sampleOf("CertificateRequest", namespace, "slipway-probe", map[string]any{
		"request": base64.StdEncoding.EncodeToString([]byte("not a request")), "issuerRef": map[string]any{"name": "slipway-probe"},
	})
	return plan.Goal{
		Groups: []string{core, acme},
		Kinds: []schema.GroupKind{
			{Group: core, Kind: "Certificate"}, {Group: core, Kind: "CertificateRequest"}, {Group: core, Kind: "Issuer"},
			{Group: core, Kind: "ClusterIssuer"}, {Group: acme, Kind: "Order"}, {Group: acme, Kind: "Challenge"},
		},
		Roles:   []wiring.Role{wiring.Mutating, wiring.Validating},
		Refused: request,
	}
}

// issuance asks for an elliptic key, which takes no time to make.
func issuance(namespace, name string) *plan.Rehearsal {
	return &plan.Rehearsal{
		Summary: "have a self-signed certificate issued in " + namespace + ", and delete it",
		Samples: []*unstructured.Unstructured{
			sampleOf("Issuer", namespace, name, map[string]any{"selfSigned": map[string]any{}}),
			sampleOf("Certificate", namespace, name, map[string]any{
				"secretName": name, "commonName": name, "dnsNames": []any{name + ".invalid"},
				"privateKey": map[string]any{"algorithm": "ECDSA"}, "issuerRef": map[string]any{"name": name},
			}),
		},
		Products: []kinds.Resource{kinds.Guess(sampleKind("CertificateRequest")), kinds.Secret},
	}
}

func sampleOf(kind, namespace, name string, spec map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(sampleKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func sampleKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}
}
