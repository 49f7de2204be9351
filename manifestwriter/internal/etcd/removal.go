package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Removal is what taking one member out of the cluster would mean.
type Removal struct {
	// ID is 0 if the cluster has no such member. Answers is true if the member is healthy.
	ID      uint64
	Answers bool
	// Healthy and Down name the other voting members.
	Healthy, Down []string
	// OthersMayBeCorrupt is true if etcd has raised the alarm CORRUPT, unless it names only this member.
	OthersMayBeCorrupt bool
}

// PlanRemoval asks the member via about the member that has the wanted peer URL or name.
func PlanRemoval(ctx context.Context, n *local.Node, via *corev1.Container, wanted plan.Peer) (*Removal, error) {
	health, err := n.Etcd.Health(ctx, via)
	if err != nil {
		return nil, err
	}
	members, err := n.Etcd.Members(ctx, via)
	if err != nil {
		return nil, err
	}
	r := &Removal{}
	var name string
	if at := slices.IndexFunc(members, func(m machine.Member) bool { return m.URL == wanted.URL || m.Label() == wanted.Name }); at >= 0 {
		r.ID = members[at].ID
		name = members[at].Label()
	}
	for _, m := range health.Members {
		switch {
		case m.Name == name:
			r.Answers = m.Healthy
		case m.Healthy:
			r.Healthy = append(r.Healthy, m.Name)
		default:
			r.Down = append(r.Down, m.Name)
		}
	}
	corrupt := slices.DeleteFunc(health.Members, func(m plan.EtcdMember) bool { return !m.Corrupt })
	r.OthersMayBeCorrupt = slices.Contains(health.Alarms, plan.AlarmCorrupt) && (len(corrupt) != 1 || corrupt[0].Name != name)
	return r, nil
}

// CheckQuorum returns an error unless the healthy members would be a majority of the members that are left.
func (r *Removal) CheckQuorum() error {
	switch {
	case len(r.Healthy)+len(r.Down) == 0:
		return errors.New("this is etcd's only member, so the cluster's data would be lost with it")
	case len(r.Healthy) <= len(r.Down):
		return fmt.Errorf("etcd would lose its quorum without this member, because these others are down: %s. "+
			"Repair or remove those first", strings.Join(r.Down, ", "))
	}
	return nil
}

func checkRemoval(ctx context.Context, n *local.Node, request plan.Request) (*corev1.Container, *Removal, error) {
	own, err := Member(n)
	if err != nil {
		return nil, nil, err
	}
	r, err := PlanRemoval(ctx, n, own, *cmp.Or(request.Member, &plan.Peer{}))
	if err != nil || r.ID == 0 {
		return own, r, err
	}
	if err := r.CheckQuorum(); err != nil {
		return nil, nil, err
	}
	if r.Answers {
		return nil, nil, fmt.Errorf("the etcd member %s still answers, and its API server would stop working without it. "+
			"To take a working node out of the cluster, run `kubeadm reset` on it, which also removes its member", request.Member.Name)
	}
	return own, r, nil
}

// DescribeRemoval checks whether RemoveMember could run, and says what it would do.
func DescribeRemoval(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	_, r, err := checkRemoval(ctx, n, request)
	if err != nil {
		return "", err
	}
	others := strings.Join(slices.Concat(r.Healthy, r.Down), ", ")
	if r.ID == 0 {
		return "", fmt.Errorf("etcd has no member %s. Its members are: %s", request.Member.Name, others)
	}
	return fmt.Sprintf("would remove the member %s, and leave %s", request.Member.Name, others), nil
}

// RemoveMember carries out the command removeEtcdMember.
func RemoveMember(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	own, r, err := checkRemoval(ctx, n, request)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	// If the member is gone already, this Job has removed it and was killed before it could say so.
	if r.ID != 0 {
		// etcd refuses for a few seconds after a member has connected.
		n.Poll(ctx, recoveryLimit, func() bool {
			err = n.Etcd.RemoveMember(ctx, own, r.ID)
			return err == nil
		})
	}
	if err != nil {
		return plan.NewResult(request.ID, v1alpha1.OutcomeFailed, fmt.Sprintf("remove the member %s: %v", request.Member.Name, err)), nil
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, request.Member.Name+" is no longer a member of etcd"), nil
}
