//go:build linux

// Command sandboxinit is the first process in the namespaces of a container that package sandbox
// starts. It mounts the volumes, runs the program, and carries connections in and out through two Unix sockets.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

func main() {
	// The program is killed when the thread that started it ends.
	runtime.LockOSThread()
	err := run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			os.Exit(128 + int(status.Signal()))
		}
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandboxinit:", err)
		os.Exit(128)
	}
}

func run() error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	root := flag.String("root", "", "the folder that the program sees as /")
	hostname := flag.String("hostname", "", "the program's host name")
	in := flag.String("in", "", "the Unix socket to serve, for connections to the program")
	out := flag.String("out", "", "the Unix socket of the HTTP proxy for the program's connections")
	mounts := []string{"/proc:/proc", "/dev/null:/dev/null", "/dev/urandom:/dev/urandom"}
	flag.Func("mount", "a file or folder to mount, as SOURCE:TARGET", func(value string) error {
		mounts = append(mounts, value)
		return nil
	})
	flag.Parse()
	for _, pair := range mounts {
		source, target, _ := strings.Cut(pair, ":")
		if err := mount(source, filepath.Join(*root, target)); err != nil {
			return fmt.Errorf("mounting %s: %w", target, err)
		}
	}
	proxy, err := connect(*in, *out)
	if err := errors.Join(err, syscall.Sethostname([]byte((*hostname)[:min(len(*hostname), 63)]))); err != nil {
		return err
	}
	program := &exec.Cmd{
		Path: flag.Arg(0), Args: flag.Args(), Dir: "/", Stdout: os.Stdout, Stderr: os.Stderr,
		Env:         append(os.Environ(), "HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy),
		SysProcAttr: &syscall.SysProcAttr{Chroot: *root, Pdeathsig: syscall.SIGKILL},
	}
	if err := program.Start(); err != nil {
		return err
	}
	go func() { _ = program.Process.Signal(<-terminated) }() // It fails only if the program has ended.
	return program.Wait()
}

// mount binds source to target. A source that does not exist is a volume that starts empty.
func mount(source, target string) error {
	var err error
	if info, statErr := os.Stat(source); statErr == nil && !info.IsDir() {
		err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, nil, 0o600))
	} else {
		err = errors.Join(os.MkdirAll(source, 0o700), os.MkdirAll(target, 0o700))
	}
	if err != nil {
		return err
	}
	return syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "")
}
