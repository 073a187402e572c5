package egress

import (
	"errors"
	"testing"
)

// admit only decides: none of these addresses is dialled.
func TestOnlyRoutedPortsOfKnownHostsLeadAnywhere(t *testing.T) {
	var network Network
	network.Attach("198.18.1.1", "a", "web-1").Route(443, 1001)
	network.Attach("198.18.1.2", "a", "any-1").Route(AnyPort, 1002)
	network.Attach("198.18.1.3", "b", "web-1").Route(443, 1003)
	network.Attach("198.18.1.4", "a", "gone-1").Detach()
	network.Enforce(Rule{Namespace: "b", PodPrefix: "web", Drop: true})
	network.Enforce(Rule{Port: 10250, DivertTo: 1004})
	network.Enforce(Rule{Namespace: "a"})()

	for _, c := range []struct {
		address string
		local   Dialer
		err     error
	}{
		{"198.18.1.1:443", Loopback(1001), nil},
		{"198.18.1.1:80", nil, errRefused},
		{"198.18.1.2:80", Loopback(1002), nil},
		{"198.18.1.2:10250", Loopback(1004), nil},
		{"198.18.1.3:443", nil, errTimeout},
		{"198.18.1.4:443", nil, errNoRoute},
		{"127.0.0.1:1001", nil, errNoRoute},
		{"webhook.example.test:443", nil, errNoRoute},
	} {
		if local, _, err := network.admit(nil, c.address); local != c.local || !errors.Is(err, c.err) {
			t.Errorf("%s leads to %v, %v; want %v, %v", c.address, local, err, c.local, c.err)
		}
	}
}
