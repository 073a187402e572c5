package lab

import "github.com/slipway-k8s/slipway/lab/internal/container"

// ACMESolverImage is the image of the pods that answer HTTP-01 challenges. With a Program for it, cert-manager gets its ACME controllers.
const ACMESolverImage = "cert-manager-acmesolver"

// A Program is the real program behind an image. Each container of it has files and a loopback
// network of its own, so it runs with its manifest's arguments, paths and ports. Its only way out is
// the proxy in HTTP_PROXY and HTTPS_PROXY, which leads to the API server, Services, pods and the node.
type Program struct {
	// Image is NAME or NAME:TAG. Only the last part of the repository counts, and without a tag any will do.
	Image string
	// Binary is a statically linked program. It takes the place of the first word of a container's command.
	Binary string
	// Args are what the image's entry point has after its first word.
	Args []string
	// Files are other files of the image, by their absolute paths.
	Files map[string][]byte
}

// programFor returns the first of programs that plays an image.
func programFor(programs []Program, image container.Image) (Program, bool) {
	for _, program := range programs {
		if plays := container.ParseImage(program.Image); plays.Name() == image.Name() && (plays.Tag == "" || plays.Tag == image.Tag) {
			return program, true
		}
	}
	return Program{}, false
}
