package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/redact"
)

func savedWith(t *testing.T, flags string) (path, text string) {
	file := planFile{SavedPlan: slipway.SavedPlan{Format: 1, Bundle: "web", Writes: []event.SavedWrite{}, Reveals: redact.Known{}.Reveals}}
	file.recordFlags(applyWith(t, strings.Fields(flags)...))
	data, err := json.Marshal(file)
	if path = filepath.Join(t.TempDir(), "web.plan"); err != nil || os.WriteFile(path, data, 0o600) != nil {
		t.Fatal("cannot write the plan", err)
	}
	return path, string(data)
}

func TestAPlanKeepsEachChartsFlagsWithIt(t *testing.T) {
	const flags = "--chart a --set x=1 --skip-crds -f a.yaml --chart b --release two --set y=2 --set z=3 --api-versions c/v1,d/v1"
	path, _ := savedWith(t, flags)
	cmd := applyWith(t)
	if _, err := loadPlan(cmd, path); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(chartFlagOf(cmd).sources.Set), fmt.Sprint(chartFlagOf(applyWith(t, strings.Fields(flags)...)).sources.Set); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := loadPlan(applyWith(t, "--set", "x=2"), path); err == nil {
		t.Error("a value was given to one of several charts by guess")
	}
}

func TestAPlanHoldsNoPasswordFromAnyChartFlag(t *testing.T) {
	for _, flag := range []string{"--set password=hunter2", `--set-json auth={"password":"hunter2"}`, `--set-json {"token":"hunter2"}`, `--set-json db.password="hunter2"`, "--set-literal password=a,hunter2"} {
		for _, charts := range []string{"--chart a " + flag, "--chart a " + flag + " --chart b --release two"} {
			path, text := savedWith(t, charts)
			if _, err := loadPlan(applyWith(t), path); err == nil || strings.Contains(text, "hunter2") {
				t.Errorf("%s: the plan is %s", charts, text)
			}
			if _, err := loadPlan(applyWith(t, strings.Fields(charts)...), path); err != nil {
				t.Errorf("%s: %v", charts, err)
			}
		}
	}
}
