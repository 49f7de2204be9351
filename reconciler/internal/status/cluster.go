package status

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// maxListed is the most items that the CRD allows in each list of the status.
const maxListed = 128

// Sum adds up the nodes' reports, which are in the order of c.Nodes. An excluded node counts only while a writer is changing it.
func Sum(c *clusterconfiguration.Cluster, reports []condition.Report) condition.Report {
	if idle := c.Idle(); idle != nil {
		return condition.Unknown(*idle)
	}
	sum := condition.Report{Sync: condition.InSync}
	if c.Window.Invalid {
		sum.Findings = []condition.Finding{{Reason: v1alpha1.ReasonInvalidSpec, Message: c.Window.Closed}}
	}
	for i, n := range c.Nodes {
		if !c.Excludes(n.Object.Name) || n.Writing() != nil {
			sum = sum.And(reports[i])
		}
	}
	return sum
}

// SaveCluster stores the ClusterConfiguration's status, if it has changed. reports has the report of each control-plane node.
// whole is the report for the whole cluster.
func SaveCluster(ctx context.Context, c *clusterconfiguration.Cluster, reports []condition.Report, whole condition.Report) error {
	before := c.Config.Status
	generation := c.Config.Generation
	status := v1alpha1.ClusterConfigurationStatus{
		ObservedGeneration: generation, Conditions: slices.Clone(before.Conditions), Version: lowestVersion(c),
		FirstRevision: clusterconfiguration.FirstRevision(c.Config, before.FirstRevision),
	}
	for _, component := range v1alpha1.Components() {
		*status.Effective.For(component) = nodeconfiguration.Shown(component, *c.Config.Spec.For(component))
		effective.MergeSANs(component, &c.Config.Spec.ControlPlane).Into(&status.Effective)
	}
	status.Effective.Kubelet = kubelet.Effective(c.Config.Spec.Kubelet, v1alpha1.Kubelet{})
	status.Effective.Proxy = proxy.Effective(c.Config.Spec.Proxy, v1alpha1.Proxy{})
	status.Effective.Etcd.Backup = c.Config.Spec.Etcd.Backup.DeepCopy()
	status.Effective.Etcd.AutoDefragment = c.Config.Spec.Etcd.AutoDefragment
	status.Proxy = c.Proxy
	status.Pools = c.PoolStatuses
	status.Trial = c.Trial.Status()
	if !c.Window.Opens.IsZero() {
		status.NextWindow = new(metav1.NewTime(c.Window.Opens))
	}
	for i, n := range c.Nodes {
		status.Nodes.Total++
		if reports[i].Ready() {
			status.Nodes.Ready++
		}
		if reports[i].Sync.Status == metav1.ConditionTrue {
			status.Nodes.InSync++
		}
		if c.Excludes(n.Object.Name) {
			status.Nodes.Excluded++
		}
		addNodeDetails(c, &status, n)
	}
	status.KubeadmConfig = kubeadmStatus(c)
	status.Certificates = certificatesStatus(c)
	status.Etcd = c.EtcdStatus()
	status.Overrides = status.Overrides[:min(len(status.Overrides), maxListed)]
	status.RelatedObjects = status.RelatedObjects[:min(len(status.RelatedObjects), maxListed)]

	ready := "every control-plane node is healthy and matches the specs"
	if status.Nodes.Excluded > 0 {
		ready += fmt.Sprintf(", not counting %d in spec.rollout.excludeNodes", status.Nodes.Excluded)
	}
	whole.Apply(&status.Conditions, generation, ready)
	available, why := availability(c)
	condition.Set(&status.Conditions, generation, v1alpha1.ConditionAvailable, available, why)
	if condition.Unchanged(&before, &status) {
		return nil
	}
	if err := store(ctx, c.Client, c.Config, status); err != nil {
		return err
	}
	for _, warning := range slices.Concat(status.Certificates.Warnings, status.Etcd.Warnings) {
		if !slices.Contains(slices.Concat(before.Certificates.Warnings, before.Etcd.Warnings), warning) {
			condition.Announce(c.Events, c.Config, condition.Finding{Reason: v1alpha1.ReasonCaution, Message: warning})
		}
	}
	was := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionReady)
	now := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	shortLived := now.Reason == v1alpha1.ReasonInspecting || now.Reason == v1alpha1.ReasonStarting
	if !shortLived && (was == nil || was.Message != now.Message) {
		condition.Announce(c.Events, c.Config, condition.Finding{Reason: now.Reason, Message: now.Message})
	}
	return nil
}

// addNodeDetails adds a node's writer Job, its NodeConfiguration and its overrides to the cluster's status.
func addNodeDetails(c *clusterconfiguration.Cluster, status *v1alpha1.ClusterConfigurationStatus, n *nodeconfiguration.Node) {
	if w := n.Writing(); w != nil {
		status.RelatedObjects = append(status.RelatedObjects, v1alpha1.ObjectReference{
			APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Namespace: c.Namespace, Name: w.Job,
		})
	}
	if n.Config == nil {
		return
	}
	status.RelatedObjects = append(status.RelatedObjects, v1alpha1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeConfiguration", Name: n.Config.Name,
	})
	for _, component := range v1alpha1.Components() {
		for _, field := range effective.Shadowed(*c.Config.Spec.For(component), *n.Config.Spec.For(component)) {
			status.Overrides = append(status.Overrides, v1alpha1.Override{
				Node: n.Config.Name, Component: component, Field: plan.Shorten(field, 1024),
			})
		}
	}
}

func availability(c *clusterconfiguration.Cluster) (metav1.ConditionStatus, condition.Finding) {
	if c.Kubeadm == nil {
		return metav1.ConditionUnknown, *c.Idle()
	}
	for _, component := range v1alpha1.Components() {
		serves := func(n *nodeconfiguration.Node) bool { return n.Serves(component) }
		if !c.Kubeadm.Facts.External(component) && !slices.ContainsFunc(c.Nodes, serves) {
			return metav1.ConditionFalse, condition.Finding{
				Reason: v1alpha1.ReasonUnavailable, Message: fmt.Sprintf("%s is not Ready on any control-plane node", component),
			}
		}
	}
	return metav1.ConditionTrue, condition.Finding{Reason: v1alpha1.ReasonAvailable, Message: "each component is Ready on at least one node"}
}

// lowestVersion returns the lowest version of the API servers. If no image tag is a version, it uses the version in
// kubeadm-config.
func lowestVersion(c *clusterconfiguration.Cluster) string {
	var lowest *version.Version
	for _, n := range c.Nodes {
		image := staticpod.Image(n.Running(v1alpha1.ComponentAPIServer), string(v1alpha1.ComponentAPIServer))
		if v, err := version.ParseGeneric(kubeadm.ImageVersion(image)); err == nil && (lowest == nil || v.LessThan(lowest)) {
			lowest = v
		}
	}
	switch {
	case lowest != nil:
		return "v" + lowest.String()
	case c.Kubeadm != nil:
		return plan.Shorten(c.Kubeadm.KubernetesVersion, 128)
	}
	return ""
}
