package clusterconfiguration

import (
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// EtcdMembers uses the newest view that a Ready node has. An older one may lack a member that has joined since.
func (c *Cluster) EtcdMembers() (members []v1alpha1.EtcdMemberStatus) {
	witnesses := slices.DeleteFunc(slices.Clone(c.Nodes), func(n *nodeconfiguration.Node) bool {
		return !nodeconfiguration.Ready(n.Object) || n.Inspection().Etcd == nil
	})
	if len(witnesses) == 0 {
		return nil
	}
	newest := slices.MaxFunc(witnesses, func(a, b *nodeconfiguration.Node) int { return a.InspectedAt().Compare(b.InspectedAt()) })
	for _, seen := range newest.Inspection().Etcd.Members {
		member := v1alpha1.EtcdMemberStatus{
			Name: plan.Shorten(seen.Name, 253), Healthy: seen.Healthy, Version: plan.Shorten(seen.Version, 64),
			Leader: seen.Leader, Size: seen.Size, SizeInUse: seen.InUse,
		}
		if n := c.NodeOfMember(seen.Name); n != nil {
			member.Node = n.Object.Name
			member.Quota = n.Inspection().EtcdQuota
			member.Healthy = member.Healthy && n.Serves(v1alpha1.ComponentEtcd)
		}
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b v1alpha1.EtcdMemberStatus) int { return strings.Compare(a.Name, b.Name) })
	return members[:min(len(members), 64)]
}

// NodeOfMember returns the control-plane node that runs an etcd member, or nil.
func (c *Cluster) NodeOfMember(member string) *nodeconfiguration.Node {
	if at := slices.IndexFunc(c.Nodes, func(n *nodeconfiguration.Node) bool { return n.EtcdMember().Name == member }); at >= 0 {
		return c.Nodes[at]
	}
	return c.Node(member)
}

// isNearlyFull is true from 80% of the quota on. At the quota no Job can start, so there has to be time to act before that.
func isNearlyFull(m v1alpha1.EtcdMemberStatus) bool {
	return m.Quota > 0 && m.Size >= m.Quota-m.Quota/5
}

// NeedsDefragmenting reports whether a defragmentation would give a member enough space back to be worth its pause.
func NeedsDefragmenting(m v1alpha1.EtcdMemberStatus) bool {
	const smallDatabase = 100 << 20
	unused := m.Size - m.SizeInUse
	return m.Size >= smallDatabase && unused*100 >= m.Size*45 || isNearlyFull(m) && unused*10 >= m.Size
}

func memberWarnings(members []v1alpha1.EtcdMemberStatus) (warnings []string) {
	for _, m := range members {
		if m.Node == "" {
			warnings = append(warnings, fmt.Sprintf("the etcd member %s has no control-plane Node, but counts towards the quorum. "+
				"If its machine is gone for good, run `kubectl kubeadm etcd remove %s`", m.Name, m.Name))
		}
		if !isNearlyFull(m) {
			continue
		}
		advice := "Delete objects that you do not need, or raise quota-backend-bytes in spec.etcd.local.extraArgs"
		if NeedsDefragmenting(m) {
			advice = "Much of that is unused, so run `kubectl kubeadm etcd defragment`"
		}
		// The sizes are left out, because each new text of a warning is announced in an Event.
		warnings = append(warnings, fmt.Sprintf("the database of the etcd member %s has reached 80%% of its quota of %d MiB. "+
			"At the quota, the cluster refuses all writes. %s", m.Name, m.Quota>>20, advice))
	}
	return warnings
}
