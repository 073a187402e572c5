package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The exit codes of sops that call for advice.
const (
	sopsMACMismatch = 51
	sopsNoKey       = 128
)

// runSOPS hands over the ciphertext in a file, which every release of sops
// reads on every system. The plaintext comes back through a pipe.
func runSOPS(ctx context.Context, name, format, ciphertext string) (string, error) {
	input, err := os.CreateTemp("", "slipway-sops-")
	if err == nil {
		defer func() { _ = os.Remove(input.Name()) }()
		_, err = input.WriteString(ciphertext)
		err = errors.Join(err, input.Close())
	}
	if err != nil {
		return "", fmt.Errorf("%s: cannot pass the file to sops: %w", name, err)
	}
	var plain, complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", format, "--output-type", format, input.Name())
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &plain, &complaint, time.Second
	if err := cmd.Run(); ctx.Err() != nil {
		return "", fmt.Errorf("%s: sops was stopped: %w", name, context.Cause(ctx))
	} else if err != nil {
		return "", fmt.Errorf("%s: cannot decrypt: %w", name, sopsFailure(err, complaint.String()))
	}
	return plain.String(), nil
}

func sopsFailure(err error, complaint string) error {
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("the file is encrypted with SOPS, and there is no sops on the PATH; install it from https://getsops.io")
	case !ran:
		return err
	case exit.ExitCode() == sopsMACMismatch: // its words would hold a hash of the plaintext
		return errors.New("the file was changed after it was encrypted; restore it, and edit it only through sops")
	case exit.ExitCode() == sopsNoKey:
		return fmt.Errorf("none of the file's keys is available; provide one (for age, set SOPS_AGE_KEY_FILE) (sops: %s)", oneLine(complaint))
	}
	return fmt.Errorf("sops failed with %w: %s", err, oneLine(complaint))
}

// oneLine undoes the tree that sops draws, and drops its closing lecture.
func oneLine(complaint string) string {
	complaint, _, _ = strings.Cut(complaint, "Recovery failed because")
	line := []rune(strings.Join(strings.Fields(strings.ReplaceAll(complaint, " | ", " ")), " "))
	return string(line[:min(len(line), 1000)])
}
