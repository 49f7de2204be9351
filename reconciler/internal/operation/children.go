package operation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

const (
	groupKind = "RuntimeTaskGroup"
	taskKind  = "RuntimeTask"
)

// taskName returns the name of a group's task on a node. The name is unique, because neither an Operation's name nor the name of
// a workflow group may contain a dot.
func taskName(group, node string) string {
	const longest = 253
	name := group + "." + node
	if len(name) > longest {
		return strings.TrimRight(name[:longest-17], ".-") + "-" + digest.Of(node)
	}
	return name
}

func (o *operation) childMeta(name, ownerKind string, owner client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: map[string]string{v1alpha1.OperationLabel: o.object.Name},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: ownerKind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
		}},
	}
}

// createChildren creates the groups and the tasks, which may take several passes. Then it stores their seal: a digest of their
// UIDs, which shows later whether one of them has been replaced.
func (o *operation) createChildren(ctx context.Context) error {
	var names []string
	workflow, err := o.workflow()
	if err != nil {
		o.problems = append(o.problems, err.Error())
		return nil
	}
	for _, item := range workflow {
		name := o.object.Name + "." + item.Name
		complete, err := o.createGroup(ctx, name, item.RuntimeTaskGroupSpec)
		if problem, invalid := errors.AsType[invalidError](err); invalid {
			o.problems = append(o.problems, fmt.Sprintf("group %s: %v", item.Name, problem))
			o.status.Groups = names
			o.loadChildren()
			return nil
		}
		if err != nil || !complete {
			return err
		}
		names = append(names, name)
	}
	o.status.Groups = names
	o.Moved = true
	o.status.Seal = o.loadChildren()
	return nil
}

func (o *operation) createGroup(ctx context.Context, name string, spec v1alpha1.RuntimeTaskGroupSpec) (complete bool, err error) {
	g := o.groups[name]
	if g == nil || g.Status.Phase == "" && metav1.IsControlledBy(g, o.object) {
		nodes, err := o.selectNodes(ctx, spec)
		if err != nil {
			return false, err
		}
		if g == nil {
			g = &v1alpha1.RuntimeTaskGroup{ObjectMeta: o.childMeta(name, "Operation", o.object), Spec: spec}
			if err := o.Client.Create(ctx, g); err != nil {
				return false, fmt.Errorf("create %s %s: %w", groupKind, name, err)
			}
			o.groups[name] = g
		}
		g.Status.Nodes = nodes
		g.Status.Phase = v1alpha1.PhasePending
		if err := o.Client.Status().Update(ctx, g); err != nil {
			return false, fmt.Errorf("store the nodes of %s %s: %w", groupKind, name, err)
		}
	}
	if ours, err := o.claim(ctx, groupKind, g, o.object, equality.Semantic.DeepEqual(g.Spec, spec)); !ours {
		return false, err
	}
	for _, node := range g.Status.Nodes {
		wanted := o.newTask(g, node)
		if t := o.tasks[wanted.Name]; t != nil {
			if ours, err := o.claim(ctx, taskKind, t, g, equality.Semantic.DeepEqual(t.Spec, wanted.Spec)); !ours {
				return false, err
			}
			continue
		}
		if !o.mayWriteInThisPass() {
			return false, nil
		}
		if err := o.Client.Create(ctx, wanted); err != nil {
			return false, fmt.Errorf("create %s %s: %w", taskKind, wanted.Name, err)
		}
		o.tasks[wanted.Name] = wanted
	}
	return true, nil
}

func (o *operation) newTask(g *v1alpha1.RuntimeTaskGroup, node string) *v1alpha1.RuntimeTask {
	return &v1alpha1.RuntimeTask{
		ObjectMeta: o.childMeta(taskName(g.Name, node), groupKind, g),
		Spec:       v1alpha1.RuntimeTaskSpec{NodeName: node, TaskTemplate: g.Spec.Template},
	}
}

