package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

func onControlPlane(selector v1alpha1.NodeSelector) v1alpha1.NodeSelector {
	selector = *selector.DeepCopy()
	selector.MatchExpressions = append(selector.MatchExpressions,
		v1alpha1.LabelRequirement{Key: observe.RoleLabel, Operator: metav1.LabelSelectorOpExists})
	return selector
}

func workers() v1alpha1.NodeSelector {
	return v1alpha1.NodeSelector{MatchExpressions: []v1alpha1.LabelRequirement{
		{Key: observe.RoleLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
}

func serial(name string, nodes v1alpha1.NodeSelector, filter v1alpha1.NodeFilter, commands ...v1alpha1.Command) v1alpha1.WorkflowGroup {
	return v1alpha1.WorkflowGroup{Name: name, RuntimeTaskGroupSpec: v1alpha1.RuntimeTaskGroupSpec{
		NodeSelector: nodes, NodeFilter: filter, Strategy: v1alpha1.StrategySerial, Template: v1alpha1.TaskTemplate{Commands: commands},
	}}
}

// workflow returns the groups that an Operation's spec asks for, or an error that says why the Operation is invalid.
func (o *operation) workflow() ([]v1alpha1.WorkflowGroup, error) {
	var only v1alpha1.WorkflowGroup
	switch spec := o.object.Spec; {
	case spec.Upgrade != nil:
		return o.upgradeWorkflow(spec.Upgrade)
	case spec.ExtendCA != nil:
		return o.extensionWorkflow()
	case spec.Rotates() != "":
		return o.rotationWorkflow()
	case spec.Custom != nil:
		return spec.Custom.Workflow, nil
	case (spec.BackupEtcd != nil || spec.RestoreEtcd != nil || spec.DefragmentEtcd != nil || o.repairsMember()) && o.HasExternalEtcd():
		return nil, clusterconfiguration.ErrExternalEtcd
	case spec.BackupEtcd != nil:
		return o.backupWorkflow(), nil
	case spec.RestoreEtcd != nil:
		return o.restoreWorkflow(), nil
	case o.repairsMember():
		return o.memberWorkflow()
	case spec.DefragmentEtcd != nil:
		only = defragmentGroup(false)
	case spec.Restart != nil:
		components := spec.Restart.Components
		if len(components) == 0 {
			components = slices.DeleteFunc(v1alpha1.Components(), o.Kubeadm.Facts.External)
		}
		only = serial("restart", onControlPlane(spec.Restart.NodeSelector), v1alpha1.NodeFilterAll, restarts(components)...)
	case spec.RenewCertificates != nil:
		only = serial("renew", onControlPlane(spec.RenewCertificates.NodeSelector), v1alpha1.NodeFilterAll,
			v1alpha1.Command{RenewCertificates: &v1alpha1.NoOptions{}})
	case spec.RewriteSecrets != nil:
		only = serial("rewrite", onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterHead,
			v1alpha1.Command{RewriteSecrets: &v1alpha1.NoOptions{}})
		if !o.HasExternalEtcd() {
			// etcd keeps the earlier copies in its history, and then in the unused pages of its database.
			return []v1alpha1.WorkflowGroup{only, defragmentGroup(true)}, nil
		}
	default:
		return nil, errors.New("this release of the operator does not know the kind of Operation that the spec asks for")
	}
	return []v1alpha1.WorkflowGroup{only}, nil
}

// invalidError is an error that makes an Operation invalid. Any other error, such as an API server that is not responding, is
// retried.
type invalidError struct{ error }

// selectNodes returns a group's nodes, sorted. The built-in workflows leave out excluded nodes, except that an upgrade keeps
// every control-plane node.
func (o *operation) selectNodes(ctx context.Context, spec v1alpha1.RuntimeTaskGroupSpec) (names []string, err error) {
	selector, err := metav1.LabelSelectorAsSelector(spec.NodeSelector.LabelSelector())
	if err != nil {
		return nil, invalidError{fmt.Errorf("its nodeSelector is not valid: %w", err)}
	}
	names, err = o.NodeNames(ctx, client.MatchingLabelsSelector{Selector: selector})
	if err != nil {
		return nil, err
	}
	if o.object.Spec.Custom == nil {
		for _, n := range o.Nodes { // A control-plane node may have lost its role label.
			if selector.Matches(labels.Merge(labels.Set{observe.RoleLabel: ""}, n.Object.Labels)) {
				names = append(names, n.Object.Name)
			}
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		names = slices.DeleteFunc(names, func(name string) bool {
			return o.Excludes(name) && (o.object.Spec.Upgrade == nil || o.Node(name) == nil)
		})
	}
	switch {
	case o.object.Spec.ChangesAuthority() && equality.Semantic.DeepEqual(spec.NodeSelector, workers()):
		// A cluster need not have a worker, and a control-plane node may have lost its role label.
		return slices.DeleteFunc(names, func(name string) bool { return o.Node(name) != nil }), nil
	case o.rotates() && spec.NodeFilter != v1alpha1.NodeFilterAll:
		names = o.creatorFirst(names)
	case o.object.Spec.BackupEtcd != nil:
		names = o.preferring(o.afterFailedBackup(names), o.canBackUp)
	case o.object.Spec.RestoreEtcd != nil:
		names = o.coordinatorFirst(names)
	case o.repairsMember():
		names = o.nodesForMember(names, spec.Template.Commands[0])
	case o.object.Spec.Custom == nil && spec.Template.Commands[0].DefragmentEtcd != nil:
		names = o.leaderLast(names)
	}
	switch {
	case len(names) == 0:
		return nil, invalidError{fmt.Errorf("the selector %q matches no node, or only nodes in spec.rollout.excludeNodes", selector)}
	case spec.NodeFilter == v1alpha1.NodeFilterHead:
		names = names[:1]
	case spec.NodeFilter == v1alpha1.NodeFilterTail:
		names = names[1:]
	}
	if len(names) > v1alpha1.MaxGroupNodes {
		return nil, invalidError{fmt.Errorf("its nodeSelector matches more than %d nodes, which is the limit for one group",
			v1alpha1.MaxGroupNodes)}
	}
	for _, c := range spec.Template.Commands {
		at := slices.IndexFunc(names, func(name string) bool { return o.Node(name) == nil })
		if at >= 0 && command.For(c).ControlPlaneOnly {
			return nil, invalidError{errors.New(c.String() + " runs only on control-plane nodes, and " + names[at] + " is not one")}
		}
	}
	return o.lagging(ctx, names, spec.Template)
}
