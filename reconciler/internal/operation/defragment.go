package operation

import (
	"context"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// autoDefragmentName is the time layout for the name of an automatic defragmentation. As with autoRenewName, the name records the
// time by the manager's clock.
const autoDefragmentName = "auto-defragment-20060102-150405"

// autoDefragmentPause is the least time between two automatic defragmentations, because each pauses every member.
const autoDefragmentPause = 6 * time.Hour

func defragmentGroup(compact bool) v1alpha1.WorkflowGroup {
	return serial("defragment", onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterAll,
		v1alpha1.Command{DefragmentEtcd: &v1alpha1.DefragmentEtcdCommand{Compact: compact}})
}

// leaderLast lets the leadership move only once.
func (o *operation) leaderLast(names []string) []string {
	members := o.EtcdMembers()
	return o.preferring(names, func(n *nodeconfiguration.Node) bool {
		return !slices.ContainsFunc(members, func(m v1alpha1.EtcdMemberStatus) bool { return m.Leader && m.Node == n.Object.Name })
	})
}

// AutoDefragment creates an Operation if spec.etcd.autoDefragment is set and a member has much unused space.
func (all *Operations) AutoDefragment(ctx context.Context) error {
	spec := all.Config.Spec
	if all.Idle() != nil || !spec.Etcd.AutoDefragment || all.RestoreHold() != "" || schedule.Forbids(spec.Rollout, work.NewOperation) != nil {
		return nil
	}
	members := all.EtcdMembers()
	if !slices.ContainsFunc(members, clusterconfiguration.NeedsDefragmenting) ||
		slices.ContainsFunc(members, func(m v1alpha1.EtcdMemberStatus) bool { return !m.Healthy }) ||
		slices.ContainsFunc(all.open, func(o *operation) bool { return o.object.Spec.DefragmentEtcd != nil }) {
		return nil
	}
	if last := all.newest(autoDefragmentName); last.object != nil && all.Now.Sub(last.made) < autoDefragmentPause {
		return nil
	}
	return all.create(ctx, all.Now.UTC().Format(autoDefragmentName),
		v1alpha1.OperationSpec{DefragmentEtcd: &v1alpha1.NoOptions{}, Mode: spec.Rollout.Mode})
}
