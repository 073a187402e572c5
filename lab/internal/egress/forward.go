package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
)

// Dial connects a pod to a host's address and port. No firewall rule stands between pods.
func (n *Network) Dial(address string) (net.Conn, error) {
	local, port, err := n.listenerAt(address)
	if err != nil {
		return nil, err
	}
	return local.Dial(port)
}

func (n *Network) listenerAt(address string) (_ Dialer, port int, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	to, err := n.find(address)
	if err != nil {
		return nil, 0, err
	}
	if local := to.host.listener(to.port); local != nil {
		return local, to.port, nil
	}
	return nil, 0, errRefused
}

// Forward is an HTTP proxy, as HTTP_PROXY and HTTPS_PROXY name one, that connects only through dial.
func Forward(dial func(ctx context.Context, address string) (net.Conn, error)) http.Handler {
	refuse := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	plain := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, ErrorHandler: refuse, Transport: &http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		DisableKeepAlives: true,
	}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			plain.ServeHTTP(w, r)
			return
		}
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			refuse(w, r, err)
			return
		}
		defer client.Close()
		server, err := dial(r.Context(), r.Host)
		join(client, buffered, r.Host, server, err)
	})
}

// join answers a CONNECT with the outcome of its dial, and then copies both ways until one side closes.
func join(client io.Writer, fromClient io.Reader, address string, server net.Conn, err error) {
	if err != nil {
		_, _ = io.WriteString(client, "HTTP/1.1 503 dial tcp "+address+": "+err.Error()+"\r\nContent-Length: 0\r\n\r\n")
		return
	}
	defer server.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, fromClient)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
