package starter

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A release is one of a helmfile's, with the bundle that it becomes.
type release struct {
	*helmfile
	keys   keys
	bundle *bundle
	source *source
}

var (
	// handled are the keys that are read apart from the others, and needless those for what Slipway always does or never has to.
	handled  = []string{"name", "namespace", "chart", "version", "installed", "values", "secrets"}
	needless = []string{
		"wait", "waitForJobs", "waitRetries", "createNamespace", "cleanupOnFail", "historyMax", "skipDeps", "skipRefresh", "missingFileHandler",
		"disableValidation", "disableValidationOnInstall", "disableOpenAPIValidation", "suppressDiff", "deleteWait", "deleteTimeout", "cascade", "tillerless",
	}
	// harmless are those whose loss changes no object.
	harmless = []string{"labels", "hooks", "force", "recreatePods", "devel", "diffArgs", "takeOwnership", "insecureSkipTLSVerify", "skipSchemaValidation"}
)

func (h *helmfile) addRelease(n *yaml.Node) {
	var own keys
	switch err := n.Decode(&own); {
	case err != nil || own.text("name") == "" || own.text("chart") == "" || isTemplate(own, "name", "namespace", "chart", "version"):
		h.note(n.Line, "this release is left out: its name, namespace, chart and version have to be plain text", "run helmfile build --embed-values > plain.yaml, and pass that file")
		return
	case own.text("installed") == "false":
		h.note(n.Line, "the release "+own.text("name")+" is left out, since it has installed: false", "if it is still in the cluster, run helm uninstall")
		return
	case strings.Contains(own.text("chart"), "::"):
		h.note(n.Line, "the release "+own.text("name")+" is left out: its chart is a go-getter URL (with ::), which Slipway does not support", "add a bundle whose source has git, ref and paths")
		return
	}
	r := release{helmfile: h, keys: keys{}, bundle: h.add(own.text("name"), own.text("namespace"))}
	r.source, h.ids[own.text("namespace")+"/"+own.text("name")] = &r.bundle.Sources[0], r.bundle
	maps.Copy(r.keys, h.defaults)
	maps.Copy(r.keys, own)
	if r.bundle.Namespace == "" {
		h.note(n.Line, "the release "+own.text("name")+" has no namespace, so its bundle uses the namespace default, not the one of your kubeconfig context", "")
	}
	if isTemplate(own, "installed") {
		r.suspend(own["installed"].Line, "installed is a template")
	}
	r.chart(own["chart"].Line)
	r.values("values")
	r.values("secrets")
	for _, key := range r.keys.sorted() {
		_, isOwn := own[key]
		r.option(key, isOwn)
	}
	r.dropChartOptions(n.Line)
}

func isTemplate(k keys, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return k[name].Kind == yaml.MappingNode || strings.Contains(k.text(name), "{{")
	})
}

// suspend keeps a bundle from being applied without something that its release had.
func (r release) suspend(line int, why string) {
	r.bundle.Suspend = true
	r.note(line, "the bundle "+r.bundle.Name+" is suspended: "+why, "add what is missing to the bundle in slipway.yaml, then remove suspend: true")
}

func (r release) chart(line int) {
	chart, s := r.keys.text("chart"), r.source
	alias, name, _ := strings.Cut(chart, "/")
	holds := func(file string) bool { _, err := os.Stat(filepath.Join(r.local(chart), file)); return err == nil }
	switch repository := r.repositories[alias]; {
	case strings.Contains(chart, "://"):
		s.Chart, s.Version = r.public(chart, line), r.keys.text("version")
	case repository != nil && name != "":
		s.Chart, s.Version = name, r.keys.text("version")
		r.repository(repository)
	case holds("Chart.yaml") || !holds(".") && strings.HasPrefix(chart, ".") || strings.HasSuffix(chart, ".tgz"):
		if s.Chart = r.rebased(chart); filepath.IsLocal(s.Chart) {
			s.Chart = "./" + s.Chart
		}
	case holds("kustomization.yaml"):
		s.Kustomize = r.rebased(chart)
	case holds("."):
		s.Path = r.rebased(chart)
	default:
		s.Chart, s.Version = chart, r.keys.text("version")
		r.note(line, "the helmfile has no repository "+alias+", so the bundle "+r.bundle.Name+" works only where helm repo add has added it", "give the repository's URL as repo")
	}
}

func (r release) repository(repository keys) {
	address, line := repository.text("url"), repository["url"].Line
	if isTemplate(repository, "url") {
		r.suspend(line, "the URL of its repository is a template")
		return
	}
	if repository.text("oci") == "true" {
		address = "oci://" + strings.TrimPrefix(address, "oci://")
	}
	r.source.Repo, r.source.PlainHTTP = r.public(address, line), repository.text("plainHttp") == "true"
	for _, key := range repository.sorted() {
		if !slices.Contains([]string{"name", "url", "oci", "plainHttp"}, key) {
			r.note(repository[key].Line, key+" of the repository "+repository.text("name")+" is not carried over", "Slipway uses the settings of helm repo add and helm registry login, or a source's auth")
		}
	}
}

func (r release) public(address string, line int) string {
	public := config.Public(address)
	if public != address {
		r.note(line, "the credentials and the query of this URL are not carried over", "give them under the source's auth")
	}
	return public
}

