// Package lockfile is the format of slipway.lock, and the way by which a source finds its entry.
//
// Of Slipway, it imports only advice.
package lockfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The kinds of request.
const (
	KindChart = "chart"
	KindURL   = "url"
	KindGit   = "git"
)

// A Request is something remote, as it was asked for. It holds no credential.
type Request struct {
	Kind    string `yaml:"kind"`
	Address string `yaml:"address"`
	// Query is a short hash that tells addresses apart by their query, which may hold a token.
	Query string `yaml:"query,omitempty"`
	// Requested is a chart's version or range, or a Git ref. Empty means the latest release, or the default branch.
	Requested string `yaml:"requested,omitempty"`
}

// Chart returns the request for a chart, which is in repo unless that is empty.
func Chart(ref, repo, version string) Request {
	r := at(KindChart, cmp.Or(repo, ref), version)
	if repo != "" {
		r.Address = strings.TrimSuffix(r.Address, "/") + "/" + at(KindChart, ref, "").Address
	}
	return r
}

// URL returns the request for a file.
func URL(address string) Request { return at(KindURL, address, "") }

// Git returns the request for a ref of a repository.
func Git(address, ref string) Request { return at(KindGit, address, ref) }

func at(kind, address, requested string) Request {
	r := Request{Kind: kind, Address: strings.TrimSpace(address), Requested: requested}
	if !strings.Contains(address, "://") {
		return r
	}
	u, err := url.Parse(r.Address)
	if err != nil {
		r.Address = "(an address that is not valid)"
		return r
	}
	r.Address, r.Query = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String(), hashOfQuery(u.RawQuery)
	return r
}

// credentialParameter matches the parts of a query that differ from user to user, and do not choose the content.
var credentialParameter = regexp.MustCompile(`(?i)^(x-amz-[^=]*|x-goog-[^=]*|[^=]*(token|secret|password|signature|credential|key|auth)|sig|expires)=`)

func hashOfQuery(query string) string {
	rest := strings.Join(slices.DeleteFunc(strings.Split(query, "&"), credentialParameter.MatchString), "&")
	if rest == "" {
		return ""
	}
	return Sum([]byte(rest))[:8]
}

// Sum returns the SHA-256 of data, as an entry holds it.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (r Request) String() string {
	noun := map[string]string{KindChart: "the chart ", KindURL: "the file ", KindGit: "the Git repository "}[r.Kind]
	if r.Requested == "" {
		return noun + r.Address
	}
	return noun + r.Address + " at " + r.Requested
}

func (r Request) compare(other Request) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Address, other.Address), cmp.Compare(r.Query, other.Query), cmp.Compare(r.Requested, other.Requested))
}
