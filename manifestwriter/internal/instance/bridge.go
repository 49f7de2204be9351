package instance

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

const (
	// bridgeWindow is how long the bridge listens. The API server has many etcd clients, and each dials again within 1.2 s of
	// being refused.
	bridgeWindow = 2 * time.Second
	// probeCacheTime is how long the API server's probe may repeat an answer from etcd that came over the bridge.
	probeCacheTime = 2 * time.Second
)

// Bridge forwards an API server's connections to another etcd member while the local member is replaced. It only copies bytes, so
// it sees nothing but encrypted traffic.
//
// Without etcd, an API server lets requests hang instead of refusing them. The kubelets that are connected to it then count as
// not Ready, and this node's kubelet waits 34 s for it before starting the new member.
//
// A Bridge listens only briefly, because the new member needs the port. The connections that it has accepted stay open until
// Close. A nil Bridge does nothing.
type Bridge struct {
	Network machine.Network
	// From is the loopback address of the node's member. To is the host and port of the other member.
	From netip.AddrPort
	To   string

	listener net.Listener
	opened   time.Time
	// end closes every connection.
	end context.CancelFunc
	// clients holds the remote port of each accepted connection.
	clients sync.Map
	// forwarding counts the connections that reach the other member.
	forwarding atomic.Int32
}

// update starts to listen as soon as the old member has released the port, and stops after bridgeWindow or when tooLate is true.
// The bridge listens only once. update reports whether it is listening now.
func (b *Bridge) update(ctx context.Context, now time.Time, tooLate bool) (listening bool) {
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
		go b.forward(ctx, near)
	}
}

func (b *Bridge) forward(ctx context.Context, near net.Conn) {
	defer func() { _ = near.Close() }()
	far, err := b.Network.Dial(ctx, b.To)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	b.forwarding.Add(1)
	defer b.forwarding.Add(-1)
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

// inUse reports whether the API server has a connection to the other member.
func (b *Bridge) inUse() bool { return b != nil && b.forwarding.Load() > 0 }

// owns reports whether the socket with the given local and remote ports belongs to the bridge.
func (b *Bridge) owns(local, remote uint64) bool {
	if b == nil || local != uint64(b.From.Port()) {
		return false
	}
	_, forwarded := b.clients.Load(remote)
	return forwarded || remote == 0 && b.listener != nil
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
