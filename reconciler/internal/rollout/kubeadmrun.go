package rollout

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// upgrading returns a node on which somebody's `kubeadm upgrade` is under way, or "". Between its nodes it shows only
// in versions that do not agree yet. Those alone hold nothing up, since a cluster may run mixed for good.
func (s State) upgrading() string {
	mixed, recent := false, ""
	for i, node := range s.Nodes {
		if !node.Ready || s.excluded(&s.Nodes[i]) {
			continue
		}
		if node.Kubeadm == plan.KubeadmRunning {
			return node.Name
		}
		if node.Kubeadm == plan.KubeadmRecent {
			recent = node.Name
		}
		mixed = mixed || slices.ContainsFunc(node.Components, func(c Component) bool { return c.OtherVersion })
	}
	if !mixed {
		return ""
	}
	return recent
}

func (s State) awaitsKubeadm() string {
	return "`kubeadm upgrade` has been at work on " + s.upgrading() + ": the rollout goes on when all versions agree, or after ten quiet minutes"
}
