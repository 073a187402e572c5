// Package balancer puts several API servers on loopback behind one address, and
// makes one of them lag. Of the lab it imports only pki.
package balancer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/lab/pki"
)

// A balancer ends TLS itself, so that it can choose for each request. It shows
// the server a certificate for the same user as the client showed it.
type balancer struct {
	ca         pki.CA
	roots      *x509.CertPool
	ports      []int
	perRequest bool

	mu         sync.Mutex
	transports map[string]*http.Transport
}

type portKey struct{}

// Serve passes what arrives on listener to one of the ports, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, ca pki.CA, ports []int, perRequest bool) error {
	b := &balancer{ca: ca, roots: x509.NewCertPool(), ports: ports, perRequest: perRequest, transports: map[string]*http.Transport{}}
	b.roots.AppendCertsFromPEM(ca.Cert)
	cert, err := ca.IssueTLS(pki.Subject{Name: "balancer", Hosts: []string{"127.0.0.1", "localhost"}})
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: &httputil.ReverseProxy{Rewrite: b.route, Transport: b, FlushInterval: -1, ErrorLog: silent()},
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, portKey{}, b.pick())
		},
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{*cert}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: b.roots},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          silent(),
	}
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends only when closed.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return nil
}

func silent() *log.Logger { return log.New(io.Discard, "", 0) }

func (b *balancer) pick() int { return b.ports[rand.IntN(len(b.ports))] }

func (b *balancer) route(r *httputil.ProxyRequest) {
	port, _ := r.In.Context().Value(portKey{}).(int)
	if b.perRequest {
		port = b.pick()
	}
	r.Out.URL.Scheme, r.Out.URL.Host = "https", fmt.Sprint("127.0.0.1:", port)
}

func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	var user pki.Subject
	if certs := r.TLS.PeerCertificates; len(certs) > 0 {
		user = pki.Subject{Name: certs[0].Subject.CommonName, Groups: certs[0].Subject.Organization}
	}
	transport, err := b.transportOf(user)
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(r)
}

func (b *balancer) transportOf(user pki.Subject) (*http.Transport, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := fmt.Sprint(user.Name, user.Groups)
	if b.transports[key] == nil {
		config := &tls.Config{RootCAs: b.roots}
		if user.Name != "" {
			cert, err := b.ca.IssueTLS(user)
			if err != nil {
				return nil, err
			}
			config.Certificates = []tls.Certificate{*cert}
		}
		b.transports[key] = &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, DisableCompression: true}
	}
	return b.transports[key], nil
}
