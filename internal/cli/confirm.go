package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

var errDeclined = errors.New("not confirmed; nothing was changed")

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask; needed when there is no terminal")
}

// confirm returns nil only if a person at a terminal answers yes. The question
// is printed as it is, so it must hold no text from a cluster.
func (a *app) confirm(ctx context.Context, question string) error {
	if !isTerminal(a.stdin) || a.format == formatJSON {
		return usagef("nothing was changed: pass --yes to go ahead without being asked")
	}
	fmt.Fprintf(a.err.Out, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		// The end of input is an answer too: no.
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.err.Out)
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errDeclined
		}
		return nil
	}
}
