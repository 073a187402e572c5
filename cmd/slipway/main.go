// Command slipway installs, upgrades, diagnoses, repairs and removes Kubernetes add-ons.
package main

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
