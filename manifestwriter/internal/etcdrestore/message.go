package etcdrestore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// message is what one node tells another. A node stores each promise or outcome in its journal before it sends it, so that a
// reboot cannot take it back.
type message struct {
	Version int `json:"version"`
	// Restore has the outcome, once the coordinator has decided it.
	Restore plan.Restore `json:"restore"`
	// Promised is true if a follower has stopped, and will wait for the outcome.
	Promised bool `json:"promised,omitempty"`
	// The coordinator also sends these.
	Followers []plan.Peer `json:"followers,omitempty"`
	ClientURL string      `json:"clientURL,omitempty"`
	Needs     *needs      `json:"needs,omitempty"`
}

func (r *run) message() []byte {
	m := message{Version: format.RestoreMessage.Version(), Restore: r.Restore, Promised: r.Phase == promised}
	if r.Coordinates {
		m.Followers = r.Followers
		m.ClientURL = r.ClientURL
		m.Needs = r.Needs
	}
	data, _ := json.Marshal(m) // Every field can be encoded.
	return data
}

// decode returns nil unless data is a message about this restore. A follower that was started by hand has no ID at first.
func (r *run) decode(data []byte) *message {
	m, err := format.Decode[message](format.RestoreMessage, data)
	if err != nil || r.ID != "" && m.Restore.ID != r.ID {
		return nil
	}
	return m
}

// exchange sends this node's message to another node, and returns that node's.
func (r *run) exchange(ctx context.Context, other plan.Peer) (*message, error) {
	member, err := r.member()
	if err != nil {
		return nil, err
	}
	data, err := r.node.Peers.Exchange(ctx, member, other.URL, r.message())
	if err != nil {
		return nil, err
	}
	if m := r.decode(data); m != nil {
		return m, nil
	}
	return nil, errors.New("it is not taking part in this restore")
}

// listen takes over etcd's peer port, if the run does not have it yet, and publishes this node's message there.
func (r *run) listen(ctx context.Context) error {
	member, err := r.member()
	if err != nil {
		return err
	}
	// The kernel may take a moment to close the sockets of a process that was killed.
	r.node.Poll(ctx, 30*time.Second, func() bool {
		if r.mailbox == nil {
			r.mailbox, err = r.node.Peers.Listen(member)
		}
		return err == nil
	})
	if err != nil {
		return fmt.Errorf("etcd's peer port cannot be taken over, so etcd may still be running: %w", err)
	}
	r.mailbox.Publish(r.message())
	return nil
}
