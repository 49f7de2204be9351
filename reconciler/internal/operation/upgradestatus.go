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

// inProgress reports whether an Operation is running, has failed, or has stopped halfway. It is false for a dry run.
func (o *operation) inProgress() bool {
	phase := o.object.Status.Phase
	return !o.dryRun() && (phase == v1alpha1.PhaseRunning || phase == v1alpha1.PhaseFailed || o.hasChanged())
}

// upgradeFinding describes an upgrade that has not finished, for the ClusterConfiguration.
func (o *operation) upgradeFinding(ctx context.Context, versions upgrade.Versions) (found condition.Finding, err error) {
	phase := cmp.Or(o.object.Status.Phase, v1alpha1.PhasePending)
	found.Reason = v1alpha1.ReasonUpgrading
	detail := "run `kubectl kubeadm operation status " + o.object.Name + "` to see its progress"
	switch {
	case phase == v1alpha1.PhaseFailed:
		found.Reason = v1alpha1.ReasonUpgradeStopped
		detail = readyMessage(o.object)
	case phase == v1alpha1.PhaseAwaitingApproval:
		detail = readyMessage(o.object)
	case o.waveBlocked() != "":
		detail = o.waveBlocked()
	case o.awaitsWindow():
		found.Reason = v1alpha1.ReasonOutsideWindow
		detail = o.Window.Closed
	}
	found.Message = fmt.Sprintf("the upgrade to %s (Operation %s) is in the phase %s: %s",
		o.object.Spec.Upgrade.Version, o.object.Name, phase, detail)
	switch {
	case !o.hasChanged():
	// Give no details, to avoid listing all Nodes in each of the many passes of a running upgrade.
	case phase == v1alpha1.PhaseRunning:
		found.Message += ". The cluster runs mixed versions until the upgrade has finished"
	default:
		var mixed string
		mixed, err = o.mixed(ctx, versions)
		if mixed != "" {
			found.Message += ". The cluster runs mixed versions: " + mixed
		}
	}
	return found, err
}

// abandonedUpgrade returns a finding if the last upgrade that changed something ended without success, and the cluster still runs
// mixed versions.
func (all *Operations) abandonedUpgrade(ctx context.Context, versions upgrade.Versions) ([]condition.Finding, error) {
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
			"an upgrade (Operation %s) has ended in the phase %s, and the cluster runs mixed versions: %s. "+
				"To finish the upgrade, run `kubectl kubeadm upgrade apply %s`. To keep the mixed versions, delete the Operation",
			object.Name, object.Status.Phase, mixed, object.Spec.Upgrade.Version)}}, nil
	}
	return nil, nil
}

func (all *Operations) mixed(ctx context.Context, versions upgrade.Versions) (string, error) {
	nodes, err := all.AllNodes(ctx)
	return versions.Mixed(slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool { return all.Excludes(node.Name) })), err
}