// values keeps the order of files and inline maps, by making a file of each map.
func (r release) values(key string) {
	list := r.keys[key]
	for _, item := range r.items(key, &list) {
		if item.Kind != yaml.ScalarNode {
			r.inlineValues(item)
			continue
		}
		path := item.Value
		text, err := os.ReadFile(r.local(path))
		switch {
		case strings.Contains(path, "{{") || strings.HasSuffix(path, ".gotmpl"):
			r.suspend(item.Line, "this values file, or its path, is a template")
			continue
		case strings.Contains(path, "::"):
			r.suspend(item.Line, "this values file is a go-getter URL (with ::), which Slipway does not support")
			continue
		case strings.Contains(path, "://"):
			path = r.public(path, item.Line)
		case err != nil && !strings.ContainsAny(path, "*?["):
			r.suspend(item.Line, "its values file "+path+" cannot be read")
			continue
		case valsReference.Match(text):
			r.suspend(item.Line, path+" has a ref+ address, which Slipway does not resolve")
		}
		r.source.ValueFiles, r.bundle.SOPS = append(r.source.ValueFiles, r.rebased(path)), r.bundle.SOPS || key == "secrets"
	}
}

var valsReference = regexp.MustCompile(`ref\+[a-z0-9]+://`)

func (r release) inlineValues(n *yaml.Node) {
	var values map[string]any
	err := n.Decode(&values) // it refuses aliases that expand too far
	var text []byte
	if err == nil {
		text, err = encode(expanded(n))
	}
	if values = nil; err != nil || sigsyaml.Unmarshal(text, &values) != nil {
		r.suspend(n.Line, "these values are a template, or are not a map")
		return
	}
	if valsReference.Match(text) {
		r.suspend(n.Line, "these values have a ref+ address, which Slipway does not resolve")
	} else if strings.Contains(string(text), "{{") {
		r.suspend(n.Line, "these values have a {{ template }}, which was copied unchanged; replace it with its value, unless the chart is meant to render it")
	}
	r.addValues(r.bundle, text, holdsSecrets(values, nil))
}

// expanded returns a copy of a tree with what its aliases stand for in their place.
func expanded(n *yaml.Node) *yaml.Node {
	copied := *manifest.Unalias(n)
	copied.Anchor, copied.Content = "", nil
	if copied.Tag == "!!merge" {
		copied.Tag = ""
	}
	for _, child := range manifest.Unalias(n).Content {
		copied.Content = append(copied.Content, expanded(child))
	}
	return &copied
}

// option carries over a key that is the release's own, or one of helmDefaults.
func (r release) option(key string, own bool) {
	n, b, s := r.keys[key], r.bundle, r.source
	targets := map[string]any{
		"atomic": &b.RollbackOnFailure, "disableHooks": &b.NoHooks, "noHooks": &b.NoHooks, "skipCRDs": &s.SkipCRDs, "plainHttp": &s.PlainHTTP,
		"verify": &s.Verify, "kubeVersion": &s.KubeVersion, "apiVersions": &s.APIVersions,
	}
	var err error
	switch {
	case slices.Contains(handled, key) || slices.Contains(needless, key):
	case targets[key] != nil:
		err = n.Decode(targets[key])
	case key == "keyring":
		if r.keys.text("verify") == "true" {
			s.Keyring = r.rebased(r.keys.text(key))
		}
	case key == "timeout":
		var seconds uint
		if err = n.Decode(&seconds); seconds > 0 {
			b.Timeout = strconv.FormatUint(uint64(seconds), 10) + "s"
		}
	case key == "needs":
		var needs []yaml.Node
		err = n.Decode(&needs)
		r.needs[b] = needs
	case key == "set" || key == "setString":
		err = r.set(key, &n)
	case slices.Contains([]string{"false", "", "0"}, n.Value) && len(n.Content) == 0 && n.Kind != yaml.AliasNode:
	case key == "kubeContext" && !own:
		r.note(n.Line, "kubeContext is not carried over", "make it the current context, or list it under an environment's contexts")
	case slices.Contains(harmless, key):
		r.note(n.Line, key+" is not carried over", "")
	default:
		r.suspend(n.Line, key+" is not carried over")
	}
	if err != nil {
		r.suspend(n.Line, key+" is a template, or is not valid")
	}
}

// escapeForSet is what helmfile does to a name or a value before it passes that to Helm.
var escapeForSet = strings.NewReplacer(",", `\,`, "{", `\{`, "}", `\}`)

func (r release) set(key string, n *yaml.Node) error {
	var items []struct {
		Name, Value, File string
		Values            []string
	}
	if err := n.Decode(&items); err != nil {
		return err
	}
	list := &r.source.Set
	if key == "setString" {
		list = &r.source.SetString
	}
	for _, item := range items {
		if all := item.Name + item.Value + item.File + strings.Join(item.Values, ""); item.Name == "" || strings.Contains(all, "{{") || valsReference.MatchString(all) {
			return errors.ErrUnsupported
		}
		name, value := escapeForSet.Replace(item.Name), escapeForSet.Replace(item.Value)
		if item.File != "" {
			r.source.SetFile = append(r.source.SetFile, name+"="+r.rebased(item.File))
			continue
		}
		for i, each := range item.Values {
			item.Values[i] = escapeForSet.Replace(each)
		}
		if len(item.Values) > 0 {
			value = "{" + strings.Join(item.Values, ",") + "}"
		}
		*list = append(*list, name+"="+value)
		r.holdsSecret = r.holdsSecret || holdsSecrets(map[string]any{name[strings.LastIndex(name, ".")+1:]: value}, nil)
	}
	return nil
}

// dropChartOptions is for manifests and kustomizations, which helmfile makes a chart of.
func (r release) dropChartOptions(line int) {
	if s := r.source; cmp.Or(s.Path, s.Kustomize) != "" {
		if len(s.ValueFiles)+len(s.Set)+len(s.SetString)+len(s.SetFile) > 0 {
			r.suspend(line, "its source is not a chart, and takes no values")
		}
		*s = source{Path: s.Path, Kustomize: s.Kustomize}
	}
}
