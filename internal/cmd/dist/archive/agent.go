package archive

import (
	"encoding/pem"
	"fmt"
	"io/fs"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the ID of the image's user and group, which deploy/agent names too.
const user = 65532

// AgentImage returns the agent's image for Linux: the programs slipway and sops, CA certificates and a user that is not root.
func AgentImage(arch string, slipway, sops []byte, labels map[string]string) Image {
	return Image{
		Platform: ocispec.Platform{OS: "linux", Architecture: arch},
		Config: ocispec.ImageConfig{
			User: fmt.Sprintf("%d:%[1]d", user), Entrypoint: []string{"/usr/local/bin/slipway"},
			Env: []string{"PATH=/usr/local/bin", "HOME=/home/nonroot"}, WorkingDir: "/home/nonroot", Labels: labels,
		},
		Layers: [][]File{
			{
				{Name: "etc/passwd", Mode: 0o644, Data: fmt.Appendf(nil, "root:x:0:0::/:/sbin/nologin\nnonroot:x:%d:%[1]d::/home/nonroot:/sbin/nologin\n", user)},
				{Name: "etc/group", Mode: 0o644, Data: fmt.Appendf(nil, "root:x:0:\nnonroot:x:%d:\n", user)},
				{Name: "etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Data: caCertificates()},
				{Name: "home/nonroot", Mode: fs.ModeDir | 0o755, Owner: user},
				{Name: "tmp", Mode: fs.ModeDir | fs.ModeSticky | 0o777},
			},
			{{Name: "usr/local/bin/sops", Mode: 0o755, Data: sops}},
			{{Name: "usr/local/bin/slipway", Mode: 0o755, Data: slipway}},
		},
	}
}

// caCertificates returns Mozilla's roots, without those that it trusts only up to a date, which a PEM file cannot say.
func caCertificates() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
