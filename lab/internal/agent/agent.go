// Package agent plays Slipway's own image with the real program, as a process.
// It imports container, kubeconfig, notify and process.
package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/kubeconfig"
	"github.com/slipway-k8s/slipway/lab/internal/notify"
	"github.com/slipway-k8s/slipway/lab/internal/process"
)

// ImageName is the last part of the image's repository.
const ImageName = "slipway"

// Runner starts the program.
type Runner struct {
	// Binary returns the program's path, and may have to build it.
	Binary func() (string, error)
	Group  *process.Group

	running sync.Map
}

// A Replica is a running agent.
type Replica struct {
	// URL reaches its HTTP server.
	URL   string
	child *process.Process
}

// Kill ends the process with SIGKILL.
func (r Replica) Kill() { r.child.Kill() }

// Replica returns the agent in a pod, once it listens.
func (r *Runner) Replica(pod string) (Replica, bool) {
	value, _ := r.running.Load(pod)
	replica, ok := value.(Replica)
	return replica, ok
}

// Run is the image's container.Program.
func (r *Runner) Run(ctx context.Context, c *container.Container) error {
	cmd, err := r.command(c)
	if err != nil {
		return err
	}
	log, logger, err := os.Pipe()
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = logger, logger
	child, err := r.Group.Start(cmd)
	_ = logger.Close()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, child.Terminate)()
	defer context.AfterFunc(c.Killed, child.Kill)()
	defer r.running.Delete(c.Pod.Name)
	probing, stop := context.WithCancel(ctx)
	var probes sync.WaitGroup
	follow(log, c, func(address netip.AddrPort) {
		url := "http://" + address.String()
		r.running.Store(c.Pod.Name, Replica{url, child})
		c.Expose(container.AnyPort, int(address.Port()))
		probes.Go(func() { probe(probing, c, url) })
	})
	stop()
	probes.Wait()
	return container.Exit(child.Wait())
}

// command points every mounted path at this machine's copy, and the server at loopback.
func (r *Runner) command(c *container.Container) (*exec.Cmd, error) {
	binary, err := r.Binary()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, append(c.OnHost(c.Args...), "--listen=127.0.0.1:0")...)
	path := filepath.Join(c.Dir, "kubeconfig")
	cmd.Env = []string{"KUBECONFIG=" + path, "TMPDIR=" + c.Dir, "HOME=" + c.Dir, "PATH=" + os.Getenv("PATH")}
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, c.OnHost(name+"="+value)...)
	}
	return cmd, kubeconfig.Write(path, c.Config)
}

// follow copies the log until the program exits, and learns from it where the program listens.
func follow(log io.Reader, c *container.Container, listening func(netip.AddrPort)) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		_, _ = c.Log.Write(line)
		var entry struct{ Msg, Address string }
		if json.Unmarshal(line, &entry) == nil && entry.Msg == "listening" {
			if address, err := netip.ParseAddrPort(entry.Address); err == nil {
				listening(address)
			}
		}
		if err != nil {
			return
		}
	}
}

// probe plays the container's readiness probe.
func probe(ctx context.Context, c *container.Container, url string) {
	if c.Spec.ReadinessProbe == nil || c.Spec.ReadinessProbe.HTTPGet == nil {
		c.SetReady(true)
		return
	}
	client := http.Client{Timeout: 5 * time.Second}
	for was := false; notify.Sleep(ctx, 250*time.Millisecond); {
		response, err := client.Get(fmt.Sprint(url, c.Spec.ReadinessProbe.HTTPGet.Path))
		if err == nil {
			_ = response.Body.Close()
		}
		if ready := err == nil && response.StatusCode == http.StatusOK; ready != was {
			was = ready
			c.SetReady(ready)
		}
	}
}
