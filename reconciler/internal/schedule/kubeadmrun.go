package schedule

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// upgrading returns a node on which somebody's `kubeadm upgrade` is under way, or "". Between its nodes it shows only
// in versions that do not agree yet. Those alone hold nothing up, since a cluster may run mixed for good.
func (s State) upgrading() string {
	mixed, recent := false, ""
	for _, node := range s.Nodes {
		if node.Down || s.excluded(node.Name) {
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

func (s State) awaitsKubeadm(work.Work) string {
	node := s.upgrading()
	if node == "" {
		return ""
	}
	return "`kubeadm upgrade` has been at work on " + node + ": the rollout goes on when all versions agree, or after ten quiet minutes"
}
