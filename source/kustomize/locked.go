package kustomize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/lockfile"
)

var (
	// remoteAddress matches what kustomize clones or downloads by itself.
	remoteAddress = regexp.MustCompile(`(?i)^(git::)?([a-z]+://|[\w.-]+@[\w.-]+[:/]|github\.com[:/])\S+$`)
	atCommit      = regexp.MustCompile(`[?&](ref|version)=[0-9a-fA-F]{40}(&|$)`)
)

// checkLockable refuses an address whose content could change behind slipway.lock. The downloads must have been replaced.
func (k *kustomization) checkLockable() error {
	addresses := slices.Concat(k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators, k.Crds, k.Configurations) //nolint:staticcheck // Bases still works
	addresses = append(addresses, k.OpenAPI["path"])
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // it still works
		addresses = append(addresses, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // it still works
		addresses = append(addresses, string(patch))
	}
	for _, replacement := range k.Replacements {
		addresses = append(addresses, replacement.Path)
	}
	var files []string
	for _, g := range k.ConfigMapGenerator {
		files = slices.Concat(files, g.FileSources, g.EnvSources)
	}
	for _, g := range k.SecretGenerator {
		files = slices.Concat(files, g.FileSources, g.EnvSources)
	}
	for _, file := range files {
		_, afterKey, _ := strings.Cut(file, "=")
		addresses = append(addresses, file, afterKey)
	}
	for _, address := range addresses {
		if remoteAddress.MatchString(address) && !atCommit.MatchString(address) {
			public, _, _ := strings.Cut(lockfile.URL(strings.TrimPrefix(address, "git::")).Address, "?")
			return fmt.Errorf("kustomize fetches %s by itself, so %s cannot pin it; end a repository's address with ?ref= and a full commit hash, or use a local copy", public, lockfile.Name)
		}
	}
	return nil
}
