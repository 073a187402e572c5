package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
)

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return strings.Join(c.words(), "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.allowed, T(word)) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.words(), ", "))
	}
	*c.value = T(word)
	return nil
}

func (c choice[T]) words() []string {
	words := make([]string, len(c.allowed))
	for i, word := range c.allowed {
		words[i] = string(word)
	}
	return words
}

// choiceFlag adds a flag that takes and completes one of allowed. The first is the default.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	*value = allowed[0]
	c := choice[T]{value, allowed}
	cmd.Flags().VarP(c, name, shorthand, usage)
	completeFlag(cmd, name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp))
}

// A timeout is a flag that takes a positive duration.
type timeout time.Duration

func (t *timeout) String() string { return time.Duration(*t).String() }

func (*timeout) Type() string { return "DURATION" }

func (t *timeout) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("it must be a positive duration with a unit, such as 90s or 15m")
	}
	*t = timeout(d)
	return nil
}

func timeoutFlag(cmd *cobra.Command, value *time.Duration) {
	*value = slipway.DefaultTimeout
	cmd.Flags().Var((*timeout)(value), "timeout", "give up after this long")
}

// A single is a flag that takes one value. Given twice, a plain string flag would
// drop the first in silence, and a source that is dropped is pruned.
type single string

func (s *single) String() string { return string(*s) }

func (*single) Type() string { return "string" }

func (s *single) Set(text string) error {
	switch {
	case *s != "":
		return errors.New("it can be given only once")
	case text == "":
		return errors.New("it is empty")
	}
	*s = single(text)
	return nil
}
