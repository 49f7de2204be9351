package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// DescribeDefragment checks whether Defragment could run, and says what it would do.
func DescribeDefragment(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	_, own, err := checkDefragment(ctx, n, request)
	return fmt.Sprintf("would defragment a database of %d MiB, of which %d MiB hold data", own.Size>>20, own.InUse>>20), err
}

func checkDefragment(ctx context.Context, n *local.Node, request plan.Request) (*corev1.Container, plan.EtcdMember, error) {
	member, err := Member(n)
	if err != nil {
		return nil, plan.EtcdMember{}, err
	}
	health, err := n.Etcd.Health(ctx, member)
	if err != nil {
		return nil, plan.EtcdMember{}, err
	}
	at := slices.IndexFunc(health.Members, func(m plan.EtcdMember) bool { return m.Local && m.Healthy })
	if at < 0 {
		return nil, plan.EtcdMember{}, errors.New("the etcd member on this node is not healthy")
	}
	own := health.Members[at]
	if down := health.QuorumWaitsFor(); len(down) > 0 {
		return nil, own, fmt.Errorf("etcd would lose its quorum while %s is down and this member is being defragmented",
			strings.Join(down, ", "))
	}
	return member, own, n.CheckRoom(request.DataDir, own.InUse, "the second copy of the data that a defragmentation writes")
}

// Defragment carries out the command defragmentEtcd. It is safe to repeat, so it needs no transaction.
func Defragment(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	member, before, err := checkDefragment(ctx, n, request)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	// A leader that answers nothing would stall the clients of every member.
	HandOverLead(ctx, n)
	size, err := shrink(ctx, n, member, request.Command.DefragmentEtcd.Compact)
	if err != nil {
		return plan.NewResult(request.ID, v1alpha1.OutcomeFailed, err.Error()), nil
	}
	message := fmt.Sprintf("the database had %d MiB, and now has %d MiB", before.Size>>20, size>>20)
	if request.Command.DefragmentEtcd.Compact {
		message += ". It has no earlier version of any object, but backups that were taken before still do"
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, message), nil
}

// shrink defragments one member, waits until it answers again, and returns its new size.
func shrink(ctx context.Context, n *local.Node, member *corev1.Container, compact bool) (size int64, err error) {
	if compact {
		if err := n.Etcd.Compact(ctx, member); err != nil {
			return 0, fmt.Errorf("compact etcd: %w", err)
		}
	}
	if err := n.Etcd.Defragment(ctx, member); err != nil {
		return 0, fmt.Errorf("defragment etcd: %w", err)
	}
	n.Poll(ctx, recoveryLimit, func() bool {
		size, err = n.Etcd.Size(ctx, member)
		return err == nil
	})
	if err != nil {
		return 0, fmt.Errorf("the member was defragmented, but does not answer now: %w", err)
	}
	return size, nil
}
