package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

const (
	pollInterval = 500 * time.Millisecond
	// refusalGrace is how long refusals are ignored after requests have worked. Behind a load balancer, /readyz may reach a
	// different API server than the request that was refused.
	refusalGrace = 15 * time.Second
	// startupLimit is how long refusals are ignored while the API server is not ready.
	startupLimit = 2 * time.Minute
)

// waitFor calls check until check returns no message, and prints the message whenever it changes. After the first call
// that works, the API server may restart or fail for as long as the timeout allows. A timeout of 0 means no limit.
func (k *connection) waitFor(cmd *cobra.Command, timeout time.Duration, check func(context.Context) (waiting string, err error)) error {
	ctx := cmd.Context()
	start := time.Now()
	var connected bool
	var printed string
	var refusedSince time.Time
	defer setStatusLine(cmd, "")
	for {
		waiting, err := check(ctx)
		firstRefusal := refusedSince.IsZero()
		if !mayBeStartup(err) {
			refusedSince = time.Time{}
		} else if firstRefusal {
			refusedSince = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && waiting == "":
			return nil
		case err == nil:
			connected = true
		case connected && notResponding(err):
			waiting = "the API server is not responding. Waiting for it to come back"
		case connected && serverFailed(err):
			waiting = "the API server could not complete a request. Trying again: " + err.Error()
		case !mayBeStartup(err):
			return err
		case time.Since(refusedSince) < startupLimit && k.apiServerNotReady(ctx):
			waiting = "the API server is not ready. Waiting for it to start up"
		case firstRefusal, connected && time.Since(refusedSince) < refusalGrace:
			// The server may have become ready just after it refused the request.
			waiting = printed
		default:
			return err
		}
		if waiting != printed {
			setStatusLine(cmd, "")
			cli.Say(cmd, "%s", waiting)
			printed = waiting
		}
		if timeout > 0 && time.Since(start) > timeout {
			if waiting == "" {
				return err
			}
			return timeoutError{timeout, waiting}
		}
		setStatusLine(cmd, fmt.Sprintf("waiting, %s so far", time.Since(start).Truncate(time.Second)))
		time.Sleep(pollInterval)
	}
}

type timeoutError struct {
	after time.Duration
	last  string
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("timed out after %s. The last status was: %s", e.after, e.last)
}

// mayBeStartup reports whether an API server that is starting could cause the error. Such a server accepts requests
// before it has loaded its roles, its authenticators and the CRDs.
func mayBeStartup(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || lacksClusterConfiguration(err)
}

// setStatusLine overwrites the last line of a terminal. It prints nothing to a file or a pipe.
func setStatusLine(cmd *cobra.Command, text string) {
	if isTerminal(cmd.ErrOrStderr()) {
		cmd.PrintErr("\r\x1b[K", text)
	}
}
