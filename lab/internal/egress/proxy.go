package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// dialTimeout is how long the API server's own dialer would wait for dropped packets.
const dialTimeout = 30 * time.Second

// The API server quotes the proxy's status line in its errors, so these use the
// words of a real failed dial.
var (
	errNoRoute = errors.New("connect: no route to host")
	errRefused = errors.New("connect: connection refused")
	errTimeout = errors.New("i/o timeout")
)

// Serve answers CONNECT requests until ctx ends, and closes listener then.
func (n *Network) Serve(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Out of file descriptors, for one, passes.
			time.Sleep(10 * time.Millisecond)
			continue
		}
		go n.tunnel(ctx, conn)
	}
}

func (n *Network) tunnel(ctx context.Context, client net.Conn) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	reader := bufio.NewReader(client)
	request, err := http.ReadRequest(reader)
	if err != nil || request.Method != http.MethodConnect {
		fmt.Fprint(client, "HTTP/1.1 405 Method Not Allowed\r\nContent-Length: 0\r\n\r\n")
		return
	}
	defer n.forget(client)
	server, err := n.dial(ctx, client, request.RequestURI)
	join(client, reader, request.RequestURI, server, err)
}

// dial holds a dropped connection until its rule is lifted, as TCP would by retransmitting.
func (n *Network) dial(ctx context.Context, client net.Conn, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for {
		changed := n.rulesChanged.Next()
		local, port, err := n.admit(client, address)
		if errors.Is(err, errTimeout) && notify.Wait(ctx, changed, dialTimeout) {
			continue
		}
		if err != nil {
			return nil, err
		}
		conn, err := local.Dial(port)
		if err != nil {
			return nil, errRefused
		}
		return conn, nil
	}
}

// admit finds what listens at address, and records the tunnel for changeRules.
func (n *Network) admit(client net.Conn, address string) (_ Dialer, port int, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	to, err := n.find(address)
	if err != nil {
		return nil, 0, err
	}
	local := to.host.listener(to.port)
	switch rule := n.ruleFor(to); {
	case rule != nil && rule.Drop:
		return nil, 0, errTimeout
	case rule != nil && rule.DivertTo != 0:
		local = Loopback(rule.DivertTo)
	case rule != nil || local == nil:
		return nil, 0, errRefused
	}
	n.tunnels[client] = to
	return local, to.port, nil
}

func (n *Network) find(address string) (destination, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil || n.hosts[target.Addr().String()] == nil {
		return destination{}, errNoRoute
	}
	return destination{n.hosts[target.Addr().String()], int(target.Port())}, nil
}

func (n *Network) forget(client net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.tunnels, client)
}
