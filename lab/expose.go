package lab

import (
	"fmt"
	"sync/atomic"
)

// exposed counts the addresses that Expose has handed out.
var exposed atomic.Int32

// Expose gives a port on loopback an address that the API server and pods can reach on port 443, until remove is called.
func (c *Cluster) Expose(localPort int) (ip string, remove func()) {
	ip = fmt.Sprintf("198.18.255.%d", exposed.Add(1)%250+1)
	host := c.network.Attach(ip, "", "")
	host.Route(443, localPort)
	return ip, host.Detach
}
