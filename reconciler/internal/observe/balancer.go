package observe

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// Balancer tells when a load balancer has taken a restarted API server back.
type Balancer struct {
	// Served returns the certificate that a new connection to an address is shown.
	Served func(ctx context.Context, address string) ([]byte, error)
	// seen is the restart, named by its Job, after which each certificate was last met.
	seen map[string]string
}

// Reaches reports whether a connection through endpoint has landed, since that restart, on the server whose
// certificate has that digest.
func (b *Balancer) Reaches(ctx context.Context, endpoint, certificate, restart string) bool {
	const tries = 8 // enough for a round-robin to come around
	if certificate == "" {
		return false
	}
	if b.seen[certificate] == restart {
		return true
	}
	if reached, _ := b.connect(ctx, endpoint, certificate, tries); !reached {
		return false
	}
	if b.seen == nil {
		b.seen = map[string]string{}
	}
	b.seen[certificate] = restart
	return true
}

// Avoids reports whether the endpoint certainly leads to other servers than the one whose certificate has that digest.
// A floating address does, on every node but the one that holds it.
func (b *Balancer) Avoids(ctx context.Context, endpoint, certificate string) bool {
	const tries = 32 // A balancer that picks one of five servers at random misses it less than once in 1,000 times.
	reached, allAnswered := b.connect(ctx, endpoint, certificate, tries)
	return !reached && allAnswered
}

func (b *Balancer) connect(ctx context.Context, endpoint, certificate string, tries int) (reached, allAnswered bool) {
	if _, _, err := net.SplitHostPort(endpoint); err != nil {
		endpoint = net.JoinHostPort(strings.Trim(endpoint, "[]"), "6443")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	allAnswered = true
	for range tries {
		served, err := b.Served(ctx, endpoint)
		if err == nil && digest.Of(string(served)) == certificate {
			return true, allAnswered
		}
		allAnswered = allAnswered && err == nil
	}
	return false, allAnswered
}

// ServedCertificate connects and sends nothing. It need not verify the certificate, which is only compared with the
// one on the node.
func ServedCertificate(ctx context.Context, address string) ([]byte, error) {
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	return connection.(*tls.Conn).ConnectionState().PeerCertificates[0].Raw, nil
}
