//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

// connect brings loopback up, serves the socket in, and returns the URL of a port that leads to the socket out.
func connect(in, out string) (proxy string, _ error) {
	if err := raiseLoopback(); err != nil {
		return "", fmt.Errorf("bringing loopback up: %w", err)
	}
	inbound, err := net.Listen("unix", in)
	if err != nil {
		return "", err
	}
	outbound, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go relay(inbound, dialPort)
	go relay(outbound, func(net.Conn) (net.Conn, error) { return net.Dial("unix", out) })
	return "http://" + outbound.Addr().String(), nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// dialPort reads a port from a caller, connects to it, and confirms that with one byte.
func dialPort(caller net.Conn) (net.Conn, error) {
	var port uint16
	if err := binary.Read(caller, binary.BigEndian, &port); err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err == nil {
		_, _ = caller.Write([]byte{1}) // If the caller has gone, the relay ends.
	}
	return conn, err
}

// relay joins each caller to a connection from dial, until either side closes.
func relay(listener net.Listener, dial func(caller net.Conn) (net.Conn, error)) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer caller.Close()
			server, err := dial(caller)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(server, caller)
				_ = server.Close()
			}()
			_, _ = io.Copy(caller, server)
		}()
	}
}
