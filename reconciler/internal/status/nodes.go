package status

import (
	"context"
	"errors"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
)

// Reports hold the reasons why the cluster is not Ready.
type Reports struct {
	// Nodes has the full report of each control-plane node. StaticPods adds up those nodes' reports for their static pods only.
	Nodes      []condition.Report
	StaticPods condition.Report
	// Upgrade is about spec.kubernetesVersion.
	Upgrade condition.Report
}

// SaveNodes stores the node record and the status of each control-plane node, and the status of each worker on which a write has
// begun or ended. If that fails for a node, its Jobs are left as they are. The other nodes are not affected.
func SaveNodes(ctx context.Context, c *clusterconfiguration.Cluster, services *nodeservice.Services, adopted bool) (*Reports, error) {
	var spec *v1alpha1.ControlPlane
	if adopted {
		spec = &c.Config.Spec.ControlPlane
	}
	reports := &Reports{}
	var staticPods []condition.Report
	var errs []error
	for _, n := range c.Nodes {
		own := staticPodReport(c, n, adopted)
		whole := own.And(services.ReportOn(n.Object.Name))
		staticPods = append(staticPods, own)
		reports.Nodes = append(reports.Nodes, whole)
		if err := n.Save(ctx, spec, whole); err != nil {
			n.Unsaved = true
			c.Jobs.Freeze(n.Object.UID)
			errs = append(errs, err)
		}
	}
	reports.StaticPods = Sum(c, staticPods)
	if adopted {
		services.CountPools()
	}
	return reports, errors.Join(append(errs, services.SaveWrites(ctx))...)
}

func staticPodReport(c *clusterconfiguration.Cluster, n *nodeconfiguration.Node, adopted bool) condition.Report {
	if idle := c.Idle(); idle != nil {
		return condition.Unknown(*idle)
	}
	if !adopted && n.Known() {
		return condition.Unknown(condition.Finding{
			Reason: v1alpha1.ReasonQueued,
			Message: n.Object.Name + " has been inspected. " +
				"The operator adopts the cluster once it has inspected the other control-plane nodes",
		})
	}
	return n.Report()
}

// Whole returns the report for the ClusterConfiguration. failure has the errors of the pass.
func (r *Reports) Whole(c *clusterconfiguration.Cluster, services *nodeservice.Services, failure error) condition.Report {
	whole := r.StaticPods.And(r.Upgrade).And(services.Sum())
	if why := c.TooNew(); why != "" {
		whole.Findings = slices.Insert(whole.Findings, 0, condition.Finding{Reason: v1alpha1.ReasonUnsupported, Message: why})
	}
	if why := c.RestoreHold(); why != "" {
		whole.Findings = slices.Insert(whole.Findings, 0, condition.Finding{Reason: v1alpha1.ReasonRestored, Message: why})
	}
	if err := c.Pools.Invalid(); err != nil {
		whole.Findings = slices.Insert(whole.Findings, 0, condition.Finding{
			Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error() + ". No kubelet and no static kube-proxy is changed until you correct it",
		})
	}
	if err := c.Backups.Invalid; err != nil {
		whole.Findings = append(whole.Findings, condition.Finding{Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error()})
	}
	if blocked := c.Jobs.Blocked(); blocked != nil {
		whole.Findings = append(whole.Findings, *blocked)
	}
	whole.Findings = append(whole.Findings, failures(failure)...)
	return whole
}
