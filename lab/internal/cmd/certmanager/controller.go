package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	// Each of these registers a controller or an issuer. None of them reaches out to a network.
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/ingresses"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/revisionmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/clusterissuers"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

const workers = 5

func runController(ctx context.Context, args []string) error {
	flags := newFlags()
	election, options := newElection(flags), controllerOptions(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	config, err := clientConfig("cert-manager-leader-election")
	if err != nil {
		return err
	}
	return election.lead(ctx, config, "cert-manager-controller", func(ctx context.Context) error {
		return runControllers(ctx, *options)
	})
}

func controllerOptions(flags *pflag.FlagSet) *controller.ContextOptions {
	o := &controller.ContextOptions{Kubeconfig: os.Getenv("KUBECONFIG"), KubernetesAPIQPS: -1}
	o.CertificateRequestMinimumBackoffDuration, o.CertificateRequestMaximumBackoffDuration = time.Hour, 32*time.Hour
	o.DefaultAutoCertificateAnnotations = []string{"kubernetes.io/tls-acme"}
	o.MaxConcurrentChallenges, o.DNS01CheckRetryPeriod, o.ACMEHTTP01SolverRunAsNonRoot = 60, 10*time.Second, true
	flags.StringVar(&o.HTTP01SolverImage, "acme-http01-solver-image", "", "")
	flags.StringVar(&o.Namespace, "namespace", "", "")
	flags.StringVar(&o.ClusterResourceNamespace, "cluster-resource-namespace", "kube-system", "")
	flags.BoolVar(&o.EnableOwnerRef, "enable-certificate-owner-ref", false, "")
	flags.StringVar(&o.DefaultIssuerName, "default-issuer-name", "", "")
	flags.StringVar(&o.DefaultIssuerKind, "default-issuer-kind", "Issuer", "")
	flags.StringVar(&o.DefaultIssuerGroup, "default-issuer-group", "cert-manager.io", "")
	return o
}

func runControllers(ctx context.Context, options controller.ContextOptions) error {
	group, ctx := errgroup.WithContext(ctx)
	factory, err := controller.NewContextFactory(ctx, options)
	if err != nil {
		return err
	}
	for name, construct := range controller.Known() {
		loop, err := construct(factory)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		group.Go(func() error { return loop.Run(workers, ctx) })
	}
	shared, err := factory.Build()
	if err != nil {
		return err
	}
	shared.SharedInformerFactory.Start(ctx.Done())
	shared.KubeSharedInformerFactory.Start(ctx.Done())
	shared.HTTP01ResourceMetadataInformersFactory.Start(ctx.Done())
	return group.Wait()
}
