package plugin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
)

// notResponding reports whether a request got no complete response, as happens while an API server restarts.
func notResponding(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	// client-go has no error type for a response that is cut off.
	cutOff := err != nil && strings.Contains(err.Error(), "when reading response body")
	return unreachable || cutOff
}

// serverFailed reports whether the API server responded, but could not do the work. etcd is a common cause.
func serverFailed(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

// apiServerNotReady asks the API server's /readyz. Every user may read that path, so a server that forbids it has not
// loaded its RBAC roles yet.
func (k *connection) apiServerNotReady(ctx context.Context) bool {
	api, err := discovery.NewDiscoveryClientForConfig(k.config)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var code int
	api.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).StatusCode(&code)
	return code == http.StatusForbidden || code >= http.StatusInternalServerError
}

// explain adds the cause, and what to do, to the errors that any command can meet.
func (k *connection) explain(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case k.config == nil: // The error cannot have come from a cluster.
		return err
	case meta.IsNoMatchError(err):
		return errNoOperator
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server does not accept your credentials. Log in again, or renew them: %w", err)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("a namespace is still being deleted. Try again when it is gone: %w", err)
	case apierrors.IsForbidden(err):
		return k.explainForbidden(ctx, err)
	case serverFailed(err) && strings.Contains(err.Error(), spaceExceeded):
		return fmt.Errorf("etcd's database has reached its quota, so nothing can be written to the cluster. %s: %w", howToMakeRoom, err)
	case serverFailed(err):
		return fmt.Errorf("the API server at %s is responding, but could not complete the request. "+
			"If etcd or the API server is restarting, try again in a minute: %w", k.config.Host, err)
	case untrusted:
		return fmt.Errorf("the certificate of the API server at %s cannot be verified. "+
			"Check that it has not expired, and that your kubeconfig has this cluster's address and CA: %w", k.config.Host, err)
	case notResponding(err):
		return fmt.Errorf("the API server at %s is not responding. If a change is restarting it, wait a minute. "+
			"If you have enabled the rescue pod, it acts within a few minutes. Otherwise, run `kubeadm-operator node diagnose` "+
			"or `crictl ps -a` as root on a control-plane node to see which component is down: %w", k.config.Host, err)
	}
	return err
}

func (k *connection) explainForbidden(ctx context.Context, err error) error {
	// Authorization always says `User "NAME" cannot VERB ...`. Admission uses the same status code, with other words.
	// The discovery client replaces the server's message with "unknown", and admission never refuses discovery.
	if !strings.Contains(err.Error(), `" cannot `) && !strings.HasSuffix(err.Error(), ": unknown") {
		return fmt.Errorf("the API server refused the request: %w", err)
	}
	if k.apiServerNotReady(ctx) {
		return fmt.Errorf("the API server is not ready, and may not have loaded your permissions yet. Try again in a minute: %w", err)
	}
	return fmt.Errorf("you do not have permission to do this. Choose an administrator's credentials with --context or --user: %w", err)
}
