// Command kubeadm-operator runs the manager, and works on the manifests of a single node.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker.
var version = "unknown"

// Exit codes, as with kubectl diff.
const (
	exitDiffers = 1
	exitError   = 2
)

// errDiffers ends a command that has said why the node is not, or did not become, as asked.
var errDiffers = errors.New("the node differs")

type streams struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, streams{os.Stdin, os.Stdout, os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

func run(ctx context.Context, s streams, args []string) int {
	root := &cobra.Command{
		Use:           "kubeadm-operator",
		Short:         "Keep the control plane of a kubeadm cluster as its specs say",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(managerCommand(), nodeCommand())
	root.SetArgs(args)
	root.SetIn(s.in)
	root.SetOut(s.out)
	root.SetErr(s.err)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errDiffers):
		return exitDiffers
	default:
		root.PrintErrln("error:", err)
		return exitError
	}
}

// say prints a line of a command's result. Cobra's own Printf goes to standard error by default.
func say(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
}
