package machine

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
)

// rewriteLimit is how long a compaction or a defragmentation may take. It allows for 8 GiB on a slow disk.
const rewriteLimit = 30 * time.Minute

func (e realEtcd) Compact(ctx context.Context, c *corev1.Container) error {
	revision, err := e.Revision(ctx, c)
	if err != nil {
		return err
	}
	return e.withClientFor(ctx, c, rewriteLimit, func(ctx context.Context, client *clientv3.Client) error {
		// If the revision is already compacted, the member still answers only once it has finished that earlier compaction.
		if _, err := client.Compact(ctx, revision, clientv3.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		return nil
	})
}

func (e realEtcd) Defragment(ctx context.Context, c *corev1.Container) error {
	if _, err := e.status(ctx, c); err != nil { // Otherwise the client would wait out the whole limit for a member that is down.
		return err
	}
	return e.withClientFor(ctx, c, rewriteLimit, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Defragment(ctx, client.Endpoints()[0])
		return err
	})
}

func (e realEtcd) TryWrite(ctx context.Context, c *corev1.Container) error {
	const key = "/kubeadm-operator/write-test"
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.Put(ctx, key, ""); err != nil {
			return err
		}
		_, err := client.Delete(ctx, key)
		return err
	})
}

func (e realEtcd) Disarm(ctx context.Context, c *corev1.Container, alarms []string) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		return disarm(ctx, client, func(alarm *clientv3.AlarmMember) bool { return slices.Contains(alarms, alarm.Alarm.String()) })
	})
}

func disarm(ctx context.Context, client *clientv3.Client, chosen func(*clientv3.AlarmMember) bool) error {
	raised, err := client.AlarmList(ctx)
	if err != nil {
		return err
	}
	for _, alarm := range raised.Alarms {
		if alarm := (*clientv3.AlarmMember)(alarm); chosen(alarm) {
			if _, err := client.AlarmDisarm(ctx, alarm); err != nil {
				return err
			}
		}
	}
	return nil
}
