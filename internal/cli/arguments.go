package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/shared/format"
)

// requireOneArg and allowOneArg name the argument in their errors; cobra's validators only count.
func requireOneArg(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return newUsageError(cmd, fmt.Errorf("missing argument %s", name))
		}
		return allowOneArg(name)(cmd, args)
	}
}

func allowOneArg(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return newUsageError(cmd, fmt.Errorf("%s accepts one %s argument, received %d", cmd.Name(), name, len(args)))
		}
		return nil
	}
}

func newUsageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
}

// durationFlag is a positive duration in the config's syntax, which includes days.
type durationFlag time.Duration

func (f *durationFlag) String() string { return format.FormatDuration(time.Duration(*f)) }
func (*durationFlag) Type() string     { return "duration" }

func (f *durationFlag) Set(text string) error {
	duration, err := format.ParseDuration(text)
	if err == nil && duration == 0 {
		err = errors.New("the duration must be greater than 0")
	}
	*f = durationFlag(duration)
	return err
}
