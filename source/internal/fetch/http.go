// Package fetch brings bytes from other machines, with the time-outs, retries,
// size limits, checksums and cache that all sources share. Its errors hold no
// credentials.
//
// It may import lockfile.
package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxRedirects = 10

// A Client downloads over http and https.
type Client struct {
	Retry Retry
	// HeaderTimeout bounds the wait for an answer, and Timeout a whole attempt.
	HeaderTimeout, Timeout time.Duration
	// TLS is nil for the system's defaults.
	TLS *tls.Config
	// Archive asks for a gzipped file as it is stored. Some servers label one as
	// Content-Encoding: gzip, and others send it only to a client that accepts its type.
	Archive bool
}

// NewClient returns a client with the limits that docs/sources.md states.
func NewClient() Client {
	return Client{Retry: Patient(), HeaderTimeout: 30 * time.Second, Timeout: 2 * time.Minute}
}

// Get returns the content at u. The caller adds the name to an error.
func (c Client) Get(ctx context.Context, u *url.URL) (data []byte, err error) {
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("only http and https URLs can be downloaded")
	}
	client := c.HTTP()
	defer client.CloseIdleConnections()
	err = c.Retry.Do(ctx, func() (err error) {
		data, err = c.get(ctx, client, u)
		return err
	})
	return data, err
}

// HTTP returns a client with c's time-outs, which does not retry.
func (c Client) HTTP() *http.Client {
	return &http.Client{
		Timeout:       c.Timeout,
		CheckRedirect: CheckRedirect,
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DisableCompression:    c.Archive,
			ForceAttemptHTTP2:     true,
			TLSClientConfig:       c.TLS,
			TLSHandshakeTimeout:   c.HeaderTimeout,
			ResponseHeaderTimeout: c.HeaderTimeout,
		},
	}
}

// ParseURL parses an address that may hold credentials.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		// In a URL that does not parse there is no telling which part is the password.
		return nil, errors.New("a URL is not valid: check its host and port, and percent-encode any user name and password")
	}
	return u, nil
}

// CheckRedirect is the policy of every client for redirects.
func CheckRedirect(next *http.Request, via []*http.Request) error {
	// The referrer would carry a token in the query to the next host.
	next.Header.Del("Referer")
	// Credentials follow a redirect within the server that they are for, and no other.
	if first := via[0].URL; next.URL.User == nil && SameServer(first, next.URL) {
		next.URL.User = first.User
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("the server redirected more than %d times", maxRedirects)
	}
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the server redirected from https to http, where anyone on the way could change the manifest")
	}
	return nil
}

func (c Client) get(ctx context.Context, client *http.Client, u *url.URL) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, WithoutURL(err)
	}
	req.Header.Set("User-Agent", "slipway")
	if c.Archive {
		req.Header.Set("Accept", "application/gzip,application/octet-stream")
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, WithoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, &StatusError{Code: resp.StatusCode, retryAfter: parseRetryAfter(resp.Header.Get("Retry-After"), time.Now())}
	}
	return AtMost(resp.Body, resp.ContentLength, MaxSize)
}

// SameServer reports whether two addresses have one scheme, host and port.
func SameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// Name returns u for messages. It leaves out the user, the password and the
// query, where tokens and signatures travel.
func Name(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// WithoutURL drops the addresses that net/http quotes in its errors. err may be nil.
func WithoutURL(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	if err != nil && strings.Contains(err.Error(), "Location header") {
		return errors.New("the server redirected to an address that is not valid")
	}
	return err
}
