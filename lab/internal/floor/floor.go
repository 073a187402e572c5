// Package floor does the least that a job needs: it sends requests that were
// worked out beforehand, with no discovery, inventory or lock. Benchmarks
// measure tools against it. It imports only the standard library.
package floor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	inFlight = 32
	pause    = 25 * time.Millisecond
)

// A Script is the whole of a job.
type Script struct {
	Server        string
	CA, Cert, Key []byte
	// Stages run in order, and the requests of each at once.
	Stages [][]Request
}

// A Request is repeated until it succeeds. With a body it is a PATCH, else a GET.
type Request struct {
	Path        string
	ContentType string          `json:",omitempty"`
	Body        json.RawMessage `json:",omitempty"`
	// Until is text that the reply must hold.
	Until string `json:",omitempty"`
}

// Run ends when every request has succeeded, or ctx has ended.
func (s Script) Run(ctx context.Context) error {
	pair, err := tls.X509KeyPair(s.Cert, s.Key)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2: true, MaxConnsPerHost: 1, DisableCompression: true,
	}}
	defer client.CloseIdleConnections()
	for _, stage := range s.Stages {
		if err := s.stage(ctx, client, stage); err != nil {
			return err
		}
	}
	return nil
}

func (s Script) stage(ctx context.Context, client *http.Client, requests []Request) error {
	queue := make(chan Request, len(requests))
	for _, r := range requests {
		queue <- r
	}
	close(queue)
	errs := make([]error, inFlight)
	var workers sync.WaitGroup
	for i := range errs {
		workers.Go(func() {
			for r := range queue {
				if errs[i] = s.repeat(ctx, client, r); errs[i] != nil {
					return
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func (s Script) repeat(ctx context.Context, client *http.Client, r Request) error {
	for {
		err := s.send(ctx, client, r)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", r.Path, err)
		case <-time.After(pause):
		}
	}
}

func (s Script) send(ctx context.Context, client *http.Client, r Request) error {
	method := http.MethodGet
	if r.Body != nil {
		method = http.MethodPatch
	}
	request, err := http.NewRequestWithContext(ctx, method, s.Server+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", r.ContentType)
	if r.Until == "" {
		// It is the cheapest for the server to write. Custom resources come as JSON.
		request.Header.Set("Accept", "application/vnd.kubernetes.protobuf,application/json")
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices && r.Until == "" {
		_, err := io.Copy(io.Discard, response.Body)
		return err
	}
	reply, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode >= http.StatusMultipleChoices || !bytes.Contains(reply, []byte(r.Until))) {
		return errors.New(string(reply))
	}
	return err
}
