package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	module     = "github.com/slipway-k8s/slipway"
	sopsModule = "github.com/getsops/sops/v3@v3.13.1"
)

// A platform's fields are exported for the krew manifest's template.
type platform struct{ OS, Arch string }

func parsePlatforms(list string) (platforms []platform, err error) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		system, arch, _ := strings.Cut(name, "/")
		if system == "" || arch == "" {
			return nil, fmt.Errorf("%q is not a platform; write OS/ARCH, such as linux/amd64", name)
		}
		platforms = append(platforms, platform{system, arch})
	}
	return platforms, nil
}

// Program is the name of the executable file.
func (p platform) Program() string {
	if p.OS == "windows" {
		return "slipway.exe"
	}
	return "slipway"
}

func (p platform) environment() []string {
	return append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.OS, "GOARCH="+p.Arch)
}

// compile returns a static program that holds no path of this machine. It has its own time zones, since the image has none.
func compile(ctx context.Context, p platform, s stamp, tags string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "slipway-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, p.Program())
	link := fmt.Sprintf("-s -w -X %[1]s/internal/cli.stampedVersion=%s -X %[1]s/internal/cli.stampedCommit=%[3]s", module, s.version, s.commit)
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-tags", tags+",timetzdata", "-ldflags", link, "-o", program, "./cmd/slipway")
	cmd.Env = p.environment()
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("compiling for %s/%s: %w", p.OS, p.Arch, err)
	}
	return os.ReadFile(program)
}

// compileSOPS returns the program that decrypts for the agent. It is built in its own module, and so is no dependency of Slipway's.
func compileSOPS(ctx context.Context, p platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "slipway-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", sopsModule)
	download.Dir = dir
	var source struct{ Dir string }
	if reply, err := download.Output(); err != nil || json.Unmarshal(reply, &source) != nil {
		return nil, fmt.Errorf("cannot download %s: %s", sopsModule, reply)
	}
	program := filepath.Join(dir, "sops")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", program, "./cmd/sops")
	cmd.Dir, cmd.Env, cmd.Stderr = source.Dir, append(p.environment(), "GOWORK=off"), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("compiling sops for %s/%s: %w", p.OS, p.Arch, err)
	}
	return os.ReadFile(program)
}
