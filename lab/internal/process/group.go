// Package process runs child processes that cannot outlive their parent, in a
// temporary folder that cannot either. It imports nothing of the lab.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A parent that is killed runs no clean-up, and only Linux can tie a child's
// life to its parent's. What every Unix does is close a dead process's pipes, so
// two shells each wait for the end of one.
const (
	// The leader's pipe is held by the parent alone.
	leaderScript = `read _; kill -s KILL 0`
	// The sweeper's pipe is held by every member too, so nothing writes while it removes.
	sweeperScript = `read _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }`
)

// Group is a process group with a temporary folder. Both end when Close is
// called or this process dies, however it dies.
type Group struct {
	Dir string

	leader, sweeper *shell
	closing         sync.RWMutex
	closed          bool
}

// NewGroup makes the folder, named after pattern as by os.MkdirTemp.
func NewGroup(pattern string) (*Group, error) {
	dir, err := os.MkdirTemp("", pattern)
	if err != nil {
		return nil, err
	}
	sweeper, err := startShell(sweeperScript, dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	leader, err := startShell(leaderScript)
	if err != nil {
		return nil, errors.Join(err, sweeper.release())
	}
	return &Group{Dir: dir, leader: leader, sweeper: sweeper}, nil
}

// Start starts cmd as a member of the group.
func (g *Group) Start(cmd *exec.Cmd) (*Process, error) {
	g.closing.RLock()
	defer g.closing.RUnlock()
	if g.closed {
		return nil, errors.New("the process group has ended")
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.leader.cmd.Process.Pid
	cmd.ExtraFiles = append(cmd.ExtraFiles, g.sweeper.pipe)
	return start(cmd)
}

// Close kills the members, and returns once they and the folder are gone.
func (g *Group) Close() error {
	g.closing.Lock()
	defer g.closing.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	_ = g.leader.release() // It kills itself with the rest.
	if err := g.sweeper.release(); err != nil {
		return fmt.Errorf("removing %s: %w", g.Dir, err)
	}
	return nil
}

// shell is a script that is blocked on a pipe.
type shell struct {
	cmd  *exec.Cmd
	pipe *os.File
}

func startShell(script string, args ...string) (*shell, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "slipway-lab"}, args...)...)
	cmd.Stdin = r
	// In a group of its own, Ctrl-C does not reach it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return &shell{cmd: cmd, pipe: w}, nil
}

func (s *shell) release() error {
	return errors.Join(s.pipe.Close(), s.cmd.Wait())
}
