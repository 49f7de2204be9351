package operation

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// A control-plane node that joins during an upgrade gets the version in kubeadm-config, which may be the one before. The
// skew rules would then stop the upgrade. So each group that has work for the node gives it a task, also a group that has
// ended. Such a task is outside the seal: the group's status names the node first, and a missing task is made again.

// bringAlong gives tasks to the control-plane nodes that have joined.
func (o *operation) bringAlong(ctx context.Context) error {
	if o.object.Spec.Upgrade == nil || o.status.Seal == "" || len(o.faults) > 0 || o.object.Spec.Abort {
		return nil
	}
	versions := upgrade.VersionsOf(o.Cluster)
	for _, g := range o.laid {
		for _, n := range o.Nodes {
			if o.hasWorkFor(g, n, versions) {
				g.takeIn(n)
			}
		}
	}
	for _, g := range o.laid {
		if err := o.layJoined(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) hasWorkFor(g *group, n *nodeconfiguration.Node, versions upgrade.Versions) bool {
	template := g.object.Spec.Template
	if release := o.kubeletRelease(template); release != "" {
		return n.Object.Status.NodeInfo.KubeletVersion != "" && upgrade.Lags(n.Object, release)
	}
	first := template.Commands[0].UpgradeComponent
	return g.object.Spec.NodeFilter == v1alpha1.NodeFilterAll && first != nil && versions.Behind(n.Object.Name, first.Version)
}

// takeIn names a new node in the group's status. If the node has replaced one of the same name, that one's task starts again.
func (g *group) takeIn(n *nodeconfiguration.Node) {
	name := n.Object.Name
	if !slices.Contains(g.nodes(), name) {
		g.status.JoinedNodes = append(g.status.JoinedNodes, name)
		g.status.CompletionTime = nil
	}
	for _, t := range g.tasks {
		if t.node == name && t.status.NodeUID != "" && t.status.NodeUID != n.Object.UID && !slices.ContainsFunc(t.status.Commands, inJob) {
			t.status = v1alpha1.RuntimeTaskStatus{Attempt: t.status.Attempt + 1}
			g.status.CompletionTime = nil
		}
	}
}

func (o *operation) layJoined(ctx context.Context, g *group) error {
	for _, node := range g.status.JoinedNodes {
		if slices.ContainsFunc(g.tasks, func(t *task) bool { return t.node == node }) {
			continue
		}
		if err := store(ctx, o.Client, g.object, &g.object.Status, *g.status.DeepCopy()); err != nil {
			return err
		}
		object := o.newTask(g.object, node)
		if err := o.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("create %s %s: %w", taskKind, object.Name, err)
		}
		o.tasks[object.Name] = object
		g.tasks = append(g.tasks, &task{operation: o, object: object, node: node, joined: true})
	}
	return nil
}

// joinedTasks returns the tasks that exist for the nodes which have joined. A task counts as edited if it differs from its group's template.
func (o *operation) joinedTasks(g *group) (tasks []*task) {
	for _, node := range g.status.JoinedNodes {
		if object := o.tasks[taskName(g.object.Name, node)]; object != nil {
			edited := object.Generation != 1 || !equality.Semantic.DeepEqual(object.Spec, o.newTask(g.object, node).Spec)
			tasks = append(tasks, &task{operation: o, object: object, status: *object.Status.DeepCopy(), node: node, edited: edited, joined: true})
		}
	}
	return tasks
}

func (g *group) nodes() []string { return slices.Concat(g.status.Nodes, g.status.JoinedNodes) }

// lacksTasks is true while a node that has joined has yet to get one. The Operation can then neither go on nor succeed.
func (o *operation) lacksTasks() bool {
	return slices.ContainsFunc(o.laid, func(g *group) bool {
		return len(g.status.JoinedNodes) > 0 && len(g.tasks) < len(g.nodes())
	})
}
