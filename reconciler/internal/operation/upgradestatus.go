package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// underWay is true for an Operation that is no dry run, and that is running, has failed, or has stopped halfway.
func (o *operation) underWay() bool {
	phase := o.object.Status.Phase
	return !o.dryRun() && (phase == v1alpha1.PhaseRunning || phase == v1alpha1.PhaseFailed || o.hasChanged())
}

// upgradeFinding describes an upgrade that has not finished, for the ClusterConfiguration.
func (o *operation) upgradeFinding(ctx context.Context, versions upgrade.Versions) (found condition.Finding, err error) {
	phase := cmp.Or(o.object.Status.Phase, v1alpha1.PhasePending)
	found.Reason = v1alpha1.ReasonUpgrading
	detail := "`kubectl kubeadm operation status " + o.object.Name + "` shows how far it has got"
	switch {
	case phase == v1alpha1.PhaseFailed:
		found.Reason = v1alpha1.ReasonUpgradeStopped
		detail = readyMessage(o.object)
	case phase == v1alpha1.PhaseAwaitingApproval:
		detail = readyMessage(o.object)
	case o.awaitsWindow():
		found.Reason = v1alpha1.ReasonOutsideWindow
		detail = o.Window.Closed
	}
	found.Message = fmt.Sprintf("Operation %s, to %s, is %s: %s", o.object.Name, o.object.Spec.Upgrade.Version, phase, detail)
	switch {
	case !o.hasChanged():
	case phase == v1alpha1.PhaseRunning: // The Nodes are not listed in each of its many passes.
		found.Message += ". Versions are mixed until it has ended"
	default:
		var mixed string
		mixed, err = o.mixed(ctx, versions)
		if mixed != "" {
			found.Message += ". Versions are mixed: " + mixed
		}
	}
	return found, err
}

// leftUnfinished has a finding if the last upgrade that changed something was given up, for as long as versions are mixed.
func (all *Operations) leftUnfinished(ctx context.Context, versions upgrade.Versions) ([]condition.Finding, error) {
	for _, object := range slices.Backward(all.finished) {
		if object.Spec.Upgrade == nil || !object.Status.ChangesBegun {
			continue
		}
		if object.Status.Phase == v1alpha1.PhaseSucceeded {
			break
		}
		mixed, err := all.mixed(ctx, versions)
		if mixed == "" {
			return nil, err
		}
		return []condition.Finding{{Reason: v1alpha1.ReasonUpgradeStopped, Message: fmt.Sprintf(
			"Operation %s has ended as %s, and versions are mixed: %s. Run `kubectl kubeadm upgrade apply %s` to go on, or delete the Operation to keep the mixed versions",
			object.Name, object.Status.Phase, mixed, object.Spec.Upgrade.Version)}}, nil
	}
	return nil, nil
}

func (all *Operations) mixed(ctx context.Context, versions upgrade.Versions) (string, error) {
	nodes, err := all.AllNodes(ctx)
	return versions.Mixed(slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return all.Excludes(node.Name) })), err
}
