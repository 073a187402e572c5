package sourceset

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source/helm"
)

// A rule says that an option has no effect without another.
type rule struct {
	option      advice.Term
	given, fits bool
	needs       any
}

// chartRules are for a chart, or with inGit for the options of the charts in a repository.
func chartRules(c helm.Chart, inGit bool) []rule {
	named := c.Ref != ""
	rendered := named || inGit
	// A dependency of a folder may be in a registry.
	mayPull := strings.HasPrefix(c.Ref, "oci://") || strings.HasPrefix(c.Repo, "oci://") || !named && inGit || named && namesRegistry(c.Ref)
	return []rule{
		{advice.ChartRepo, c.Repo != "", named, advice.Chart},
		{advice.Version, c.Version != "", named, advice.Chart},
		{advice.Verify, c.Verify, named, advice.Chart},
		{advice.Keyring, c.Keyring != "", c.Verify, advice.Verify},
		{advice.PlainHTTP, c.PlainHTTP, mayPull, "a chart at oci://"},
		{advice.Values, len(c.ValueFiles)+len(c.Overrides) > 0, rendered, advice.Chart},
		{advice.Set, len(c.Set) > 0, rendered, advice.Chart},
		{advice.SetString, len(c.SetString) > 0, rendered, advice.Chart},
		{advice.SetJSON, len(c.SetJSON) > 0, rendered, advice.Chart},
		{advice.SetFile, len(c.SetFile) > 0, rendered, advice.Chart},
		{advice.SetLiteral, len(c.SetLiteral) > 0, rendered, advice.Chart},
		{advice.Release, c.Release != "", rendered, advice.Chart},
		{advice.SkipCRDs, c.SkipCRDs, rendered, advice.Chart},
		{advice.Rotate, c.Rotate || c.Rotation != "", rendered, advice.Chart},
		{advice.KubeVersion, c.KubeVersion != "", rendered, advice.Chart},
		{advice.APIVersions, len(c.APIVersions) > 0, rendered, advice.Chart},
	}
}

// namesRegistry reports whether a chart's folder has a dependency that is in a registry, or a folder that may have one.
func namesRegistry(dir string) bool {
	return slices.ContainsFunc([]string{chartFile, "requirements.yaml"}, func(name string) bool {
		text, _ := os.ReadFile(filepath.Join(dir, name)) // the chart reports it
		return bytes.Contains(text, []byte("oci://")) || bytes.Contains(text, []byte("file://"))
	})
}

// checkReleases refuses charts that would have one release between them.
func (s Set) checkReleases() error {
	taken := map[string]bool{}
	for i, c := range append(slices.Clone(s.Charts), s.Chart) {
		switch {
		case c.Ref == "" && i < len(s.Charts):
			return fmt.Errorf("every additional chart needs %s", advice.Chart)
		case c.Ref == "":
		case taken[c.Release] && c.Release == "":
			return fmt.Errorf("only one chart can use the bundle's name as its release name: %s for each of the others", advice.Pass(advice.Release))
		case taken[c.Release]:
			return fmt.Errorf("two charts have %s: give each its own", advice.Release.With(c.Release))
		}
		taken[c.Release] = true
	}
	return nil
}

// Check refuses an option that would have no effect: whoever gave it expects another bundle.
func (s Set) Check() error {
	chart, repo := s.Chart.Ref != "" || len(s.Charts) > 0, s.Repo.URL != ""
	if err := s.checkReleases(); err != nil {
		return err
	}
	rules := append(chartRules(s.Chart, repo),
		rule{advice.GitRef, s.Repo.Ref != "", repo, advice.Git},
		rule{advice.GitPath, len(s.Repo.Paths) > 0, repo, advice.Git},
		rule{advice.SHA256, s.SHA256 != "", s.downloads() > 0, "a URL under " + advice.Files.String() + " or a chart's archive"},
	)
	for _, c := range s.Charts {
		rules = append(rules, chartRules(c, false)...)
	}
	for _, r := range rules {
		if r.given && !r.fits {
			return fmt.Errorf("%s has no effect without %s", r.option, r.needs)
		}
	}
	switch stdin := countStdin(s.Files) + s.stdinValues(); {
	case !chart && !repo && len(s.Files)+len(s.Kustomizations)+len(s.Others) == 0:
		return fmt.Errorf("no source is given: %s, %s, %s or %s", advice.Pass(advice.Files), advice.Kustomize, advice.Chart, advice.Git)
	case stdin > 0 && s.Stdin == nil:
		return errors.New("there is no standard input to read: name a file")
	case countStdin(s.Files) > 1:
		return errors.New(advice.Files.String() + " - can be given only once")
	case stdin > 1:
		return errors.New("standard input can be read only once, and - is given for more than one file")
	case s.SHA256 != "" && s.downloads() > 1:
		return fmt.Errorf("%s can check only one download, but there are %d: end each URL under %s in #sha256=HEX instead", advice.SHA256, s.downloads(), advice.Files)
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
