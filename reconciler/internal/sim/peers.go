package sim

import (
	"context"
	"fmt"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// peers is a container's access to etcd's peer port, on its own node and on the others.
type peers struct{ c *container }

// mailbox is a restore pod that listens on the peer port.
type mailbox struct {
	owner               *container
	published, received []byte
}

func (p peers) Listen(*corev1.Container) (machine.Mailbox, error) {
	n := p.c.n
	p.c.process.Check()
	if n.mailbox != nil || n.listener(etcd) != nil {
		return nil, syscall.EADDRINUSE
	}
	n.mailbox = &mailbox{owner: p.c}
	return n.mailbox, nil
}

// Exchange lets time pass before the message arrives and before the answer does, so a fault can lose either.
func (p peers) Exchange(_ context.Context, _ *corev1.Container, url string, message []byte) ([]byte, error) {
	c, w := p.c, p.c.n.w
	var other *node
	for _, n := range w.controlPlane() {
		if peerURL(n.address) == url {
			other = n
		}
	}
	travel := func() error {
		c.process.Sleep(w.between(time.Millisecond, 50*time.Millisecond))
		if other != nil && c.n.reaches(other) {
			return nil
		}
		c.process.Sleep(3 * time.Second)
		return context.DeadlineExceeded
	}
	switch err := travel(); {
	case err != nil:
		return nil, err
	case other.listener(etcd) != nil:
		return nil, machine.ErrEtcdAnswers
	case other.mailbox == nil:
		return nil, fmt.Errorf("dial %s: %w", url, syscall.ECONNREFUSED)
	}
	other.mailbox.received = message
	answer := other.mailbox.published
	if err := travel(); err != nil {
		return nil, err
	}
	return answer, nil
}

func (m *mailbox) Publish(message []byte) {
	m.owner.process.Check()
	m.published = message
}

func (m *mailbox) Take() []byte {
	message := m.received
	m.received = nil
	return message
}

func (m *mailbox) Close() {
	if m.owner.n.mailbox == m {
		m.owner.n.mailbox = nil
	}
}
