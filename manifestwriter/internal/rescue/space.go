package rescue

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// turnLength is how long each node waits for the one before it to end the alarm NOSPACE. The order is that of the members' names,
// because no node can write anything to claim a turn.
const turnLength = 3 * time.Minute

// longestPause limits the pause between two attempts. The pause doubles each time, because every attempt stalls the members, and
// Events that expire would otherwise cause one attempt after another.
const longestPause = 10 * time.Minute

func (p *pod) freeSpace(ctx context.Context) *remedy {
	if p.fullSince.IsZero() || p.etcdHealth == nil {
		return nil
	}
	turn := max(0, slices.IndexFunc(p.etcdHealth.Members, func(m plan.EtcdMember) bool { return m.Local }))
	if p.now.Sub(p.fullSince) < max(p.After, p.spacePause)+time.Duration(turn)*turnLength {
		return nil
	}
	member := p.container(etcd)
	// A full etcd takes only deletions. So the revision rises only when there is less data, which is a reason to try again.
	revision, err := p.node.Etcd.Revision(ctx, member)
	if err != nil {
		return nil
	}
	return &remedy{
		name: v1alpha1.RemedyFreeSpace, component: etcd, about: p.watches[etcd].last.state + "/" + strconv.FormatInt(revision, 10),
		cause: "etcd has reached its quota, and refuses all writes (alarm NOSPACE)",
		run: func(ctx context.Context, _ *transaction.Journal, id string) (plan.Result, error) {
			defer p.forget()
			p.fullSince = p.node.Clock.Now()
			p.spacePause = min(2*max(p.After, p.spacePause), longestPause)
			done, err := etcdmember.EndNoSpace(ctx, p.node, member)
			if errors.Is(err, etcdmember.ErrNoAlarm) {
				return resultOf(id, "another node has already made room", nil)
			}
			return resultOf(id, done, err)
		},
	}
}
