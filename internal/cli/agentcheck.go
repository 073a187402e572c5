package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/agent"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
)

func (a *app) showAgentCheck(ctx context.Context, options config.Options) error {
	check := checkAgent
	if options.Git != "" {
		check = checkAgentInGit
	}
	valid, err := check(ctx, options)
	if err != nil {
		return err
	}
	return show(a, report.KindAgentFile, valid, a.out.AgentFile)
}

// checkAgentInGit holds the file to the rules for one in Git, and then checks its checkout like any folder.
func checkAgentInGit(ctx context.Context, options config.Options) (valid *report.AgentFile, err error) {
	checkout, err := agent.FetchFile(ctx, options)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	local := options
	local.Git, local.Path = "", filepath.Join(checkout.Dir(), options.Path)
	text, problems := config.ReadFile(local.Path)
	if problems == nil {
		_, problems = config.ParseAll(text, options)
	}
	if err = (&slipway.InputError{Problems: problems}); problems == nil {
		valid, err = checkAgent(ctx, local)
	}
	var causes []slipway.Cause
	if invalid, ok := errors.AsType[*slipway.InputError](err); ok {
		causes = invalid.Problems
	} else if err == nil {
		causes = valid.Warnings
	}
	for i, c := range causes {
		causes[i].File = strings.TrimPrefix(c.File, checkout.Dir()+string(filepath.Separator))
	}
	advice.FromContext(ctx).Fill(causes)
	return valid, err
}

// checkAgent checks the environment that the options name, or else all.
func checkAgent(ctx context.Context, options config.Options) (*report.AgentFile, error) {
	text, _ := config.ReadFile(options.Path) // both checks below report what is wrong
	parsed, _ := config.ParseAll(text, options)
	unchecked, err := checkAgentFile(ctx, options, parsed.GitLab)
	if err != nil {
		return nil, err
	}
	valid := &report.AgentFile{}
	for _, c := range parsed.Configs {
		valid.Warnings = slices.Concat(c.Warnings, unchecked)
		for _, b := range c.Bundles {
			if cmp.Or(options.Environment, c.Environment) == c.Environment && !slices.Contains(valid.Bundles, b.Name) {
				valid.Bundles = append(valid.Bundles, b.Name)
			}
		}
	}
	return valid, nil
}

// checkAgentFile returns a warning for each source that could not be checked.
func checkAgentFile(ctx context.Context, options config.Options, gitLab bool) ([]slipway.Cause, error) {
	if gitLab {
		_, err := agent.Check(options)
		return nil, err
	}
	file, err := platform.Load(ctx, options.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Check(ctx, options.Environment)
}
