package instance

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

const (
	// bridgeWindow is for the API server's many etcd clients, each of which dials again within 1.2 s of being refused.
	bridgeWindow = 2 * time.Second
	// bridgeEcho is how long the API server's probe may repeat an answer that came over the bridge.
	bridgeEcho = 2 * time.Second
)

// Bridge passes an API server's connections on to another member of etcd while its own is replaced. It copies bytes, and
// so sees nothing but TLS.
//
// Without etcd an API server hangs, and does not refuse. The kubelets that are connected to it then count as not Ready,
// and the node's own waits 34 s for it before it starts the new member.
//
// A Bridge listens only for a moment, since the new member needs the port. The connections that it has taken last until
// Close. A nil Bridge does nothing.
type Bridge struct {
	Network machine.Network
	// From is the loopback address of the node's member, and To the host and port of the other.
	From netip.AddrPort
	To   string

	listener net.Listener
	opened   time.Time
	// end closes every connection.
	end context.CancelFunc
	// clients has the port of each connection's other end.
	clients sync.Map
}

// tend listens once, as soon as the old member has let go of the port, and reports whether it does now.
func (b *Bridge) tend(ctx context.Context, now time.Time, tooLate bool) (listening bool) {
	if b == nil {
		return false
	}
	if b.opened.IsZero() && !tooLate {
		if listener, err := b.Network.Listen(ctx, b.From.String()); err == nil {
			ctx, b.end = context.WithCancel(ctx)
			b.listener = listener
			b.opened = now
			go b.accept(ctx, listener)
		}
	}
	if tooLate || now.Sub(b.opened) >= bridgeWindow {
		b.stopListening()
	}
	return b.listener != nil
}

func (b *Bridge) stopListening() {
	if b.listener != nil {
		_ = b.listener.Close()
		b.listener = nil
	}
}

func (b *Bridge) accept(ctx context.Context, listener net.Listener) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		b.clients.Store(uint64(near.RemoteAddr().(*net.TCPAddr).Port), true)
		go b.carry(ctx, near)
	}
}

func (b *Bridge) carry(ctx context.Context, near net.Conn) {
	defer func() { _ = near.Close() }()
	far, err := b.Network.Dial(ctx, b.To)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	for to, from := range map[net.Conn]net.Conn{far: near, near: far} {
		go func() {
			_, _ = io.Copy(to, from)
			ended()
		}()
	}
	<-ctx.Done()
}

// owns reports whether the socket at one local port, with its other end at another, is the bridge's.
func (b *Bridge) owns(local, remote uint64) bool {
	if b == nil || local != uint64(b.From.Port()) {
		return false
	}
	_, carried := b.clients.Load(remote)
	return carried || remote == 0 && b.listener != nil
}

// Close ends the connections, and reports whether the bridge was in use until now.
func (b *Bridge) Close() (wasOpen bool) {
	if b == nil || b.end == nil {
		return false
	}
	b.stopListening()
	b.end()
	b.end = nil
	return true
}
