package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/config"
)

const healthFlag = "health-check-exprs"

// A healthFile is the value of the flag that names a file of health checks.
type healthFile string

func (f *healthFile) register(cmd *cobra.Command, usage string) {
	cmd.Flags().Var((*single)(f), healthFlag, usage)
}

// read returns nil if no file is named.
func (f healthFile) read() ([]slipway.HealthCheck, error) {
	if f == "" {
		return nil, nil
	}
	data, err := os.ReadFile(string(f))
	if err != nil {
		return nil, &slipway.InputError{Problems: []slipway.Cause{{ID: "bad-option", File: string(f), Message: "cannot read the health checks: " + errors.Unwrap(err).Error()}}}
	}
	checks, problems := config.ParseHealthChecks(data, string(f))
	if len(problems) > 0 {
		return nil, &slipway.InputError{Problems: problems}
	}
	// A file with an empty list asks a rollback for no checks, where nil asks for those of the revision.
	return append([]slipway.HealthCheck{}, checks...), nil
}
