package machine

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func (e realEtcd) Members(ctx context.Context, c *corev1.Container) (all []Member, _ error) {
	err := e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx, clientv3.WithSerializable())
		if err != nil {
			return err
		}
		for _, m := range list.Members {
			all = append(all, Member{Peer: plan.Peer{Name: m.Name, URL: m.PeerURLs[0]}, ID: m.ID, Learner: m.IsLearner})
		}
		return nil
	})
	return all, err
}

func (e realEtcd) AddLearner(ctx context.Context, c *corev1.Container, peerURL string) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.MemberAddAsLearner(ctx, []string{peerURL})
		return err
	})
}

func (e realEtcd) Promote(ctx context.Context, c *corev1.Container, id uint64) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.MemberPromote(ctx, id)
		return err
	})
}

func (e realEtcd) RemoveMember(ctx context.Context, c *corev1.Container, id uint64) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.MemberRemove(ctx, id); err != nil && !errors.Is(err, rpctypes.ErrMemberNotFound) {
			return err
		}
		// An alarm outlives its member, and would keep the cluster read-only.
		return disarm(ctx, client, func(alarm *clientv3.AlarmMember) bool { return alarm.MemberID == id })
	})
}

func (e realEtcd) DeleteKeys(ctx context.Context, c *corev1.Container, prefix string, which func(rest string) bool) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		if which == nil {
			_, err := client.Delete(ctx, prefix, clientv3.WithPrefix())
			return err
		}
		found, err := client.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			return err
		}
		for _, entry := range found.Kvs {
			if key := string(entry.Key); which(key[len(prefix):]) {
				if _, err := client.Delete(ctx, key); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
