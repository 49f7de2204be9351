package staticpods

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// An alarm on one member makes all of etcd read-only, and no probe shows it.
const (
	noSpace = "NOSPACE"
	corrupt = "CORRUPT"
)

func alarmSubject(alarm string) string { return "etcd has no alarm " + alarm }

func etcdMember(change check.Change) (*corev1.Container, error) {
	pod := change.Node.Pods[v1alpha1.ComponentEtcd]
	if pod == nil {
		return nil, errors.New("the node has no manifest of etcd")
	}
	return staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
}

// noteAlarms has to follow the other checks, because etcd raises NOSPACE only when it is asked to write.
func (r *replacement) noteAlarms(ctx context.Context, change check.Change, report *check.Report) {
	if !change.Needs(check.Alarms) {
		return
	}
	raised, err := r.alarms(ctx, change)
	for _, alarm := range []string{noSpace, corrupt} {
		f := check.Finding{Check: check.Alarms, Subject: alarmSubject(alarm), State: check.Passed}
		if err != nil {
			f.State = check.NotChecked
			f.Why = err.Error()
		} else if slices.Contains(raised, alarm) {
			f.State = check.Failed
			f.Why = "etcd has raised it, which makes the cluster read-only"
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

// disarmNewAlarms ends a NOSPACE that came with the change, because the alarm outlasts the quota that caused it. If the
// database really is full, etcd raises it again. CORRUPT stays, since ending it would let a damaged member serve.
func (r *replacement) disarmNewAlarms(ctx context.Context) {
	absentBefore := slices.Contains(r.Entry.Checks.Before.Findings, check.Finding{Check: check.Alarms, Subject: alarmSubject(noSpace), State: check.Passed})
	if !absentBefore {
		return
	}
	change, _ := r.forChecks() // The manifests are all that is needed, and etcdMember says if they are missing.
	member, err := etcdMember(change)
	if err == nil {
		err = r.node.Etcd.Disarm(ctx, member, []string{noSpace})
	}
	if err != nil {
		r.node.Say("end etcd's alarm %s: %v", noSpace, err)
	}
}
