//go:build acme

package main

import (
	"context"
	"errors"
	"net"

	// The ACME controllers bring the SDKs of every DNS provider, which take minutes to compile.
	_ "github.com/cert-manager/cert-manager/pkg/controller/acmechallenges"
	_ "github.com/cert-manager/cert-manager/pkg/controller/acmeorders"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/acme"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/acme"
)

// These controllers reach ACME servers and domains through the lab's proxy, and never ask a name server.
func init() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the lab has no name server")
	}}
}
