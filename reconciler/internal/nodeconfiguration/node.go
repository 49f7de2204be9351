// Package nodeconfiguration is the part of the loop that concerns one control-plane node: reading its manifests
// through Jobs, comparing them with the specs, writing them, and saying so in its NodeConfiguration.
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
	// User is the operator's own name in the cluster.
	User string
	// Watched are the nodes whose inspections an Operation or a node service waits for.
	Watched []string
	// Trial is what JudgeTrials has found.
	Trial Trial
	// Moved is true if there is more to do at once.
	Moved bool

	// unanswered is set once a dry run has had no answer, so that the pass does not wait for more.
	unanswered bool
}

// Node is one control-plane node during one pass.
type Node struct {
	*Pass
	Object *corev1.Node
	// Config is nil until the node is adopted.
	Config  *v1alpha1.NodeConfiguration
	Mirrors map[v1alpha1.Component]*corev1.Pod

	// Unsaved is true if this pass could not store its record or its status.
	Unsaved bool

	record record
	// recordError says why the stored record must be left as it is.
	recordError error
	secret      *corev1.Secret
	status      v1alpha1.NodeConfigurationStatus
	components  []*assessment
	balancing   balancing
	// news become Events once the status that they go with is stored.
	news []condition.Finding
}

// Timestamp returns the time of the pass in whole seconds, as a status stores it.
func (p *Pass) Timestamp() *metav1.Time { return new(metav1.NewTime(p.Now.Truncate(time.Second))) }

// Collect returns the control-plane nodes, sorted by name, with the results of their Jobs taken in. It writes nothing.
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
		n.dropStarted()
		n.collectInspection()
		n.collectTrials()
		nodes = append(nodes, n)
	}
	return nodes
}

// DeleteLeftovers deletes the records of Nodes that are gone.
func (p *Pass) DeleteLeftovers(ctx context.Context) error {
	for i, record := range p.LeftoverRecords {
		if err := p.Client.Delete(ctx, &p.LeftoverRecords[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete Secret %s: %w", record.Name, err)
		}
	}
	return nil
}

// Ready reports whether a Node's kubelet is in touch, so that a Job would reach it.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && (c.Status == corev1.ConditionTrue || c.Status == corev1.ConditionFalse && onlyNetwork(c))
	})
}

// IsWindows reports whether a Node runs Windows. The operator leaves the kubelet and the kube-proxy of such a node alone.
func IsWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows)
}

// onlyNetwork is true for a kubelet that lacks nothing but a pod network, which neither static pods nor Jobs need.
func onlyNetwork(ready corev1.NodeCondition) bool {
	return strings.HasPrefix(ready.Message, "container runtime network not ready")
}
