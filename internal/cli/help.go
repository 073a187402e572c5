package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sectionKey is the annotation that puts a flag under a heading of its own.
const sectionKey = "slipway/section"

const (
	sectionSource = "Source flags"
	sectionOther  = "Flags"
	helpWidth     = 100
)

// addSection adds flags to cmd, which help lists under title. It leaves out those that cmd has already.
func addSection(cmd *cobra.Command, title string, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if cmd.Flags().Lookup(flag.Name) == nil {
			flag.Annotations = map[string][]string{sectionKey: {title}}
			cmd.Flags().AddFlag(flag)
		}
	})
}

// section returns the flags of cmd that belong under title, in the order in which they were added.
func section(cmd *cobra.Command, title string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags = false
	own := cmd.LocalNonPersistentFlags()
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		in := flag.Annotations[sectionKey]
		if own.Lookup(flag.Name) != nil && flag.Name != "help" && (slices.Contains(in, title) || in == nil && title == sectionOther) {
			flags.AddFlag(flag)
		}
	})
	return flags
}

func useLine(cmd *cobra.Command) string {
	_, arguments, _ := strings.Cut(cmd.Use, " ")
	return strings.TrimSpace(cmd.CommandPath() + " " + arguments)
}

// usage writes the part of a command's help that follows its description. Cobra's
// own would bury a command's few flags under kubectl's twenty.
func (a *app) usage(cmd *cobra.Command) error {
	var b strings.Builder
	block := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&b, "%s:\n%s\n\n", title, strings.TrimRight(body, "\n"))
		}
	}
	block("Usage", "  "+useLine(cmd))
	block("Examples", strings.ReplaceAll(cmd.Example, " slipway ", " "+a.name+" "))
	for _, group := range append(slices.Clone(cmd.Groups()), &cobra.Group{}) {
		block(cmp.Or(group.Title, "Other commands"), commandList(cmd, group.ID))
	}
	if cmd.HasParent() {
		block(sectionSource, section(cmd, sectionSource).FlagUsagesWrapped(helpWidth))
		block(sectionOther, section(cmd, sectionOther).FlagUsagesWrapped(helpWidth))
	}
	if cmd.GroupID != "" || !cmd.HasParent() {
		block("Connection flags", a.connection.common().FlagUsagesWrapped(helpWidth))
		fmt.Fprintf(&b, "'%s help connection' lists the rest of kubectl's connection flags.\n", a.name)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), strings.TrimRight(b.String(), "\n")+"\n")
	return err
}

func commandList(parent *cobra.Command, group string) string {
	var b strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && cmd.IsAvailableCommand() {
			fmt.Fprintf(&b, "  %-12s%s\n", cmd.Name(), cmd.Short)
		}
	}
	return b.String()
}

// helpCommand differs from cobra's in that an unknown topic is bad usage.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			var names []string
			for _, topic := range cmd.Root().Commands() {
				if !topic.Hidden {
					names = append(names, topic.Name())
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || !topic.HasParent() && len(rest) > 0 {
				return usageError{unknownCommand(cmd.Root(), args)}
			}
			return topic.Help()
		},
	}
}