// claim reports whether an existing group or task is the one that an earlier pass created for this Operation. If it belongs to an
// earlier Operation with the same name, claim deletes it, because the garbage collector may be unavailable.
func (o *operation) claim(ctx context.Context, kind string, child, parent client.Object, unedited bool) (ours bool, err error) {
	switch owner := metav1.GetControllerOf(child); {
	case owner != nil && owner.Name == parent.GetName() && owner.UID != parent.GetUID():
		o.Moved = true
		return false, o.removeChildren(ctx, o.object.Name)
	case owner == nil || !unedited:
		return false, invalidError{fmt.Errorf("%s %s was not created by this Operation, or has been edited", kind, child.GetName())}
	}
	return true, nil
}

// loadChildren finds the groups and tasks that the statuses name, and returns their seal. It records a problem for each one that
// somebody has edited, deleted or added.
func (o *operation) loadChildren() (seal string) {
	var uids []string
	o.childGroups = nil
	problem := func(count *int32, kind, name, what string) {
		*count++
		o.problems = append(o.problems, fmt.Sprintf("%s %s was %s", kind, name, what))
	}
	known := map[client.Object]bool{}
	for _, name := range o.status.Groups {
		object := o.groups[name]
		if object == nil || object.DeletionTimestamp != nil {
			problem(&o.invalidChildren, groupKind, name, "deleted")
			continue
		}
		g := &group{object: object, status: *object.Status.DeepCopy(), edited: object.Generation != 1}
		if g.edited {
			problem(new(int32), groupKind, name, "edited")
		}
		o.childGroups = append(o.childGroups, g)
		uids = append(uids, string(object.UID))
		known[object] = true
		for _, node := range g.status.Nodes {
			object := o.tasks[taskName(name, node)]
			if object == nil || object.DeletionTimestamp != nil {
				problem(&g.invalidChildren, taskKind, taskName(name, node), "deleted")
				continue
			}
			t := &task{operation: o, object: object, status: *object.Status.DeepCopy(), node: node, edited: object.Generation != 1}
			if t.edited {
				problem(&g.invalidChildren, taskKind, object.Name, "edited")
			}
			g.tasks = append(g.tasks, t)
			uids = append(uids, string(object.UID))
			known[object] = true
		}
		for _, t := range o.joinedTasks(g) {
			if t.edited {
				problem(&g.invalidChildren, taskKind, t.object.Name, "edited")
			}
			g.tasks = append(g.tasks, t)
			known[t.object] = true
		}
	}
	seal = digest.Of(uids...)
	if o.status.Seal == "" {
		return seal
	}
	for _, child := range o.children() {
		owner := metav1.GetControllerOf(child)
		if !known[child] && child.GetDeletionTimestamp() == nil && (child.GetLabels()[v1alpha1.OperationLabel] == o.object.Name ||
			owner != nil && (owner.UID == o.object.UID || slices.Contains(uids, string(owner.UID)))) {
			// Do not report a task as added if the real problem is that its group was deleted.
			if owner == nil || !slices.Contains(o.status.Groups, owner.Name) || known[o.groups[owner.Name]] {
				problem(&o.invalidChildren, kindOf(child), child.GetName(), "added by someone other than the operator")
			}
		}
	}
	if len(o.problems) == 0 && seal != o.status.Seal {
		problem(&o.invalidChildren, "a group or", "a task", "deleted and created again")
	}
	return seal
}

// children returns every group and every task that was read.
func (all *Operations) children() (children []client.Object) {
	for _, name := range slices.Sorted(maps.Keys(all.groups)) {
		children = append(children, all.groups[name])
	}
	for _, name := range slices.Sorted(maps.Keys(all.tasks)) {
		children = append(children, all.tasks[name])
	}
	return children
}

func kindOf(child client.Object) string {
	if _, isTask := child.(*v1alpha1.RuntimeTask); isTask {
		return taskKind
	}
	return groupKind
}

func (all *Operations) removeChildren(ctx context.Context, operation string) error {
	for _, kind := range []client.Object{&v1alpha1.RuntimeTask{}, &v1alpha1.RuntimeTaskGroup{}} {
		if err := all.Client.DeleteAllOf(ctx, kind, client.MatchingLabels{v1alpha1.OperationLabel: operation}); err != nil {
			return fmt.Errorf("delete the groups and tasks of Operation %s: %w", operation, err)
		}
	}
	return nil
}
