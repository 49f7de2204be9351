// Package nodeconfiguration is the part of the loop that handles one control-plane node. It reads the node's manifests through
// Jobs, compares them with the specs, writes them, and reports the result in the node's NodeConfiguration.
package nodeconfiguration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
)

// Pass is what all nodes share during one pass of the loop.
type Pass struct {
	*observe.Snapshot
	Client client.Client
	Events events.EventRecorder
	Jobs   *runner.Runner
	// User is the user name with which the operator authenticates.
	User string
	// LeadingSince is when this manager became the leader, or zero if that is not known.
	LeadingSince time.Time
	// Pools are those of the ClusterConfiguration.
	Pools *pool.Set
	// Watched are the nodes whose inspections an Operation or a node service waits for.
	Watched []string
	// Trial is what JudgeTrials has found.
	Trial Trial
	// Moved is true if the next pass should start at once, because there is more to do.
	Moved bool

	// dryRunUnanswered is set when the API server has not answered a dry run, so that this pass does not wait for further dry runs.
	dryRunUnanswered bool
}

// Node is one control-plane node during one pass.
type Node struct {
	*Pass
	Object *corev1.Node
	// Config is nil until the node is adopted.
	Config  *v1alpha1.NodeConfiguration
	Mirrors map[v1alpha1.Component]*corev1.Pod

	// Unsaved is true if this pass could not store the node record or the status.
	Unsaved bool

	record record
	// recordError says why the stored node record cannot be read. The record must then not be overwritten.
	recordError error
	secret      *corev1.Secret
	status      v1alpha1.NodeConfigurationStatus
	components  []*assessment
	balancing   balancing
	rescue      rescueState
	// announcements are published as Events once the status that they belong to has been stored.
	announcements []condition.Finding
}

// Timestamp returns the time of the pass in whole seconds, as a status stores it.
func (p *Pass) Timestamp() *metav1.Time { return new(metav1.NewTime(p.Now.Truncate(time.Second))) }

// Collect returns the control-plane nodes, sorted by name and updated with the results of their Jobs. It writes nothing.
func (p *Pass) Collect(ctx context.Context) []*Node {
	var nodes []*Node
	for _, found := range p.ControlPlane {
		n := &Node{Pass: p, Object: found.Object, Config: found.Config, Mirrors: found.Mirrors}
		if n.Config != nil && n.Config.Status.NodeUID == n.Object.UID {
			n.status = *n.Config.Status.DeepCopy()
		}
		n.loadRecord(found.Record)
		n.correctTimes()
		n.collectWrite(ctx)
		n.collectCommand(ctx)
		n.collectBackupsJobs()
		n.collectRescue(ctx)
		n.expireStarted()
		n.collectInspection()
		n.collectTrials()
		nodes = append(nodes, n)
	}
	return nodes
}

// DeleteLeftovers deletes the node records of Nodes that no longer exist.
func (p *Pass) DeleteLeftovers(ctx context.Context) error {
	for i, record := range p.LeftoverRecords {
		if err := p.Client.Delete(ctx, &p.LeftoverRecords[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete Secret %s: %w", record.Name, err)
		}
	}
	return nil
}

// Ready reports whether a Node's kubelet is reporting to the API server, so that a Job could run on the Node.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && (c.Status == corev1.ConditionTrue || c.Status == corev1.ConditionFalse && onlyNetwork(c))
	})
}

// RunsWorkloads is stricter than Ready: it is false for a Node whose pod network is down.
func RunsWorkloads(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// IsWindows reports whether a Node runs Windows. The operator does not manage the kubelet or kube-proxy of such a node.
func IsWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
}

// onlyNetwork reports whether a Node is not Ready only because it has no pod network. Neither static pods nor the operator's
// Jobs need one.
func onlyNetwork(ready corev1.NodeCondition) bool {
	return strings.HasPrefix(ready.Message, "container runtime network not ready")
}
