package certmanager

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway"
)

func TestAFirstInstallTakesTheNewestReleaseThatFits(t *testing.T) {
	for kubernetes, want := range map[string]string{
		"1.21.14": "1.11", "1.22.0": "1.13", "1.24.3": "1.14", "1.28.0": "1.16", "1.30.2": "1.18", "1.31.0": "1.19", "1.32.9": "1.20", "1.33.0": "1.21", "1.40.0": "1.21",
	} {
		if got := minor(parseVersion(newestFor(version.MustParseGeneric(kubernetes)))); got != want {
			t.Errorf("Kubernetes %s: got %s, want %s", kubernetes, got, want)
		}
	}
}

func TestTheTableIsInOrderAndRecommendsNothingToAvoid(t *testing.T) {
	all := Releases()
	for i, r := range all {
		if toAvoid[r.Version] != "" || i > 0 && !older(parseVersion(r.Version), parseVersion(all[i-1].Version)) {
			t.Errorf("%s is out of place", r.Version)
		}
	}
}

func TestAdviceOnAMove(t *testing.T) {
	ids := func(causes []slipway.Cause) (all []string) {
		for _, c := range causes {
			all = append(all, c.ID)
		}
		return all
	}
	for _, test := range []struct {
		from, to, kubernetes      string
		risky                     bool
		stops, refusals, warnings string
	}{
		{to: "v1.21.3", kubernetes: "1.36.4"},
		{to: "v1.21.3", kubernetes: "1.37.0"},
		{to: "v1.21.3", kubernetes: "1.30.0", warnings: "unsupported-kubernetes"},
		{to: "v1.30.0", kubernetes: "1.37.0", warnings: "release-unknown"},
		{to: "v0.0.0", kubernetes: "1.37.0", warnings: "version-unknown"},
		{to: "v1.19.0", kubernetes: "1.33.0", refusals: "release-to-avoid"},
		{to: "v1.19.0", kubernetes: "1.33.0", risky: true, warnings: "release-to-avoid"},
		{from: "v1.19.0", to: "v1.19.0", kubernetes: "1.33.0", warnings: "release-to-avoid"},
		{from: "v1.17.2", to: "v1.18.6", kubernetes: "1.32.0", warnings: "changed-behaviour"},
		{from: "v1.1.0", to: "v1.11.5", kubernetes: "1.21.0", warnings: "changed-behaviour"},
		{from: "v1.8.2", to: "v1.11.5", kubernetes: "1.21.0"},
		{from: "v1.5.3", to: "v1.6.1", kubernetes: "1.21.0", warnings: "release-to-avoid"},
		{from: "v1.19.6", to: "v1.20.5", kubernetes: "1.33.0", warnings: "changed-behaviour"},
		{to: "v1.14.3", kubernetes: "1.25.0", refusals: "release-to-avoid"},
		{from: "v1.12.17", to: "v1.14.7", kubernetes: "1.25.0", warnings: "changed-behaviour changed-behaviour"},
		{from: "v1.12.2", to: "v1.13.6", kubernetes: "1.25.0", stops: "v1.12.17", refusals: "needs-stop", warnings: "changed-behaviour"},
		{from: "v1.11.5", to: "v1.13.6", kubernetes: "1.25.0", stops: "v1.12.17", refusals: "needs-stop", warnings: "changed-behaviour"},
		{from: "v1.11.5", to: "v1.13.6", kubernetes: "1.25.0", risky: true, stops: "v1.12.17", warnings: "needs-stop changed-behaviour"},
		{from: "v0.16.1", to: "v1.13.6", kubernetes: "1.22.0", risky: true, stops: "v1.5.5 v1.12.17", refusals: "needs-stop", warnings: "needs-stop changed-behaviour changed-behaviour"},
		{from: "v0.7.2", to: "v1.5.5", kubernetes: "1.21.0", risky: true, refusals: "no-upgrade-path"},
	} {
		p := &Plan{options: Options{AllowRisky: test.risky}}
		p.advise(move{parseVersion(test.from), parseVersion(test.to)}, version.MustParseGeneric(test.kubernetes))
		if strings.Join(p.Stops, " ") != test.stops || strings.Join(ids(p.Refusals), " ") != test.refusals || strings.Join(ids(p.Warnings), " ") != test.warnings {
			t.Errorf("%+v: got stops %v, refusals %v and warnings %v", test, p.Stops, p.Refusals, p.Warnings)
		}
	}
}

func TestAVendorsSuffixMakesNoReleaseOlder(t *testing.T) {
	for text, want := range map[string]string{"1.21.1": "v1.21.1", "v1.21.1-fips": "v1.21.1", "v1.22.0-beta.1": "v1.22.0-beta.1", "latest": "", "v1.21": "", "v1.021.0": ""} {
		if got := tag(parseVersion(text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestBadOptionsAreRefusedBeforeAnyRequest(t *testing.T) {
	for _, options := range []Options{
		{Version: "../v1"}, {Version: "1.21"}, {Platform: "mars"}, {ImageRegistry: "https://mirror.test"}, {Namespace: "A"}, {RunOptions: slipway.RunOptions{Timeout: -1}},
	} {
		if result, err := Ensure(t.Context(), nil, options); result == nil || !errors.As(err, new(*slipway.InputError)) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestAWaitRefusesBadOptionsBeforeAnyRequest(t *testing.T) {
	for _, options := range []slipway.WaitOptions{{Namespace: "A"}, {RunOptions: slipway.RunOptions{Timeout: -1}}} {
		if result, err := Wait(t.Context(), nil, WaitOptions{WaitOptions: options}); result == nil || !errors.As(err, new(*slipway.InputError)) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}
