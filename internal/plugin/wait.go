package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

const (
	pollInterval = 500 * time.Millisecond
	// startingUp is for how long after an outage a refusal is taken for that of a server which has yet to read its roles.
	startingUp = 15 * time.Second
)

// waitFor looks until nothing is left to wait for, and prints what is each time that it changes. Once the API server has
// answered, it may be away for any time within the timeout, of which 0 is none.
func waitFor(cmd *cobra.Command, timeout time.Duration, look func(context.Context) (waiting string, err error)) error {
	start, answered := time.Now(), false
	var said string
	var lastAway time.Time
	defer progress(cmd, "")
	for {
		waiting, err := look(cmd.Context())
		early := time.Since(lastAway) < startingUp && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || meta.IsNoMatchError(err))
		switch {
		case cmd.Context().Err() != nil:
			return cmd.Context().Err()
		case err == nil && waiting == "":
			return nil
		case err == nil:
			answered = true
		case answered && away(err):
			waiting = "the API server is away"
			lastAway = time.Now()
		case early:
			waiting = said
		default:
			return err
		}
		if waiting != said {
			progress(cmd, "")
			cli.Say(cmd, "%s", waiting)
			said = waiting
		}
		if timeout > 0 && time.Since(start) > timeout {
			return fmt.Errorf("after %s, still: %s", timeout, waiting)
		}
		progress(cmd, fmt.Sprintf("waiting, %s so far", time.Since(start).Truncate(time.Second)))
		time.Sleep(pollInterval)
	}
}

// progress overwrites a terminal's last line.
func progress(cmd *cobra.Command, text string) {
	if terminal(cmd.ErrOrStderr()) {
		cmd.PrintErr("\r\x1b[K", text)
	}
}
