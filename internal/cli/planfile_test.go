package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
)

func applyWith(t *testing.T, args ...string) *cobra.Command {
	t.Helper()
	a, root := &app{connection: newConnection()}, &cobra.Command{}
	cmd := a.applyCommand()
	a.connection.register(root)
	root.AddCommand(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func TestAPlanOfFormat1OpensWhole(t *testing.T) {
	cmd := applyWith(t, "--set", "password=given", "--values", "c.yaml")
	saved, err := loadPlan(cmd, "testdata/format1.plan")
	if err != nil {
		t.Fatal(err)
	}
	write := saved.Writes[0]
	if got := fmt.Sprint(saved.Bundle, saved.Revision, len(saved.Cluster), write.Object, write.Change, len(write.UID), len(write.Before), len(write.After)); got != "web3 32 ConfigMap shop/settingsupdate36 32 32" {
		t.Errorf("it reads as %s", got)
	}
	for name, want := range map[string]string{"chart": "./web", "namespace": "shop", "no-prune": "true", "set": "[colour=blue,password=given]", "values": "[c.yaml]"} {
		if got := cmd.Flags().Lookup(name).Value.String(); got != want {
			t.Errorf("--%s is %s, want %s", name, got, want)
		}
	}
}

func TestAPlanFileThatCannotBeUsedSaysWhy(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1.plan")
	if err != nil {
		t.Fatal(err)
	}
	with := func(old, replacement string) string { return strings.Replace(string(sample), old, replacement, 1) }
	for name, test := range map[string]struct{ text, want string }{
		"saved on Windows":      {"\ufeff" + strings.ReplaceAll(string(sample), "\n", "\r\n"), ""},
		"cut short":             {string(sample[:200]), "not a saved plan"},
		"the output of -o json": {`{"apiVersion": "slipway/v1", "kind": "Plan", "bundle": "web"}`, "not a saved plan"},
		"a value withheld":      {with(`"withheld": ["set"]`, `"withheld": ["git"]`), "leaves out a value of --git"},
		"another cluster":       {with(`"chart"`, `"server"`), "--server, which apply does not take from a file"},
		"a bad value":           {with(`"true"`, `"perhaps"`), "no-prune"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "web.plan")
			if err := os.WriteFile(path, []byte(test.text), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := loadPlan(applyWith(t, "--set", "password=given"), path)
			if problem, _ := err.(*slipway.InputError); (problem == nil) != (test.want == "") || problem != nil && !strings.Contains(problem.Problems[0].Message, test.want) { //nolint:errorlint // it is returned as it is
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}
