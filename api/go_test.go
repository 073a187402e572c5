// Package api holds what the user docs promise. This file stops compiling when
// a Go name that they show, beyond those in the examples, goes or changes its type.
package api

import (
	"context"
	"io"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/certmanager/release"
	"github.com/slipway-k8s/slipway/platform"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/helm"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// The calls that the package comment and docs/wait.md name.
var _ interface {
	Apply(context.Context, slipway.Bundle, slipway.ApplyOptions) (*slipway.Result, error)
	Plan(context.Context, slipway.Bundle, slipway.ApplyOptions) (*slipway.Plan, error)
	Diff(context.Context, slipway.Bundle, slipway.ApplyOptions) (*slipway.Diff, error)
	Rollback(context.Context, string, int, slipway.ApplyOptions) (*slipway.Result, error)
	Delete(context.Context, string, slipway.DeleteOptions) (*slipway.Result, error)
	PlanRollback(context.Context, string, int, slipway.ApplyOptions) (*slipway.Plan, error)
	Test(context.Context, string, slipway.TestOptions) (*slipway.Result, error)
	Release(context.Context, string, slipway.ReleaseOptions) (*slipway.Result, error)
	Get(context.Context, string, slipway.GetOptions) (*slipway.Contents, error)
	List(context.Context) ([]slipway.Summary, error)
	Status(context.Context, string) (*slipway.Status, error)
	History(context.Context, string) ([]slipway.Revision, error)
	Check(context.Context, slipway.Bundle, slipway.CheckOptions) (*slipway.CheckReport, error)
	CheckPlatform(context.Context, slipway.Platform, slipway.CheckOptions) (*slipway.CheckReport, error)
	Doctor(context.Context, slipway.DoctorOptions) (*slipway.Report, error)
	Repair(context.Context, slipway.RepairOptions) (*slipway.RepairResult, error)
	Migrate(context.Context, []string, slipway.MigrateOptions) (*slipway.Result, error)
	WaitForGroup(context.Context, string, slipway.WaitOptions) (*slipway.Result, error)
	WaitForBundle(context.Context, string, slipway.WaitOptions) (*slipway.Result, error)
} = (*slipway.Client)(nil)

// The options that a fix names.
var (
	_ = slipway.ApplyOptions{
		RunOptions: slipway.RunOptions{Timeout: slipway.DefaultTimeout}, NoWaitFor: []string{}, NoPrune: true, TakeOwnership: true,
		AllowShrink: true, AllowNamespaceChange: true, AllowRecreate: true, AcceptDataLoss: true, DeleteData: true, Backup: "",
	}
	_                                                                                           = slipway.DeleteOptions{DeleteData: true, DeleteTLSSecrets: true, Backup: ""}
	_                                                                                           = slipway.Options{StateNamespace: "", FallbackStateNamespace: ""}
	_ func(context.Context, slipway.Bundle, slipway.TemplateOptions) (*slipway.Contents, error) = slipway.Template
)

// docs/sources.md.
var (
	_ func(string) source.Source                                            = kustomize.Dir
	_ func(string, io.Reader) source.Source                                 = source.Reader
	_ func(string, source.Source) source.Source                             = source.Named
	_ func(source.Source) source.Source                                     = source.SOPS
	_ func(git.Repo, func(string) source.Source) source.Source              = git.Repo.With
	_ func(git.Repo, context.Context, *git.Checkout) (*git.Checkout, error) = git.Repo.Checkout
	_                                                                       = []source.Source{helm.Chart{}, git.Repo{}}
)

// docs/platform.md.
var (
	_ func(context.Context, string) (*platform.File, error)                   = platform.Load
	_ func(*platform.File, context.Context, string) (slipway.Platform, error) = (*platform.File).Platform
	_ io.Closer                                                               = &platform.File{Environments: []platform.Environment{{Name: "", Contexts: []string{}}}}
)

// docs/cert-manager.md.
var (
	_ func(context.Context, *rest.Config, certmanager.WaitOptions) (*slipway.Result, error)   = certmanager.Wait
	_ func(context.Context, *rest.Config, certmanager.Options) (*certmanager.Plan, error)     = certmanager.PlanInstall
	_ func(*certmanager.Plan, context.Context, slipway.ApplyOptions) (*slipway.Result, error) = (*certmanager.Plan).Apply
	_ func() []certmanager.Release                                                            = certmanager.Releases
	_ func() []certmanager.Platform                                                           = certmanager.Platforms
	_ func(string, helm.Chart, bool) (func(string) source.Source, error)                      = release.Source
	_                                                                                         = certmanager.Options{WaitOnly: true, AllowRisky: true}
)

// docs/fleet.md.
var (
	_ func(*platform.File, context.Context, func(string) (*slipway.Client, error), ...string) (slipway.Fleet, error) = (*platform.File).Fleet
	_ func(slipway.Fleet, context.Context, slipway.RolloutOptions) (*slipway.RolloutResult, error)                   = slipway.Fleet.Rollout
	_ func(slipway.Fleet, context.Context, slipway.FleetStatusOptions) (*slipway.FleetStatus, error)                 = slipway.Fleet.Status
	_                                                                                                                = slipway.RolloutOptions{Parallel: 1, Soak: slipway.NoSoak}
)
