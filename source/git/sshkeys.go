package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/slipway-k8s/slipway/source"
)

var (
	errUnknownHost = errors.New("the server's SSH host key is not known; verify it, and add it to ~/.ssh/known_hosts or the file that SSH_KNOWN_HOSTS names")
	errOtherHost   = errors.New("the server's SSH host key differs from the one in known_hosts; find out why before you replace it")
)

// hostKeys returns the check of the server's key, and the types of key that are known for it.
func (c sshConfig) hostKeys() (ssh.HostKeyCallback, []string, error) {
	files := filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS"))
	if len(files) == 0 {
		files = append(strings.Fields(c.get("userknownhostsfile")+" "+c.get("globalknownhostsfile")), inHome("~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts")
	}
	known, err := gitssh.NewKnownHostsDb(append(files, os.DevNull)...) // it wants one file that exists
	if err != nil {
		return nil, nil, err
	}
	return func(host string, _ net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(host, &net.TCPAddr{}, key) // it goes by host; a proxy has no address
		switch mismatch, ok := errors.AsType[*knownhosts.KeyError](err); {
		case !ok:
			return err
		case len(mismatch.Want) > 0:
			return errOtherHost
		case c.is("stricthostkeychecking", "false", "no", "accept-new"):
			return nil
		}
		return errUnknownHost
	}, known.HostKeyAlgorithms(c.knownAs()), nil
}

// signers returns the keys to offer. Those of the agent sign until ctx ends.
func (s *sshServer) signers(ctx context.Context) ([]ssh.Signer, error) {
	if s.keyFile != "" {
		signer, err := readKey(s.keyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use the SSH key %s: %w", source.NameOf(ctx, s.keyFile), source.LibraryError(ctx, err))
		}
		return []ssh.Signer{signer}, nil
	}
	held, identities := s.agentKeys(ctx), s.settings["identityfile"]
	if len(identities) == 0 {
		identities = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	// As for ssh, an identity that the agent holds comes first, then the agent's other keys, and then the files.
	var signers, inFiles []ssh.Signer
	for _, identity := range identities {
		path := s.file(identity)
		if signer := heldFor(path, held); signer != nil {
			signers = append(signers, withCertificate(path, signer)...)
		} else if signer, err := readKey(path); err == nil {
			inFiles = append(inFiles, withCertificate(path, signer)...)
		}
	}
	if !s.is("identitiesonly", "yes") {
		signers = append(signers, held...)
	}
	signers = append(signers, inFiles...)
	if len(signers) == 0 {
		return nil, errors.New("there is no SSH key to offer; add one to ssh-agent, or keep one without a passphrase in ~/.ssh")
	}
	return signers, nil
}

func (c sshConfig) agentKeys(ctx context.Context) []ssh.Signer {
	socket := cmp.Or(c.file(c.get("identityagent")), "SSH_AUTH_SOCK")
	if socket == "SSH_AUTH_SOCK" {
		socket = os.Getenv(socket)
	}
	conn, err := dial(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

// heldFor returns the agent's key for an identity, or nil.
func heldFor(path string, held []ssh.Signer) ssh.Signer {
	public := readPublicKey(strings.TrimSuffix(path, ".pub") + ".pub")
	for _, signer := range held {
		if public != nil && bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer
		}
	}
	return nil
}

// withCertificate returns an identity's key, after its certificate if it has one.
func withCertificate(path string, signer ssh.Signer) []ssh.Signer {
	if certificate, ok := readPublicKey(path + "-cert.pub").(*ssh.Certificate); ok {
		if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
			return []ssh.Signer{certified, signer}
		}
	}
	return []ssh.Signer{signer}
}

func readKey(path string) (ssh.Signer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(data)
}

// readPublicKey returns nil if the file holds none.
func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}
