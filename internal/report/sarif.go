package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The parts of SARIF 2.1.0 that a check fills in.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		URI     string      `json:"informationUri"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
		HelpURI     string    `json:"helpUri"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID     string          `json:"ruleId"`
		RuleIndex  int             `json:"ruleIndex"`
		Level      string          `json:"level"`
		Message    sarifText       `json:"message"`
		Locations  []sarifLocation `json:"locations"`
		Properties struct {
			HandledByApply bool `json:"handledByApply"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

const projectURL = "https://github.com/slipway-k8s/slipway"

// SARIF writes a report as SARIF 2.1.0. The function gives a file's path from the root of its repository, with slashes.
func SARIF(w io.Writer, r *event.CheckReport, version string, inRepository func(file string) string) error {
	run := sarifRun{Invocations: []sarifInvocation{{Successful: true}}, Results: []sarifResult{}}
	driver := sarifDriver{Name: "Slipway", Version: version, URI: projectURL, Rules: []sarifRule{}}
	for _, f := range r.Findings {
		result := sarifResultOf(f, inRepository)
		if result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.ID }); result.RuleIndex < 0 {
			result.RuleIndex = len(driver.Rules)
			driver.Rules = append(driver.Rules, sarifRule{f.ID, sarifText{strings.ReplaceAll(f.ID, "-", " ")}, projectURL + "/blob/main/docs/findings.md#check"})
		}
		run.Results = append(run.Results, result)
	}
	for _, gap := range r.Unchecked {
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, sarifNotification{"warning", sarifMessage("could not " + gap.What + ": " + gap.Why)})
	}
	run.Tool.Driver = driver
	encoder := json.NewEncoder(JSONWriter{w})
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// sarifResultOf always gives a location, since GitHub rejects a whole log for a result without one.
func sarifResultOf(f event.CheckFinding, inRepository func(string) string) sarifResult {
	lines := append([]string{f.Message}, f.Evidence...)
	if f.Template != "" {
		lines = append(lines, position(f.File, f.Line)+" is rendered from "+f.Template)
	}
	// Standard input is no file that a reviewer can open. Which of the template's lines gave the finding is not known.
	if f.Template != "" && f.File == "stdin" {
		f.File, f.Line = f.Template, 1
	}
	if f.Fix != "" {
		lines = append(lines, "Fix: "+f.Fix)
	}
	result := sarifResult{RuleID: f.ID, Level: "error", Message: sarifMessage(append(lines, applyNote(f))...), Locations: make([]sarifLocation, 1)}
	if f.Severity == event.Risk {
		result.Level = "warning"
	}
	place := &result.Locations[0].Physical
	// GitHub also rejects a URI with a scheme other than the checkout's, so a URL is written as a path.
	_, address, remote := strings.Cut(f.File, "://")
	if !remote {
		address = inRepository(cmp.Or(f.File, "."))
	}
	place.Artifact.URI = strings.ReplaceAll((&url.URL{Path: address}).EscapedPath(), ":", "%3A")
	place.Region.StartLine, result.Properties.HandledByApply = max(f.Line, 1), f.HandledByApply
	return result
}

// sarifLink finds the middle of an embedded link, which in SARIF has the form [text](target), and the backslashes before it.
var sarifLink = regexp.MustCompile(`(\\*)]\(`)

func sarifMessage(lines ...string) sarifText {
	for i, line := range lines {
		lines[i] = sarifLink.ReplaceAllString(safe(line), `${1}${1}\](`)
	}
	return sarifText{strings.Join(lines, "\n")}
}
