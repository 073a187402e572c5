package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/variables"
)

var options = Options{Path: "/etc/slipway/agent.yaml", GitBase: "https://gitlab.example.com/"}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	config, problems := Parse([]byte(text), options)
	if problems != nil {
		t.Fatalf("%v\n%s", problems, text)
	}
	return config
}

const full = `
variables: {CLUSTER: prod, REPLICAS: 3, REGION: {env: REGION}}
bundles:
  - &first
    name: one
    substitute: true
    variables: {CLUSTER: {file: cluster}}
    sources:
      - git: https://git.example.com/a.git
        paths: [/manifests/, "**/*.yaml"]
        valueFiles: [values.yaml]
        auth: {password: {file: token}}
      - {chart: ./chart, values: {a: {b: 1}}, valueFiles: [values.yaml]}
      - {git: "git@git.example.com:a.git", auth: {sshKeyFile: key}}
  - <<: *first
    name: two
    prune: false
    interval: 90s
    serviceAccount: deployer
    sources: [{path: local}]
`

func TestAFileIsReadWithItsDefaultsAndPaths(t *testing.T) {
	one := Bundle{
		Name: "one", Namespace: "default", Interval: Duration(DefaultInterval), Timeout: Duration(DefaultTimeout), Prune: true, Wait: "all", Substitute: true,
		Variables: map[string]Variable{"CLUSTER": {From: Secret{File: "/etc/slipway/cluster"}}, "REPLICAS": {Text: "3"}, "REGION": {From: Secret{Env: "REGION"}}},
		Rules:     variables.Rules{Declared: []string{"CLUSTER", "REGION", "REPLICAS"}, Again: true, LeaveNumbers: true},
		Sources: []Source{
			{Git: "https://git.example.com/a.git", Paths: []string{"manifests", "**/*.yaml"}, ValueFiles: []string{"values.yaml"}, Auth: Auth{Password: Secret{File: "/etc/slipway/token"}}},
			{Chart: "/etc/slipway/chart", Values: "a:\n    b: 1\n", ValueFiles: []string{"/etc/slipway/values.yaml"}},
			{Git: "git@git.example.com:a.git", Auth: Auth{SSHKeyFile: "/etc/slipway/key"}},
		},
	}
	one.Sources[0].Request, one.Sources[2].Request = lockfile.Git("https://git.example.com/a.git", ""), lockfile.Git("git@git.example.com:a.git", "")
	two := one
	two.Name, two.Prune, two.Interval, two.ServiceAccount, two.Sources = "two", false, Duration(90*time.Second), "deployer", []Source{{Path: "/etc/slipway/local"}}
	if diff := cmp.Diff([]Bundle{one, two}, mustParse(t, full).Bundles); diff != "" {
		t.Error(diff)
	}
	if got := two.Account(); got != "system:serviceaccount:default:deployer" {
		t.Errorf("the account is %s", got)
	}
	if err := schemaVerdict(t, full); err != nil {
		t.Error(err)
	}
}

