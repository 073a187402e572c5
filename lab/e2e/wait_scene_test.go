package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// A waitProcess is the real command at work, with all that it has printed.
type waitProcess struct {
	t    testing.TB
	cmd  *exec.Cmd
	wait func() int
	// state is its XDG_STATE_HOME.
	state string

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *waitProcess) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *waitProcess) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// waitStart starts slipway in an empty directory, with a state folder of its own.
func waitStart(t testing.TB, kubeconfig string, args ...string) *waitProcess {
	t.Helper()
	p := &waitProcess{t: t, cmd: exec.CommandContext(t.Context(), slipwayBinary(t), append(args, "--kubeconfig", kubeconfig)...)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), p, p
	p.state = t.TempDir()
	p.cmd.Env = append(p.cmd.Environ(), "XDG_STATE_HOME="+p.state)
	labCheck(t, p.cmd.Start())
	p.wait = sync.OnceValue(func() int {
		_ = p.cmd.Wait() // the exit code tells
		return p.cmd.ProcessState.ExitCode()
	})
	t.Cleanup(func() { p.wait() })
	return p
}

// says waits until the command has printed each of the words.
func (p *waitProcess) says(words ...string) *waitProcess {
	p.t.Helper()
	labEventually(p.t, func(context.Context) error { return p.lacks(words) })
	return p
}

func (p *waitProcess) lacks(words []string) error {
	for _, word := range words {
		if text := p.text(); !strings.Contains(text, word) {
			return fmt.Errorf("%v has not printed %q:\n%s", p.cmd.Args[1:], word, text)
		}
	}
	return nil
}

// exits waits for the command to end with a code, having printed each of the words.
func (p *waitProcess) exits(want int, words ...string) *waitProcess {
	p.t.Helper()
	if got := p.wait(); got != want {
		p.t.Fatalf("%v exits %d, want %d:\n%s", p.cmd.Args[1:], got, want, p.text())
	}
	labCheck(p.t, p.lacks(words))
	if testing.Verbose() {
		p.t.Logf("%v\n%s", p.cmd.Args[1:], p.text())
	}
	return p
}
