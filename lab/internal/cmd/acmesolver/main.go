// Command acmesolver answers one HTTP-01 challenge with cert-manager's own code, whose module leaves out
// the real main. It listens on every interface, so run it only as a [lab.Program], which has a network of its own.
package main

import (
	"flag"
	"log"

	"github.com/cert-manager/cert-manager/pkg/issuer/acme/http/solver"
	"github.com/go-logr/logr"
)

func main() {
	var s solver.HTTP01Solver
	flag.IntVar(&s.ListenPort, "listen-port", 8089, "the port to listen on")
	flag.StringVar(&s.Domain, "domain", "", "the domain that is challenged")
	flag.StringVar(&s.Token, "token", "", "the challenge's token")
	flag.StringVar(&s.Key, "key", "", "the answer")
	flag.Parse()
	log.Fatal(s.Listen(logr.Discard()))
}