// faulty lists bad files. SECRET must be in no message. The schema refuses those that start with !.
var faulty = map[string]string{
	"":                                       "the file is empty",
	"!{}":                                    ":1: the file has no bundles",
	"bundles: [\n\nSECRET: {":                "invalid YAML",
	"```yaml\nbundles: []":                   ":1: invalid YAML: found character",
	"bundles: *SECRET":                       "not valid YAML",
	"bundles: []\n---\nbundles: []":          ":3: a second document",
	"bundles: &a [*a]":                       "aliases expand too far",
	"bundles: []\nbundles: []":               ":2: the key bundles is given twice",
	"!bundles: {name: a}":                    "bundles must be a list",
	"!bundles:\n- name: a\n  source: []":     ":3: the key source is not known in an item of bundles; write sources",
	"!bundles: [{name: a, sources: []}]":     "sources is empty",
	"!bundles: [{name: SECRET, sources: S}]": "name must be at most 63",
	"bundles:\n- {name: a, sources: S}\n- {name: a, sources: S}":                                                                                           ":3: the bundle a is also listed at line 2",
	"!bundles: [{name: a, sources: S, interval: 60}]":                                                                                                      "interval must be a positive duration",
	"bundles: [{name: a, sources: S, interval: 1ms}]":                                                                                                      "at least 100ms",
	"!bundles: [{name: a, sources: S, prune: SECRET}]":                                                                                                     "prune must be true or false",
	"!bundles: [{name: a, sources: S, wait: SECRET}]":                                                                                                      "one of all, apis, none",
	"!bundles: [{name: a, sources: S, serviceAccount: a/b/c}]":                                                                                             "NAME or NAMESPACE/NAME",
	"bundles: [{name: a, sources: S, noWaitFor: [a//b]}]":                                                                                                  "KIND/NAME",
	"bundles: [{name: a, sources: S, variables: {A: b}}]":                                                                                                  "add substitute: true",
	"bundles: [{name: a, sources: S, exclude: [{}]}]":                                                                                                      "neither groups nor kinds",
	"!bundles: [{name: a, sources: [{git: a, path: b}]}]":                                                                                                  "exactly one of git, chart, path, kustomize",
	"!bundles: [{name: a, sources: [{path: b, ref: main}]}]":                                                                                               "ref has no effect without git",
	"bundles: [{name: a, sources: [{git: a, paths: [../b]}]}]":                                                                                             "outside the repository",
	"bundles: [{name: a, sources: [{git: a, valueFiles: [a/../../b]}]}]":                                                                                   "outside the repository",
	"bundles: [{name: a, sources: [{git: 'https://me:SECRET/x@host/a'}]}]":                                                                                 "git is not a valid URL",
	"!bundles: [{name: a, sources: [{git: 'https://h/a', auth: {password: SECRET}}]}]":                                                                     "write {file: PATH} or {env: NAME}",
	"!bundles: [{name: a, sources: [{git: 'https://h/a', auth: {password:SECRET}}]}]":                                                                      "a key is not known in auth",
	"bundles: [{name: a, sources: [{chart: 'oci://h/a', auth: {password: {env: A}}}]}]":                                                                    "HELM_REGISTRY_CONFIG",
	"bundles: [{name: a, sources: [{chart: a, values: {a: {[SECRET]: b}}}]}]":                                                                              "values must be a map",
	"bundles:\n- name: a\n  sources: S\n  dependsOn:\n  - b":                                                                                               ":5: the file has no bundle b",
	"bundles: [{name: a, sources: S, dependsOn: [b]}, {name: b, sources: S, dependsOn: [a]}]":                                                              "has a cycle: a, b, a",
	"bundles: [{name: a, sources: [{chart: a, version: '${V}'}]}]":                                                                                         "the variable V has no value",
	"bundles:\n- name: a\n  sources: [{chart: a, values: {a: ${V}}}]":                                                                                      "in quotes",
	"{variables: {V: {file: f}}, bundles: [{name: a, sources: [{git: 'https://h/${V}'}]}]}":                                                                "counts as secret",
	"variables: {V: a}\nbundles: [{name: a, sources: [{chart: a, set: ['a=${W}']}]}]":                                                                      ":2: the variable W is not declared",
	"{bundles: [], environments: [{name: e}]}":                                                                                                             "none was chosen",
	"!{bundles: [], environments: [{name: e, context: [c]}]}":                                                                                              "write contexts",
	"{bundles: [], environments: [{name: e}, {name: e}]}":                                                                                                  "the environment e is also listed",
	"{bundles: [], environments: [{name: e, contexts: [c]}, {name: f, contexts: [c]}]}":                                                                    "also listed in the environment e",
	"{bundles: [], environments: [{name: e, bundles: [{name: a}]}]}":                                                                                       "the file has no bundle a",
	"{bundles: [{name: a, sources: S}], environments: [{name: e, bundles: [{name: a, version: v2}]}]}":                                                     "has no chart source",
	"{bundles: [{name: a, sources: [{chart: a}, {chart: b, release: b}]}], environments: [{name: e, bundles: [{name: a, version: v2}]}]}":                  "choose one with release",
	"{bundles: [{name: a, sources: [{chart: a, sha256: " + strings.Repeat("a", 64) + "}]}], environments: [{name: e, bundles: [{name: a, version: v2}]}]}": "checksum of another version",
	"!{bundles: [{name: a, sources: S, pruned: true}], environments: [{name: e, bundles: [{name: a, enabled: false}]}]}":                                   "the key pruned is not known",
	"{bundles: [{name: a, sources: [{chart: a, values: {a: '${V}'}}]}], environments: [{name: e, variables: {V: a}}, {name: f}]}":                          "in the environment f, the variable V has no value",
	"gitops: {manifest_projects: [{id: 123}]}":                                                                                                             "id must be the project's path",
	"gitops: {manifest_projects: [{id: ../a}]}":                                                                                                            "id must be the project's path",
	"gitops: {manifest_projects: [{id: a/b, resource_inclusion: []}]}":                                                                                     "write resource_inclusions",
	"gitops: {}": "no manifest_projects",
	"{gitops: {manifest_projects: []}, bundles: []}": "keep to one format",
}

