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

// taskName is unique, since neither an Operation's name nor a group's has a dot.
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

// layDown creates the groups and the tasks, over as many passes as that takes, and then seals them.
func (o *operation) layDown(ctx context.Context) error {
	var names []string
	workflow, err := o.workflow()
	if err != nil {
		o.faults = append(o.faults, err.Error())
		return nil
	}
	for _, item := range workflow {
		name := o.object.Name + "." + item.Name
		complete, err := o.layGroup(ctx, name, item.RuntimeTaskGroupSpec)
		if fault, invalid := errors.AsType[faultError](err); invalid {
			o.faults = append(o.faults, fmt.Sprintf("group %s: %v", item.Name, fault))
			o.status.Groups = names
			o.gather()
			return nil
		}
		if err != nil || !complete {
			return err
		}
		names = append(names, name)
	}
	o.status.Groups = names
	o.Moved = true
	o.status.Seal = o.gather()
	return nil
}

func (o *operation) layGroup(ctx context.Context, name string, spec v1alpha1.RuntimeTaskGroupSpec) (complete bool, err error) {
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
		if !o.mayDoChore() {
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
		ObjectMeta: o.childMeta(taskName(g.Name, node), groupKind, g), Spec: v1alpha1.RuntimeTaskSpec{NodeName: node, TaskTemplate: g.Spec.Template},
	}
}

// claim accepts a child from an earlier pass. One of an earlier Operation of this name is deleted, since the garbage
// collector may be away.
func (o *operation) claim(ctx context.Context, kind string, child, parent client.Object, asLaid bool) (ours bool, err error) {
	switch owner := metav1.GetControllerOf(child); {
	case owner != nil && owner.Name == parent.GetName() && owner.UID != parent.GetUID():
		o.Moved = true
		return false, o.removeChildren(ctx, o.object.Name)
	case owner == nil || !asLaid:
		return false, faultError{fmt.Errorf("%s %s was there before, or has been edited", kind, child.GetName())}
	}
	return true, nil
}

// gather finds the children that the statuses name, notes each that was edited, deleted or added, and returns their seal.
func (o *operation) gather() (seal string) {
	var uids []string
	o.laid = nil
	fault := func(count *int32, kind, name, what string) {
		*count++
		o.faults = append(o.faults, fmt.Sprintf("%s %s was %s", kind, name, what))
	}
	known := map[client.Object]bool{}
	for _, name := range o.status.Groups {
		object := o.groups[name]
		if object == nil || object.DeletionTimestamp != nil {
			fault(&o.faulty, groupKind, name, "deleted")
			continue
		}
		g := &group{object: object, status: *object.Status.DeepCopy(), edited: object.Generation != 1}
		if g.edited {
			fault(new(int32), groupKind, name, "edited")
		}
		o.laid = append(o.laid, g)
		uids = append(uids, string(object.UID))
		known[object] = true
		for _, node := range g.status.Nodes {
			object := o.tasks[taskName(name, node)]
			if object == nil || object.DeletionTimestamp != nil {
				fault(&g.faulty, taskKind, taskName(name, node), "deleted")
				continue
			}
			t := &task{operation: o, object: object, status: *object.Status.DeepCopy(), node: node, edited: object.Generation != 1}
			if t.edited {
				fault(&g.faulty, taskKind, object.Name, "edited")
			}
			g.tasks = append(g.tasks, t)
			uids = append(uids, string(object.UID))
			known[object] = true
		}
		for _, t := range o.joinedTasks(g) {
			if t.edited {
				fault(&g.faulty, taskKind, t.object.Name, "edited")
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
			if owner == nil || !slices.Contains(o.status.Groups, owner.Name) || known[o.groups[owner.Name]] { // else it is its group that is gone
				fault(&o.faulty, kindOf(child), child.GetName(), "added")
			}
		}
	}
	if len(o.faults) == 0 && seal != o.status.Seal {
		fault(&o.faulty, "a group or", "a task", "deleted and made again")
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
			return fmt.Errorf("delete the children of Operation %s: %w", operation, err)
		}
	}
	return nil
}
