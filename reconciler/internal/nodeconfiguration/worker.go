package nodeconfiguration

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Orphan handles a NodeConfiguration for which the operator manages nothing. The object is deleted only if its spec is empty
// and its Node no longer exists.
func (p *Pass) Orphan(ctx context.Context, object *v1alpha1.NodeConfiguration, hasNode bool) (wrote bool, _ error) {
	var status v1alpha1.NodeConfigurationStatus
	switch {
	case !hasNode && equality.Semantic.DeepEqual(object.Spec, v1alpha1.NodeConfigurationSpec{}):
		// The Node may be so new that the watch has not shown it yet.
		if node, err := p.NodeNamed(ctx, object.Name); node != nil || err != nil {
			return true, err
		}
		return true, client.IgnoreNotFound(p.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: &object.ResourceVersion}))
	case !hasNode:
		status.Conditions = slices.Clone(object.Status.Conditions)
		wrote = complete(&status, object, condition.Unknown(condition.Finding{
			Reason: v1alpha1.ReasonNoControlPlaneNode,
			Message: fmt.Sprintf("there is no Node %s. This NodeConfiguration is kept in case a node with that name joins. "+
				"Delete it if none will", object.Name),
		}))
	case len(object.Status.Components) > 0:
		// Keep the status of the components, because it applies again if the node gets its role label back.
		status.NodeUID = object.Status.NodeUID
		status.Components = object.Status.Components
		fallthrough
	default:
		wrote = CompleteWorker(&status, object, condition.Report{Sync: condition.InSync})
	}
	if !wrote {
		return false, nil
	}
	return true, p.StoreStatus(ctx, object, &status)
}

// ShownServices is what a node's status shows about the settings of its kubelet and of kube-proxy.
type ShownServices struct {
	kubelet v1alpha1.Kubelet
	proxy   v1alpha1.Proxy
	pools   *pool.Layer
	origins []v1alpha1.SettingOrigin
}

// ShowServices merges the settings of the cluster, of a node's pools and of the node.
func ShowServices(cluster *v1alpha1.ControlPlane, pools *pool.Layer, own v1alpha1.NodeConfigurationSpec) ShownServices {
	layered := pools.Under(own)
	return ShownServices{
		kubelet.Effective(cluster.Kubelet, layered.Kubelet), proxy.Effective(cluster.Proxy, layered.Proxy), pools, pools.Origins(own),
	}
}

// Into puts the settings into an object's next status. While the node's pools have an error, the node keeps its settings, and so
// does the status.
func (s ShownServices) Into(status *v1alpha1.NodeConfigurationStatus, object *v1alpha1.NodeConfiguration) {
	status.Effective.Kubelet = s.kubelet
	if s.pools.KubeletError != nil {
		status.Effective.Kubelet = object.Status.Effective.Kubelet
	}
	status.Effective.Proxy = s.proxy
	if s.pools.ProxyError != nil {
		status.Effective.Proxy = object.Status.Effective.Proxy
	}
	status.Pools = s.pools.Names
	status.Origins = s.origins
}

// CompleteWorker adds the conditions to the next status of a node that has no control plane. It reports whether that status
// differs from the stored one.
func CompleteWorker(status *v1alpha1.NodeConfigurationStatus, object *v1alpha1.NodeConfiguration, report condition.Report) (changed bool) {
	workerSpec := v1alpha1.ControlPlane{Kubelet: object.Spec.Kubelet, Proxy: object.Spec.Proxy}
	if len(status.Components) > 0 {
		report = report.And(condition.Unknown(condition.Finding{Reason: v1alpha1.ReasonNoControlPlaneNode, Message: fmt.Sprintf(
			"node %s has lost the label %s and has no control-plane mirror pods. "+
				"Add the label again, or delete this NodeConfiguration if the node is now a worker", object.Name, observe.RoleLabel)}))
	} else if !condition.Unchanged(&object.Spec.ControlPlane, &workerSpec) {
		report = report.And(condition.Unknown(condition.Finding{
			Reason: v1alpha1.ReasonNoControlPlaneNode,
			Message: fmt.Sprintf("node %s lacks the label %s, so it is a worker, and only spec.kubelet and spec.proxy apply to it. "+
				"Remove the control-plane settings from its NodeConfiguration", object.Name, observe.RoleLabel),
		}))
	}
	status.Conditions = slices.Clone(object.Status.Conditions)
	return complete(status, object, report)
}

// WorkerWrite returns the writes that are running on nodes other than the given control-plane nodes. A write counts even if
// the object that asked for it has been changed or deleted. It does not count if its node is excluded and its Job has not
// started.
func (p *Pass) WorkerWrite(ctx context.Context, controlPlane []*Node) (attempts []work.Attempt, _ error) {
	for _, job := range p.Jobs.Writers() {
		if slices.ContainsFunc(controlPlane, func(n *Node) bool { return n.Object.UID == job.NodeUID }) {
			continue
		}
		if p.ClusterConfig != nil && slices.Contains(p.ClusterConfig.Spec.Rollout.ExcludeNodes, job.Node) && !job.Started() {
			continue
		}
		node, err := p.NodeNamed(ctx, job.Node)
		if err != nil {
			return nil, err
		}
		if node != nil && node.UID == job.NodeUID {
			attempts = append(attempts, job.Attempt(true))
		}
	}
	return attempts, nil
}