func expand(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "!"), "sources: S", "sources: [{path: a}]")
}

func TestAFaultIsNamedWithItsLineAndWithoutItsValue(t *testing.T) {
	for text, want := range faulty {
		config, problems := Parse([]byte(expand(text)), options)
		var got string
		for _, p := range problems {
			got += fmt.Sprintf("%s; %s\n", p, p.Fix)
		}
		if config != nil || !strings.Contains(got, want) || !strings.HasPrefix(got, options.Path) || strings.Contains(got, "SECRET") {
			t.Errorf("%s\ngot  %swant %s", text, got, want)
		}
		if strings.HasPrefix(text, "!") && schemaVerdict(t, expand(text)) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}

func TestTheExamplesOfTheManualAreValid(t *testing.T) {
	for _, name := range []string{"agent.md", "platform.md"} {
		checkExamples(t, "../../docs/"+name)
	}
}

func checkExamples(t *testing.T, path string) {
	page, err := os.ReadFile(path)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, example := range examples {
		if file, problems := ParseAll([]byte(example[1]), options); problems != nil {
			t.Errorf("%v\n%s", problems, example[1])
		} else if !file.GitLab {
			if err := schemaVerdict(t, example[1]); err != nil {
				t.Error(err)
			}
		}
	}
}

const gitLabFile = `
ci_access: {}
gitops:
  manifest_projects:
    - id: Team/config
      resource_inclusions: [{api_groups: [apiextensions.k8s.io/v1], kinds: ['*']}]
      paths: [{glob: '/manifests/**/*.yaml'}]
    - id: Team/config
      ref: {tag: v1}
      reconcile_timeout: 3600s
      inventory_policy: adopt_all
      resource_inclusions: [{api_groups: [''], kinds: [ConfigMap]}]
      resource_exclusions: [{api_groups: [v1], kinds: ['*']}]
`

func TestAGitLabFileBecomesBundles(t *testing.T) {
	config := mustParse(t, gitLabFile)
	var got []string
	for _, b := range config.Bundles {
		line := fmt.Sprint(b.Name, " ", b.Sources[0].Git, " ", b.Sources[0].Ref, b.Sources[0].Paths, time.Duration(b.Timeout), b.TakeOwnership)
		for _, kind := range []string{"CustomResourceDefinition.apiextensions.k8s.io", "ConfigMap", "Secret", "Deployment.apps"} {
			if gk := schema.ParseGroupKind(kind); b.Takes(gk) {
				line += " " + gk.Kind
			}
		}
		got = append(got, line)
	}
	for _, warning := range config.Warnings {
		got = append(got, fmt.Sprint(warning.Line, " ", warning.ID))
	}
	want := []string{
		"team-config https://gitlab.example.com/Team/config.git [manifests/**/*.yaml] 10m0s false CustomResourceDefinition",
		"team-config-2 https://gitlab.example.com/Team/config.git refs/tags/v1[**/*.{yaml,yml,json}] 1h0m0s true CustomResourceDefinition ConfigMap Deployment",
		"2 ignored-key", "6 version-in-group", "13 version-in-group",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, problems := Parse([]byte(gitLabFile), Options{}); len(problems) == 0 || !strings.Contains(problems[0].Fix, advice.GitBase.String()) {
		t.Errorf("without a base: %v", problems)
	}
}

func TestAnExclusionBeatsAnInclusion(t *testing.T) {
	b := mustParse(t, `bundles: [{name: a, sources: [{path: a}], include: [{groups: [""]}], exclude: [{kinds: [secret]}]}]`).Bundles[0]
	for kind, want := range map[string]bool{"ConfigMap": true, "Secret": false, "Deployment.apps": false} {
		if b.Takes(schema.ParseGroupKind(kind)) != want {
			t.Errorf("%s is taken: %t", kind, !want)
		}
	}
}

func TestAnAddressIsPartedFromItsCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:SECRET@host/a@b.git": "https://host/a@b.git",
		"https://SECRET@host/a":          "https://host/a",
		"https://me:SECRET/@host/a":      "https://host/a",
		"https://host/a?token=SECRET":    "https://host/a",
	} {
		if got := Public(address); got != want || !strings.Contains(fmt.Sprint(Credentials(address)), "SECRET") {
			t.Errorf("%s is %s with %q", address, got, Credentials(address))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(full))
	f.Add([]byte(gitLabFile))
	for text := range faulty {
		f.Add([]byte(expand(text)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, problems := Parse(data, options)
		if (config == nil) == (len(problems) == 0) {
			t.Fatalf("got %v and %v", config, problems)
		}
		for _, p := range problems {
			if p.File != options.Path || p.Message == "" {
				t.Errorf("the problem %+v has no file or no message", p)
			}
		}
		if config == nil {
			return
		}
		names := map[string]bool{}
		for _, b := range config.Bundles {
			if names[b.Name] || !patterns["label"].MatchString(b.Name) || len(b.Sources) == 0 || time.Duration(b.Interval) < shortestInterval || b.Timeout <= 0 {
				t.Errorf("it accepts %+v", b)
			}
			names[b.Name] = true
			for _, s := range b.Sources {
				for _, path := range s.Paths {
					if strings.HasPrefix(path, "/") || path == ".." || strings.HasPrefix(path, "../") {
						t.Errorf("the path %q leaves the repository", path)
					}
				}
			}
		}
		if again, _ := Parse(data, options); !reflect.DeepEqual(config, again) {
			t.Error("a second reading differs, so the agent would restart its bundles for nothing")
		}
	})
}

func TestAnAgentKeepsFromAnotherEnvironmentsContext(t *testing.T) {
	const file = "{bundles: [], environments: [{name: staging, contexts: [stage]}, {name: production, contexts: [eu]}, {name: edge}]}"
	for _, test := range []struct {
		environment, context string
		typed, refused       bool
	}{
		{"production", "eu", true, false},
		{"production", "", false, false},
		{"production", "default", false, false},
		{"edge", "shop", true, false},
		{"production", "shop", true, true},
		{"staging", "eu", false, true},
		{"edge", "eu", false, true},
	} {
		c, problems := Parse([]byte(file), Options{Path: "slipway.yaml", Environment: test.environment, Context: test.context, ContextTyped: test.typed})
		if (problems != nil) != test.refused || (c == nil) != test.refused {
			t.Errorf("%+v: got %v", test, problems)
		}
	}
}
