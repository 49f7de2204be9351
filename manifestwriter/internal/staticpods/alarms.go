package staticpods

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// alarmSubject is stored in the journal and compared after the change, possibly by a later release, so its text must not change.
func alarmSubject(alarm string) string { return "etcd has no alarm " + alarm }

func etcdMember(change check.Change) (*corev1.Container, error) {
	pod := change.Node.Pods[v1alpha1.ComponentEtcd]
	if pod == nil {
		return nil, errors.New("the node has no etcd manifest")
	}
	return staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
}

// recordAlarms adds etcd's alarms to a report, because no probe shows them. Call it after the other checks, because etcd raises
// NOSPACE only when it is asked to write.
func (r *replacement) recordAlarms(ctx context.Context, change check.Change, report *check.Report) {
	if !change.Needs(check.Alarms) {
		return
	}
	raised, err := r.alarms(ctx, change)
	for _, alarm := range []string{plan.AlarmNoSpace, plan.AlarmCorrupt} {
		f := check.Finding{Check: check.Alarms, Subject: alarmSubject(alarm), State: check.Passed}
		if err != nil {
			f.State = check.NotChecked
			f.Why = err.Error()
		} else if slices.Contains(raised, alarm) {
			f.State = check.Failed
			f.Why = "etcd has raised this alarm, which makes the cluster read-only"
		}
		report.Findings = append(report.Findings, f)
	}
}

func (r *replacement) alarms(ctx context.Context, change check.Change) ([]string, error) {
	member, err := etcdMember(change)
	if err != nil {
		return nil, err
	}
	health, err := r.node.Etcd.Health(ctx, member)
	if err != nil {
		return nil, err
	}
	return health.Alarms, nil
}

// disarmNewAlarms clears a NOSPACE alarm that the change caused, because the alarm stays raised after the quota has been rolled
// back. If the database really is full, etcd raises the alarm again. CORRUPT is never cleared, because that would let a damaged
// member serve clients.
func (r *replacement) disarmNewAlarms(ctx context.Context) {
	noAlarm := check.Finding{Check: check.Alarms, Subject: alarmSubject(plan.AlarmNoSpace), State: check.Passed}
	if !slices.Contains(r.Entry.Checks.Before.Findings, noAlarm) {
		return
	}
	change, _ := r.changeToCheck() // Only the manifests are needed here, and etcdMember reports a missing one.
	member, err := etcdMember(change)
	if err == nil {
		err = r.node.Etcd.Disarm(ctx, member, []string{plan.AlarmNoSpace})
	}
	if err != nil {
		r.node.Say("could not disarm etcd's %s alarm: %v", plan.AlarmNoSpace, err)
	}
}
