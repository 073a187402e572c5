// Command dist makes a release: an archive for each platform, the agent's image, their
// checksums and a krew manifest. `make dist` runs it from the root of the repository.
//
// It imports nothing of Slipway but its own package archive, so that it starts at once.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
)

const allPlatforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	version := flag.String("version", "", "the version to stamp, such as v1.2.3 (default: the commit's tag, or its time and hash)")
	names := flag.String("platforms", "", "what to build (default: "+allPlatforms+")")
	url := flag.String("url", "", "the folder from which krew will fetch the archives (default: the version's release on GitHub)")
	tags := flag.String("tags", "", "build tags")
	flag.Parse()

	platforms, err := parsePlatforms(cmp.Or(strings.TrimSpace(*names), allPlatforms))
	if err != nil {
		return err
	}
	stamp, err := readStamp(ctx, ".", *version)
	if err != nil {
		return err
	}
	r := release{
		stamp: stamp, source: os.DirFS("."), platforms: platforms, progress: os.Stdout,
		url:         cmp.Or(*url, "https://"+module+"/releases/download/"+stamp.version),
		compile:     func(p platform) ([]byte, error) { return compile(ctx, p, stamp, *tags) },
		compileSOPS: func(p platform) ([]byte, error) { return compileSOPS(ctx, p) },
	}
	return r.write("dist")
}
