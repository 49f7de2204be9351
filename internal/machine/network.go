package machine

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/procfs"
)

const dialTimeout = 3 * time.Second

// RealNetwork returns the network of this process. Unlike Real, it is built for every operating system, because the kubectl
// plugin links code that probes a server.
func RealNetwork() Network { return realNetwork{} }

type realNetwork struct{}

// Do uses no proxy, trusts any certificate and follows no redirect, like the kubelet's probes.
func (realNetwork) Do(request *http.Request, user *tls.Certificate, timeout time.Duration) (*http.Response, error) {
	config := &tls.Config{InsecureSkipVerify: true}
	if user != nil {
		config.Certificates = []tls.Certificate{*user}
	}
	client := &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: config},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(request)
}

func (n realNetwork) Connect(ctx context.Context, address string) error {
	connection, err := n.Dial(ctx, address)
	if err != nil {
		return err
	}
	return connection.Close()
}

// Handshake records what it sees during the handshake. So it also works for etcd, which then refuses a client that
// has no certificate.
func (realNetwork) Handshake(ctx context.Context, address string) (Handshake, error) {
	var seen Handshake
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: &tls.Config{
		ServerName:         "default.invalid", // No SNI certificate matches this name, so the server sends its default one.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			seen.Chain = state.PeerCertificates
			return nil
		},
		GetClientCertificate: func(asked *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			seen.ClientCAs = asked.AcceptableCAs
			return &tls.Certificate{}, nil
		},
	}}
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		_ = connection.Close()
	}
	if seen.Chain == nil {
		return seen, err
	}
	return seen, nil
}

func (realNetwork) Listen(ctx context.Context, address string) (net.Listener, error) {
	return (&net.ListenConfig{}).Listen(ctx, "tcp", address)
}

func (realNetwork) Dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
}

func (realNetwork) Sockets() procfs.NetTCP {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// Errors are ignored, because a host may have no IPv4 or no IPv6.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // netlink, its successor, needs a kernel module that a node may lack
	v6, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	return append(v4, v6...)
}

func (realNetwork) Addresses() ([]net.Addr, error) { return net.InterfaceAddrs() }
