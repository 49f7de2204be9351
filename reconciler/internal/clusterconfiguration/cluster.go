// Package clusterconfiguration is the part of the loop that concerns the whole control plane: the first adoption,
// the history of the specs, and what is written back to kubeadm.
package clusterconfiguration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Cluster is the control plane during one pass.
type Cluster struct {
	*nodeconfiguration.Pass
	// Config is nil before the first adoption, and after the ClusterConfiguration has been deleted.
	Config *v1alpha1.ClusterConfiguration
	// Kubeadm is nil if the cluster is not supported.
	Kubeadm *kubeadm.Config
	Nodes   []*nodeconfiguration.Node
	// Others are the NodeConfigurations that do not belong to a control-plane node, sorted by name.
	Others []*v1alpha1.NodeConfiguration
	// Proxy is the ClusterConfiguration's status.proxy. The pass updates it here, and it is stored with the rest of the status.
	Proxy v1alpha1.AgentStatus
	// PoolStatuses is status.pools.
	PoolStatuses []v1alpha1.PoolStatus
	// KubeletCertificates is status.certificates.kubelets, which is updated and stored in the same way.
	KubeletCertificates v1alpha1.KubeletsProgress
	// Window says whether spec.rollout.windows let a change start in this pass.
	Window Window
	// Backups and Restore describe etcd's backups and its last restore. Restore is nil if there has been none.
	Backups Backups
	Restore *v1alpha1.RestoreStatus
	// NextBackup and BackupWarnings are for the status. The part of the loop that creates the backups' Operations sets them.
	NextBackup     *metav1.Time
	BackupWarnings []string

	// written holds Config's settings as the user wrote them, without those that spec.rollout implies.
	written v1alpha1.ControlPlane
	// stored is the ConfigMap that Kubeadm was read from.
	stored      *corev1.ConfigMap
	unsupported error
	// adoption is nil until this install has adopted the cluster.
	adoption *corev1.ConfigMap
}

// Collect sets up the control-plane nodes and what they share. It writes nothing.
func Collect(ctx context.Context, pass *nodeconfiguration.Pass) *Cluster {
	c := &Cluster{
		Pass: pass, Nodes: pass.Collect(ctx), Others: pass.OtherConfigs,
		Config: pass.ClusterConfig, adoption: pass.AdoptionMap, stored: pass.KubeadmMap,
	}
	if c.Config != nil {
		c.written = c.Config.Spec.ControlPlane
		c.Config.Spec.Default()
		c.Pools = pool.NewSet(c.Config.Spec.Pools)
		c.Window = windowAt(c.Now, c.Config.Spec.Rollout)
		c.Proxy = *c.Config.Status.Proxy.DeepCopy()
		c.PoolStatuses = c.Config.Status.Pools
		c.KubeletCertificates = c.Config.Status.Certificates.Kubelets
		work.PullBackAttempt(c.Now, c.Proxy.LastAttempt)
	}
	c.Kubeadm, c.unsupported = readKubeadm(c.stored, len(c.Nodes), c.adoption != nil && c.Config != nil)
	if c.Config != nil {
		c.collectBackups()
		c.collectRestore()
	}
	return c
}

// Supported returns kubeadm's configuration, or an error that says why the operator does not support the cluster. nodes is the
// number of control-plane nodes.
func Supported(stored *corev1.ConfigMap, nodes int) (*kubeadm.Config, error) {
	return readKubeadm(stored, nodes, false)
}

// readKubeadm accepts a minor version that is too new if the cluster is already adopted, because inspections and renewals have to
// continue there.
func readKubeadm(stored *corev1.ConfigMap, nodes int, adopted bool) (*kubeadm.Config, error) {
	const name = "ConfigMap " + metav1.NamespaceSystem + "/" + kubeadm.ConfigMapName
	if stored == nil {
		return nil, errors.New("there is no " + name + ", so this does not look like a cluster that kubeadm built")
	}
	config, err := kubeadm.ParseConfig(name, []byte(stored.Data[kubeadm.ConfigMapKey]))
	if err == nil && (!adopted || !kubeadm.TooNew(config.KubernetesVersion)) {
		err = kubeadm.CheckVersion(config.KubernetesVersion)
	}
	if err == nil && nodes == 0 {
		err = errors.New("no Node has the label " + observe.RoleLabel)
	}
	if err != nil {
		return nil, err
	}
	return config, nil
}

// TooNew returns a message if the cluster's minor version is newer than this release of the operator supports, and otherwise "".
func (c *Cluster) TooNew() string {
	if c.Kubeadm == nil || !kubeadm.TooNew(c.Kubeadm.KubernetesVersion) {
		return ""
	}
	return fmt.Sprintf("%v. Install a later release of the operator. Until then, no setting is changed, no drift is corrected "+
		"and no upgrade is made. The operator still inspects the nodes, and renews certificates and kube-proxy's tokens",
		kubeadm.CheckVersion(c.Kubeadm.KubernetesVersion))
}

// Idle returns why the operator does nothing at all, or nil.
func (c *Cluster) Idle() *condition.Finding {
	switch {
	case c.unsupported != nil:
		return &condition.Finding{Reason: v1alpha1.ReasonUnsupported, Message: fmt.Sprintf(
			"the operator does not support this cluster, so it changes nothing: %v", c.unsupported)}
	// Do not adopt again automatically. The existing NodeConfigurations would stay as they are, and so would lack the settings
	// that their nodes got from the deleted ClusterConfiguration.
	case c.Config == nil && (c.adoption != nil || slices.ContainsFunc(c.Nodes, (*nodeconfiguration.Node).Managed)):
		return &condition.Finding{Reason: v1alpha1.ReasonNoClusterConfiguration, Message: fmt.Sprintf(
			"there is no ClusterConfiguration, so the operator is idle and changes nothing. Create one named cluster. Or, to let the "+
				"operator create it from what the nodes run now, delete every NodeConfiguration and the ConfigMap %s/%s",
			c.Namespace, observe.AdoptionName)}
	}
	return nil
}
