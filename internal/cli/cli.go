// Package cli has the code that kubeadm-operator and kubectl-kubeadm share: running a command, exit codes, printing, and
// reading the user's files.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Exit codes, as with kubectl diff.
const (
	ExitDiffers = 1
	ExitError   = 2
)

const maxInputBytes = 8 << 20

// ErrDiffers makes a command exit with ExitDiffers and print nothing more. The command has already printed what differs,
// is not Ready or was refused.
var ErrDiffers = errors.New("the state differs from what was asked for")

// Streams are a program's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs a program until it ends or is interrupted, and exits.
func Main(run func(context.Context, Streams, []string) int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, Streams{os.Stdin, os.Stdout, os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

// Execute runs a command line and returns its exit code. explain may add to an error before it is printed.
func Execute(ctx context.Context, root *cobra.Command, s Streams, args []string, explain func(error) error) int {
	root.SilenceUsage = true
	root.SilenceErrors = true
	root.SetArgs(args)
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	switch cmd, err := root.ExecuteContextC(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, ErrDiffers):
		return ExitDiffers
	case strings.Contains(err.Error(), " arg(s), "): // Cobra only counts the arguments, and does not say what they are.
		root.PrintErrf("error: %v. Usage: %s\n", err, cmd.UseLine())
		return ExitError
	default:
		root.PrintErrln("error:", explain(err))
		return ExitError
	}
}

// Group returns a command that only has subcommands. It makes a misspelt subcommand an error, where Cobra would print the
// help and exit with 0.
func Group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// Say prints a line of a command's result. Cobra's own Printf goes to standard error by default.
func Say(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
}

// ParseInput reads a file, or standard input for "-".
func ParseInput[T any](cmd *cobra.Command, name string, parse func(string, []byte) (*T, error)) (*T, error) {
	input := cmd.InOrStdin()
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	data, err := io.ReadAll(io.LimitReader(input, maxInputBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxInputBytes {
		return nil, fmt.Errorf("read %s: it is larger than %d MiB", name, maxInputBytes>>20)
	}
	return parse(name, data)
}

// Expiry formats a certificate's expiry date, followed by the note. If the date is zero, which means unknown, it returns
// only the note.
func Expiry(expires time.Time, note string) string {
	if expires.IsZero() {
		return note
	}
	text := expires.UTC().Format(time.RFC3339) + "  in " + duration.HumanDuration(time.Until(expires))
	if time.Now().After(expires) {
		text = expires.UTC().Format(time.RFC3339) + "  EXPIRED"
	}
	if note != "" {
		text += "  (" + note + ")"
	}
	return text
}
