package sourceset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// Check refuses an option that would have no effect: whoever gave it expects another bundle.
func (s Set) Check() error {
	chart, repo := s.Chart.Ref != "", s.Repo.URL != ""
	for _, rule := range []struct {
		option      advice.Term
		given, fits bool
		needs       any
	}{
		{advice.ChartRepo, s.Chart.Repo != "", chart, advice.Chart},
		{advice.Version, s.Chart.Version != "", chart, advice.Chart},
		{advice.PlainHTTP, s.Chart.PlainHTTP, strings.HasPrefix(s.Chart.Ref, "oci://") || strings.HasPrefix(s.Chart.Repo, "oci://"), "a chart at oci://"},
		{advice.Values, len(s.Chart.ValueFiles)+len(s.Chart.Overrides) > 0, chart || repo, advice.Chart},
		{advice.Set, len(s.Chart.Set) > 0, chart || repo, advice.Chart},
		{advice.SetString, len(s.Chart.SetString) > 0, chart || repo, advice.Chart},
		{advice.GitRef, s.Repo.Ref != "", repo, advice.Git},
		{advice.GitPath, len(s.Repo.Paths) > 0, repo, advice.Git},
		{advice.SHA256, s.SHA256 != "", s.downloads() > 0, "a URL under " + advice.Files.String() + " or a chart's archive"},
	} {
		if rule.given && !rule.fits {
			return fmt.Errorf("%s has no effect without %s", rule.option, rule.needs)
		}
	}
	switch stdin := slices.Index(s.Files, stdinPath); {
	case !chart && !repo && len(s.Files)+len(s.Kustomizations)+len(s.Others) == 0:
		return fmt.Errorf("no source is given: %s, %s, %s or %s", advice.Pass(advice.Files), advice.Kustomize, advice.Chart, advice.Git)
	case stdin >= 0 && s.Stdin == nil:
		return errors.New("there is no standard input to read: name a file")
	case stdin >= 0 && slices.Contains(s.Files[stdin+1:], stdinPath):
		return errors.New(advice.Files.String() + " - can be given only once")
	case s.SHA256 != "" && s.downloads() > 1:
		return fmt.Errorf("%s fits one download, and there are %d: end each URL under %s in #sha256=HEX instead", advice.SHA256, s.downloads(), advice.Files)
	}
	return nil
}

// downloads counts the sources that SHA256 could mean.
func (s Set) downloads() int {
	n := len(slices.DeleteFunc(slices.Clone(s.Files), func(path string) bool { return !unpinnedURL(path) }))
	if s.chartIsArchive() {
		n++
	}
	return n
}

func (s Set) chartIsArchive() bool {
	return s.Chart.Ref != "" && (s.Chart.Repo != "" || !holds(s.Chart.Ref, chartFile))
}

func unpinnedURL(path string) bool {
	return strings.Contains(path, "://") && !strings.Contains(path, "#sha256=")
}
