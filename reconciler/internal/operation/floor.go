package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// floorOperation returns the Operation that spec.kubernetesVersion stands for, or nil. Its name follows from the
// spec, so one that has ended is not made again.
func (all *Operations) floorOperation() *v1alpha1.Operation {
	if all.Config == nil || all.Config.Spec.KubernetesVersion == "" {
		return nil
	}
	spec := all.Config.Spec
	name, mode := "upgrade-"+strings.ReplaceAll(string(spec.KubernetesVersion), ".", "-"), cmp.Or(spec.Upgrade.Mode, v1alpha1.ModeControlled)
	if len(spec.Upgrade.Via) > 0 {
		name += "-via-" + digest.JSON(spec.Upgrade.Via)[:6]
	}
	if mode == v1alpha1.ModeDryRun || spec.Rollout.Mode == v1alpha1.ModeDryRun {
		name = name + "-dry-run"
		mode = v1alpha1.ModeDryRun
	}
	return &v1alpha1.Operation{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.OperationSpec{Mode: mode, Upgrade: &v1alpha1.UpgradeOperation{Version: spec.KubernetesVersion, Via: spec.Upgrade.Via}},
	}
}

// EnsureUpgrade creates the Operation for a spec.kubernetesVersion that is above what runs. It says what stands between
// the cluster and that version, and how any other upgrade is doing.
func (all *Operations) EnsureUpgrade(ctx context.Context) (condition.Report, error) {
	report := condition.Report{Sync: condition.InSync}
	say := func(reason, format string, args ...any) condition.Report {
		report.Findings = []condition.Finding{{Reason: reason, Message: fmt.Sprintf(format, args...)}}
		return report
	}
	if all.Idle() != nil {
		return report, nil
	}
	wanted := cmp.Or(all.floorOperation(), &v1alpha1.Operation{})
	versions, floor := upgrade.VersionsOf(all.Cluster), all.Config.Spec.KubernetesVersion
	reached := kubeadm.Reached(versions.Lowest(), floor)
	for _, o := range all.open {
		forFloor := o.object.Name == wanted.Name || !reached && !o.dryRun()
		if o.object.Spec.Upgrade != nil && (forFloor || o.underWay()) && (o.object.Status.Phase != v1alpha1.PhaseSucceeded || !reached) {
			found, err := o.upgradeFinding(ctx, versions)
			report.Findings = []condition.Finding{found}
			return report, err
		}
	}
	if reached {
		var err error
		report.Findings, err = all.leftUnfinished(ctx, versions)
		return report, err
	}
	behind := fmt.Sprintf("the cluster runs %s, below spec.kubernetesVersion", versions.Lowest())
	if at := slices.IndexFunc(all.finished, func(o *v1alpha1.Operation) bool { return o.Name == wanted.Name }); at >= 0 {
		if ended := all.finished[at]; ended.Spec.Mode != v1alpha1.ModeDryRun || ended.Status.Phase != v1alpha1.PhaseSucceeded {
			return say(v1alpha1.ReasonUpgradeStopped, "%s, and Operation %s has ended as %s (%s): delete it to have another made", behind, ended.Name, ended.Status.Phase, readyMessage(ended)), nil
		}
		return say(v1alpha1.ReasonDryRun, "%s. The checks for %s have passed, and the mode is DryRun", behind, floor), nil
	}
	if _, err := versions.Route(*wanted.Spec.Upgrade); err != nil {
		return say(v1alpha1.ReasonInvalidSpec, "spec.kubernetesVersion cannot be reached, and nothing was written: %v", err), nil
	}
	if why := schedule.Forbids(all.Config.Spec.Rollout, work.NewOperation); why != nil {
		return say(why.Reason, "%s, but %s", behind, why.Message), nil
	}
	all.Moved = true
	return say(v1alpha1.ReasonUpgrading, "%s: Operation %s is created", behind, wanted.Name), client.IgnoreAlreadyExists(all.Client.Create(ctx, wanted))
}

func readyMessage(object *v1alpha1.Operation) string {
	return cmp.Or(meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{}).Message
}
