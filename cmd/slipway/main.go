// Command slipway installs, upgrades, diagnoses, repairs and removes Kubernetes add-ons.
package main

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/cli"
	_ "github.com/slipway-k8s/slipway/internal/collector"
)

func main() {
	os.Exit(cli.Main())
}
