package operation

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// The seal does not cover the task of a node that has joined since the Operation began. Instead, the group's status names the node
// before the task is created, and a task that is missing is created again.

// addJoinedNodes creates the missing tasks of the nodes that have joined.
//
// A control-plane node that joins during an upgrade gets the version in kubeadm-config, which may still be the old version. The
// version skew rules would then stop the upgrade. So each group that has work for the new node gives it a task, even a group that
// has already ended.
func (o *operation) addJoinedNodes(ctx context.Context) error {
	if o.status.Seal == "" || len(o.problems) > 0 || o.object.Spec.Abort && !o.goesBack() {
		return nil
	}
	if o.object.Spec.Upgrade != nil {
		versions := upgrade.VersionsOf(o.Cluster)
		for _, g := range o.childGroups {
			for _, n := range o.Nodes {
				if o.hasWorkFor(g, n, versions) {
					g.addNode(n)
				}
			}
		}
	}
	for _, g := range o.childGroups {
		if err := o.createJoinedTasks(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// addJoinedWorkers looks for new workers just before a change of an authority turns to the workers' kubelets. A worker that joins
// later than that gets the files of that phase from the cluster. The last look comes after the approval, because a worker whose Node
// was deleted may have registered again with its old certificate.
func (o *operation) addJoinedWorkers(ctx context.Context) error {
	g := o.nextGroupOfKubelets()
	if g == nil {
		return nil
	}
	names, err := o.selectNodes(ctx, g.object.Spec)
	if err != nil {
		return err
	}
	known := sets.New(g.nodes()...)
	for _, name := range names {
		if !known.Has(name) && o.Node(name) == nil {
			g.status.JoinedNodes = append(g.status.JoinedNodes, name)
			g.status.CompletionTime = nil
		}
	}
	return o.createJoinedTasks(ctx, g)
}

// nextGroupOfKubelets returns the group that is about to begin, if that group changes the workers' kubelets or checks them
// after the approval. Such a group can be empty, because the cluster may have had no worker when the Operation began.
func (o *operation) nextGroupOfKubelets() (next *group) {
	if !o.object.Spec.ChangesAuthority() {
		return nil
	}
	for _, g := range o.activeGroups() {
		first := g.object.Spec.Template.Commands[0].ChangeAuthority
		switch {
		case slices.ContainsFunc(g.tasks, (*task).begun):
			next = nil
		case first != nil && (first.Step == v1alpha1.AuthorityKubelet || first.Step == v1alpha1.AuthorityRecheck):
			next = g
		}
		if slices.ContainsFunc(g.tasks, func(t *task) bool { return !t.done() }) {
			break
		}
	}
	return next
}

func (o *operation) hasWorkFor(g *group, n *nodeconfiguration.Node, versions upgrade.Versions) bool {
	template := g.object.Spec.Template
	if release := o.kubeletRelease(template); release != "" {
		return n.Object.Status.NodeInfo.KubeletVersion != "" && upgrade.Lags(n.Object, release)
	}
	first := template.Commands[0].UpgradeComponent
	return g.object.Spec.NodeFilter == v1alpha1.NodeFilterAll && first != nil && versions.Behind(n.Object.Name, first.Version)
}

// addNode adds a new node to the group's status. If the node has replaced one with the same name, the existing task starts again.
func (g *group) addNode(n *nodeconfiguration.Node) {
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

func (o *operation) createJoinedTasks(ctx context.Context, g *group) error {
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

// joinedTasks returns the existing tasks of the nodes that have joined. A task counts as edited if it differs from its group's
// template.
func (o *operation) joinedTasks(g *group) (tasks []*task) {
	for _, node := range g.status.JoinedNodes {
		if object := o.tasks[taskName(g.object.Name, node)]; object != nil {
			edited := object.Generation != 1 || !equality.Semantic.DeepEqual(object.Spec, o.newTask(g.object, node).Spec)
			tasks = append(tasks, &task{
				operation: o, object: object, status: *object.Status.DeepCopy(), node: node, edited: edited, joined: true,
			})
		}
	}
	return tasks
}

func (g *group) nodes() []string { return slices.Concat(g.status.Nodes, g.status.JoinedNodes) }

// lacksTasks reports whether a node that has joined still lacks a task. Until it has one, the Operation can neither continue nor
// succeed.
func (o *operation) lacksTasks() bool {
	return slices.ContainsFunc(o.childGroups, func(g *group) bool {
		return len(g.status.JoinedNodes) > 0 && len(g.tasks) < len(g.nodes())
	})
}
