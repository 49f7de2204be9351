package authority

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

const requestTimeout = 20 * time.Second

// apiClient calls an API server over a new connection each time, and with files that may not have been written yet.
type apiClient struct {
	*step
	server string
	user   tls.Certificate
	// roots is empty for a kubeconfig that names no CA.
	roots trust.Bundle
}

// trustedBy returns what a kubeconfig trusts.
func trustedBy(e edits, name string) (trust.Bundle, error) {
	kubeconfig, err := e.read(name)
	if err != nil {
		return nil, err
	}
	data, file, err := pki.Trusted(kubeconfig)
	if file != "" {
		data, err = e.read(file)
	}
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return trust.Parse(data)
}

// proveKubeconfig checks and returns what a kubeconfig trusts.
func (s *step) proveKubeconfig(e edits, name string) (trust.Bundle, error) {
	roots, err := trustedBy(e, name)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if s.Concerns(roots) {
		if err := s.Lacks(roots); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	return roots, nil
}

func (c apiClient) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.server, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.node.Network.Do(request, &c.user, requestTimeout)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	// No request has a secret in it, so it is enough to verify the server before its answer is used.
	if len(c.roots) > 0 && response.TLS != nil {
		if err := c.verifyServer(response.TLS.PeerCertificates, c.roots); err != nil {
			return nil, fmt.Errorf("the certificate of %s is not trusted: %w", c.server, err)
		}
	}
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		var status metav1.Status
		_ = json.Unmarshal(data, &status) // Without a message, the status line says enough.
		err = fmt.Errorf("%s answers %s with %s", c.server, path, strings.TrimSuffix(response.Status+": "+status.Message, ": "))
	}
	return data, err
}

func get[T any](ctx context.Context, c apiClient, path string) (*T, error) {
	return decode[T](c.send(ctx, http.MethodGet, path, nil))
}

func post[T any](ctx context.Context, c apiClient, path string, object *T) (*T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return decode[T](c.send(ctx, http.MethodPost, path, body))
}

func decode[T any](data []byte, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	object := new(T)
	return object, json.Unmarshal(data, object)
}
