package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// A download is a file at an http or https URL.
type download struct {
	address string
	client  fetch.Client
}

func (d *download) Read(ctx context.Context, _ Target) ([]File, error) {
	u, err := fetch.ParseURL(d.address)
	if err != nil {
		return nil, err
	}
	data, err := d.get(ctx, u)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Name(u), err)
	}
	return []File{{Name: fetch.Name(u), Data: data}}, nil
}

func (d *download) get(ctx context.Context, u *url.URL) ([]byte, error) {
	sum, err := fetch.SumOf(u)
	if err != nil {
		return nil, err
	}
	load := func() ([]byte, error) {
		data, err := d.client.Get(ctx, u)
		if err == nil && htmlStart.Match(data[:min(len(data), 1024)]) {
			return nil, webPageError(u)
		}
		return data, err
	}
	pins := lockfile.FromContext(ctx)
	if pins == nil {
		return fetch.Pin{Key: fetch.Name(u), Sum: sum}.Get(load)
	}
	entry, err := pins.Find(lockfile.URL(d.address))
	if err != nil {
		return nil, err
	}
	data, entry, err := fetch.Pin{Key: fetch.Name(u) + "?" + u.RawQuery, Sum: sum}.GetLocked(entry, load)
	if err != nil {
		return nil, err
	}
	return data, pins.Record(entry)
}

// The content decides, since some servers call everything text/html.
var htmlStart = regexp.MustCompile(`(?i)^[\s\x{FEFF}]*<(!doctype html|html|head|body|!--)`)

func webPageError(u *url.URL) error {
	const cause = "the server sent a web page, not a manifest"
	raw := url.URL{Scheme: u.Scheme, Host: u.Host}
	parts := strings.SplitN(u.Path, "/", 5) // "", owner, repository, "blob", the rest
	switch {
	case strings.TrimPrefix(u.Host, "www.") == "github.com" && len(parts) == 5 && parts[3] == "blob":
		raw.Host, raw.Path = "raw.githubusercontent.com", "/"+parts[1]+"/"+parts[2]+"/"+parts[4]
	case strings.Contains(u.Path, "/blob/"):
		raw.Path = strings.Replace(u.Path, "/blob/", "/raw/", 1)
	default:
		return errors.New(cause + ": use the address of the raw file, and check that it needs no sign-in")
	}
	return fmt.Errorf("%s: use the raw file, %s", cause, &raw)
}
