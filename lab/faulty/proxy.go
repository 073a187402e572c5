// Package faulty is a proxy for an API server that fails at random, in each way
// that a network or a busy control plane does. Of the lab it imports only pki.
package faulty

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/pki"
)

// A Proxy stands between one user and the API server.
type Proxy struct {
	// Config and Kubeconfig reach the API server through the proxy.
	Config     *rest.Config
	Kubeconfig string

	server   *http.Server
	upstream *httputil.ReverseProxy
	tokens   *tokens

	mu      sync.Mutex
	random  *rand.Rand
	rates   Rates
	counts  map[Fault]int
	replies map[string]*reply
}

// Options shape a proxy.
type Options struct {
	// Seed fixes the sequence of draws. Which request meets which draw also depends on their timing.
	Seed  uint64
	Rates Rates
	// Dir is an empty folder for the kubeconfig and the token.
	Dir string
}

// Start serves on loopback until Close, and passes requests on as the user of upstream.
// With an odd seed the token comes from a credential plugin, and otherwise from a file.
func Start(upstream *rest.Config, options Options) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	ca, cert, err := newCertificate()
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0)
	p := &Proxy{
		tokens: &tokens{dir: options.Dir}, random: rand.New(rand.NewPCG(options.Seed, 0)), rates: maps.Clone(options.Rates),
		counts: map[Fault]int{}, replies: map[string]*reply{},
		upstream: &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: silent, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		}},
	}
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.serve), TLSConfig: &tls.Config{Certificates: []tls.Certificate{*cert}}, ErrorLog: silent, ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	if p.Kubeconfig, p.Config, err = p.tokens.configure("https://"+listener.Addr().String(), ca.Cert, options.Seed%2 == 1); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // It ends only when closed.
	return p, nil
}

type connKey struct{}

func newCertificate() (pki.CA, *tls.Certificate, error) {
	ca, err := pki.NewCA(pki.Subject{Name: "faulty"})
	if err != nil {
		return ca, nil, err
	}
	cert, err := ca.IssueTLS(pki.Subject{Name: "proxy", Hosts: []string{"127.0.0.1"}})
	return ca, cert, err
}

// Close stops the proxy at once.
func (p *Proxy) Close() { _ = p.server.Close() }

// Counts returns how often each fault has struck.
func (p *Proxy) Counts() map[Fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.counts)
}

// draw returns the first of the faults that strikes, or "".
func (p *Proxy) draw(faults ...Fault) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, fault := range faults {
		if p.random.Float64() < p.rates[fault] {
			p.counts[fault]++
			return fault
		}
	}
	return ""
}

func (p *Proxy) intN(n int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.random.IntN(n)
}
