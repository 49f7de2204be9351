package machine

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	mailboxPath     = "/kubeadm-operator/restore"
	exchangeTimeout = 3 * time.Second
	// maxMessageBytes leaves room for an encryption config of the largest size that a backup holds.
	maxMessageBytes = 8 << 20
)

type realPeers struct {
	// root is the path at which this process sees the node's root directory.
	root string
}

// credentials are those of the etcd member, so each side accepts only a certificate from etcd's CA.
func (p realPeers) credentials(c *corev1.Container) transport.TLSInfo {
	file := func(flag string) string { return filepath.Join(p.root, staticpod.FlagValue(c, flag)) }
	return transport.TLSInfo{
		TrustedCAFile: file("peer-trusted-ca-file"), CertFile: file("peer-cert-file"), KeyFile: file("peer-key-file"), ClientCertAuth: true,
	}
}

func (p realPeers) Listen(c *corev1.Container) (Mailbox, error) {
	first, _, _ := strings.Cut(staticpod.FlagValue(c, "listen-peer-urls"), ",")
	address, secure := strings.CutPrefix(first, "https://")
	if !secure {
		return nil, errors.New("etcd's --listen-peer-urls does not start with https://")
	}
	config, err := p.credentials(c).ServerConfig()
	if err != nil {
		return nil, fmt.Errorf("read etcd's peer certificate: %w", err)
	}
	config.NextProtos = []string{"http/1.1"}
	listener, err := tls.Listen("tcp", address, config)
	if err != nil {
		return nil, err
	}
	box := &realMailbox{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+mailboxPath, box.answer)
	// Members that still run keep calling this port, so their errors are not logged.
	box.server = &http.Server{Handler: routes, ReadTimeout: exchangeTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = box.server.Serve(listener) }() // It returns only when the server is closed.
	return box, nil
}

type realMailbox struct {
	server              *http.Server
	published, received atomic.Pointer[[]byte]
}

func (m *realMailbox) answer(response http.ResponseWriter, request *http.Request) {
	// etcd's CA also signs client certificates, for example for monitoring. Their owners must not get the encryption config.
	if usages := request.TLS.PeerCertificates[0].ExtKeyUsage; len(usages) > 0 && !slices.Contains(usages, x509.ExtKeyUsageServerAuth) {
		http.Error(response, "only a member's certificate is accepted", http.StatusForbidden)
		return
	}
	message, err := io.ReadAll(io.LimitReader(request.Body, maxMessageBytes))
	if err == nil {
		m.received.Store(&message)
	}
	if published := m.published.Load(); published != nil {
		_, _ = response.Write(*published) // The other side asks again if it gets no answer.
	}
}

func (m *realMailbox) Publish(message []byte) { m.published.Store(&message) }
func (m *realMailbox) Close()                 { _ = m.server.Close() }

func (m *realMailbox) Take() []byte {
	if received := m.received.Swap(nil); received != nil {
		return *received
	}
	return nil
}

func (p realPeers) Exchange(ctx context.Context, c *corev1.Container, peerURL string, message []byte) ([]byte, error) {
	if !strings.HasPrefix(peerURL, "https://") {
		return nil, fmt.Errorf("the peer URL %s does not start with https://", peerURL)
	}
	config, err := p.credentials(c).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("read etcd's peer certificate: %w", err)
	}
	config.NextProtos = []string{"http/1.1"}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, peerURL+mailboxPath, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	client := &http.Client{Timeout: exchangeTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: config}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, ErrEtcdAnswers
	}
	return io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
}
