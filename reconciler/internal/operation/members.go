package operation

import (
	"cmp"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// member returns the member that the Operation replaces or removes, or nil.
func (o *operation) member() *v1alpha1.EtcdMemberOf {
	return cmp.Or(o.object.Spec.ReplaceEtcdMember, o.object.Spec.RemoveEtcdMember)
}

func (o *operation) repairsMember() bool { return o.member() != nil }

func changesMembers(c v1alpha1.Command) bool {
	return c.ReplaceEtcdMember != nil || c.RemoveEtcdMember != nil
}

// memberWorkflow checks the change, takes a backup on a healthy node, and then makes the change.
func (o *operation) memberWorkflow() ([]v1alpha1.WorkflowGroup, error) {
	name, change := "remove", v1alpha1.Command{RemoveEtcdMember: &v1alpha1.NoOptions{}}
	node := o.member().Node
	if o.object.Spec.ReplaceEtcdMember != nil {
		name = "replace"
		change = v1alpha1.Command{ReplaceEtcdMember: &v1alpha1.NoOptions{}}
	}
	switch {
	case o.Node(node) == nil && change.ReplaceEtcdMember != nil:
		return nil, fmt.Errorf("there is no control-plane node named %s. `kubectl kubeadm etcd status` lists the members and their nodes", node)
	case o.Node(node) != nil && len(o.Nodes) == 1:
		return nil, fmt.Errorf("%s is the only control-plane node, so the cluster's data would be lost with its member. "+
			"To repair that member, restore a backup", node)
	}
	controlPlane := onControlPlane(v1alpha1.NodeSelector{})
	check := serial("check", controlPlane, v1alpha1.NodeFilterHead, change)
	check.Template.CheckOnly = true
	if o.dryRun() {
		return []v1alpha1.WorkflowGroup{check}, nil
	}
	return []v1alpha1.WorkflowGroup{
		check, serial(backupGroup, controlPlane, v1alpha1.NodeFilterHead, backupCommand), serial(name, controlPlane, v1alpha1.NodeFilterHead, change),
	}, nil
}

// nodesForMember returns the nodes on which a command may run, the best first. Only a replacement runs on the member's own node.
func (o *operation) nodesForMember(names []string, c v1alpha1.Command) []string {
	if c.ReplaceEtcdMember != nil {
		return []string{o.member().Node}
	}
	return o.preferring(slices.DeleteFunc(names, func(name string) bool { return name == o.member().Node }), o.canBackUp)
}

// memberWarning says what the change of a member will do.
func (o *operation) memberWarning() string {
	what := fmt.Sprintf("the removal of the etcd member %s is waiting for your approval. That member's data can never join the cluster again, "+
		"so its machine needs `kubeadm reset` and `kubeadm join` if it comes back", o.member().Node)
	if o.object.Spec.ReplaceEtcdMember != nil {
		what = fmt.Sprintf("the replacement of the etcd member on %s is waiting for your approval. That member's data will be set aside for good, "+
			"and the node's control plane and kubelet will be restarted. Until the member has joined again, etcd has one member less",
			o.member().Node)
	}
	return what + ". The other members keep all of the cluster's data"
}

// afterRemoval returns the sentence that ends the message of a removal whose Node still exists, or "".
func (o *operation) afterRemoval() string {
	if wanted := o.object.Spec.RemoveEtcdMember; wanted != nil && !o.dryRun() && o.Node(wanted.Node) != nil {
		return ". Now run `kubectl delete node " + wanted.Node + "`, because every rollout waits for that node"
	}
	return ""
}
