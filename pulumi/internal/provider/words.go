package provider

import (
	"regexp"
	"strings"
)

// inputFor holds the input that stands for each flag that Slipway's messages name.
var inputFor = map[string]string{
	"-f": "files", "-k": "kustomize", "--chart": "chart", "--repo": "repo", "--version": "version", "--plain-http": "plainHttp", "--values": "values",
	"--git": "git", "--git-ref": "gitRef", "--git-path": "gitPaths", "--sha256": "sha256", "--sops": "sops", "--substitute": "variables",
	"--from": "from", "--name": "name", "--namespace": "namespace", "--state-namespace": "stateNamespace", "--allow-risky": "allowRisky",
	"--take-ownership": "takeOwnership", "--no-wait-for": "noWaitFor", "--no-prune": "noPrune", "--allow-shrink": "allowShrink",
	"--accept-data-loss": "acceptDataLoss", "--backup": "backup", "--timeout": "customTimeouts",
	"--allow-namespace-change": "allowNamespaceChange", "--allow-recreate": "allowRecreate",
}

var (
	anyFlag = regexp.MustCompile(`(^| )--?[a-z][a-z0-9-]*=?`)
	// foreign is where a line starts to be a command, a quoted log or a changed value, whose flags are not Slipway's to rename.
	foreign = regexp.MustCompile(`\b(kubectl|helm|flux|slipway|argocd|kapp|clusterctl) [a-z]|│|^\s+[-+] |\bflag `)
	// deleteFlags are an update's way to lose data, which the provider does not offer, and a delete's.
	deleteFlags = strings.NewReplacer(
		"delete --delete-data --delete-tls-secrets deletes it", "a delete with `deleteData` and `deleteTlsSecrets` removes it",
		"--delete-data deletes it", "a delete with `deleteData` removes it",
	)
)

// inInputs words a message that names the command line's flags for a user who has inputs instead.
func inInputs(message string) string {
	lines := strings.Split(deleteFlags.Replace(message), "\n")
	for i, line := range lines {
		end := len(line)
		if at := foreign.FindStringIndex(line); at != nil {
			end = at[0]
		}
		lines[i] = anyFlag.ReplaceAllStringFunc(line[:end], func(match string) string {
			name := strings.TrimSpace(match)
			if input := inputFor[name]; input != "" {
				return strings.TrimSuffix(match, name) + "`" + input + "`"
			}
			return match
		}) + line[end:]
	}
	return strings.Join(lines, "\n")
}
