package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// bundleName accepts the name of a bundle and up to extra further arguments. It
// knows the two habits that kubectl leaves: no name, and files after one -f.
func bundleName(extra int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		takesFiles := cmd.Flags().Lookup("filename") != nil
		switch {
		case len(args) == 0:
			return fmt.Errorf("the bundle's name is missing: %s", useLine(cmd))
		case args[0] == "":
			// An unset shell variable must not pass for no name, which means all bundles or a default.
			return fmt.Errorf("the bundle's name is empty: %s", useLine(cmd))
		case takesFiles && len(args) > 1 && exists(args[1]):
			return fmt.Errorf("unexpected argument %q: give each file its own -f, and put a glob in quotes", args[1])
		case takesFiles && strings.ContainsAny(args[0], "./") && exists(args[0]):
			return fmt.Errorf("%q is a file, not a bundle's name: %s NAME -f %[1]q", args[0], cmd.CommandPath())
		case len(args) > 1+extra:
			return noArguments(cmd, args[1+extra:])
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: %s", args[0], useLine(cmd))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("unknown command %q%s", args[0], didYouMean(root, args[0]))
}

// flagError rewords an error about a flag. For an unknown one, it suggests the nearest.
func flagError(cmd *cobra.Command, err error) error {
	if args := cmd.Flags().Args(); !cmd.HasParent() && len(args) > 0 {
		// The flag belongs to the command that was mistyped.
		return unknownCommand(cmd, args)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		// The value is not repeated, since it may be a URL with a token in it.
		return fmt.Errorf("invalid --%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	if unknown.GetSpecifiedName() == "dry-run" && cmd.Name() == "apply" {
		return fmt.Errorf("%w; '%s plan' takes the same arguments, and changes nothing", err, cmd.Root().DisplayName())
	}
	// Cobra measures the distance to commands only, so the flags pose as some.
	candidates := &cobra.Command{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		candidates.AddCommand(&cobra.Command{Use: "--" + flag.Name, Run: func(*cobra.Command, []string) {}})
	})
	return fmt.Errorf("%w%s", err, didYouMean(candidates, "--"+unknown.GetSpecifiedName()))
}

func didYouMean(parent *cobra.Command, typed string) string {
	for _, cmd := range parent.Commands() {
		if slices.Contains(cmd.SuggestFor, typed) {
			return "; did you mean " + cmd.Name() + "?"
		}
	}
	parent.SuggestionsMinimumDistance = 2
	suggestions := parent.SuggestionsFor(typed)
	if len(suggestions) == 0 || typed == "" {
		return ""
	}
	return "; did you mean " + strings.Join(suggestions, " or ") + "?"
}
