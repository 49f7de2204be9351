package sim

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// operationActions may follow the creation of an Operation.
var operationActions = []choice{
	{"Operation steered", 4, steerOperation},
	{"Operation deleted", 1, deleteOne[*v1alpha1.Operation]},
}

func createOperation(w *world) string {
	operation := &v1alpha1.Operation{}
	var kind string
	switch lot := w.random.IntN(20); {
	case lot < 6:
		kind = "restart"
		operation.Spec.Restart = &v1alpha1.RestartOperation{Components: []v1alpha1.Component{w.anyComponent()}}
	case lot < 11:
		kind = "renew"
		operation.Spec.RenewCertificates = &v1alpha1.RenewCertificatesOperation{}
	case lot < 13:
		kind = "rewrite"
		operation.Spec.RewriteSecrets = &v1alpha1.NoOptions{}
	case lot < 14:
		kind = "defragment"
		operation.Spec.DefragmentEtcd = &v1alpha1.NoOptions{}
	case lot < 17 || len(w.nodes) > 3:
		kind = "maintain"
		operation.Spec.Custom = maintenance()
	default:
		return createUpgrade(w)
	}
	return w.submit(kind, operation)
}

func createUpgrade(w *world) string {
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.Kubelet.AllowRestart = new(true)
		config.Spec.Kubelet.Upgrade = v1alpha1.KubeletUpgrade{Method: v1alpha1.KubeletUpgradeImage, Image: "localhost/kubelet"}
	})
	w.userAfter(w.between(5*time.Second, 4*time.Minute), w.joinDuringUpgrade)
	return w.submit("upgrade", &v1alpha1.Operation{Spec: v1alpha1.OperationSpec{Upgrade: &v1alpha1.UpgradeOperation{Version: nextVersion}}})
}

func (w *world) submit(kind string, operation *v1alpha1.Operation) string {
	operation.Name = kind + "-" + w.nextValue()
	operation.Spec.Mode = pick(w, v1alpha1.ModeAuto, v1alpha1.ModeAuto, v1alpha1.ModeAuto, v1alpha1.ModeAuto,
		v1alpha1.ModeControlled, v1alpha1.ModeDryRun)
	w.api.Put(operation)
	w.count("operation", kind)
	if operation.Spec.Mode == v1alpha1.ModeControlled || w.oneIn(2) {
		for range 2 {
			w.userAfter(w.between(5*time.Second, 2*time.Minute), func() { w.carryOut("user", w.choose(operationActions)) })
		}
	}
	return fmt.Sprintf("creates Operation %s in the mode %s", operation.Name, operation.Spec.Mode)
}

// maintenance returns a custom Operation with the commands that the built-in Operations do not use.
func maintenance() *v1alpha1.CustomOperation {
	group := func(name string, filter v1alpha1.NodeFilter, commands ...v1alpha1.Command) v1alpha1.WorkflowGroup {
		return v1alpha1.WorkflowGroup{Name: name, RuntimeTaskGroupSpec: v1alpha1.RuntimeTaskGroupSpec{
			NodeFilter: filter, Strategy: v1alpha1.StrategySerial, Template: v1alpha1.TaskTemplate{Commands: commands},
		}}
	}
	return &v1alpha1.CustomOperation{Workflow: []v1alpha1.WorkflowGroup{
		group("backup", v1alpha1.NodeFilterHead,
			v1alpha1.Command{Preflight: &v1alpha1.PreflightCommand{}},
			v1alpha1.Command{SnapshotEtcd: &v1alpha1.SnapshotEtcdCommand{Keep: 3}}),
		group("nodes", v1alpha1.NodeFilterAll,
			v1alpha1.Command{Drain: &v1alpha1.DrainCommand{Timeout: &metav1.Duration{Duration: time.Minute}}},
			v1alpha1.Command{Wait: &v1alpha1.WaitCommand{Duration: metav1.Duration{Duration: 5 * time.Second}}},
			v1alpha1.Command{Uncordon: &v1alpha1.NoOptions{}}),
	}}
}

func (w *world) openOperations() []*v1alpha1.Operation {
	return slices.DeleteFunc(slices.Collect(memapi.All[*v1alpha1.Operation](&w.api)), func(o *v1alpha1.Operation) bool {
		return o.Status.Phase.Finished()
	})
}

// steerOperation approves, retries or skips the tasks that an Operation is waiting for. If there are none, it may pause or abort
// the Operation.
func steerOperation(w *world) (done string) {
	if len(w.openOperations()) == 0 {
		return ""
	}
	memapi.Edit(&w.api, pick(w, w.openOperations()...), func(o *v1alpha1.Operation) {
		for task := range memapi.All[*v1alpha1.RuntimeTask](&w.api) {
			switch {
			case task.Labels[v1alpha1.OperationLabel] != o.Name:
			case task.Status.Phase == v1alpha1.PhaseAwaitingApproval:
				o.Spec.Approvals = append(o.Spec.Approvals, v1alpha1.TaskApproval{Task: task.Name})
				done = "approves " + task.Name
			case task.Status.Phase == v1alpha1.PhaseFailed:
				action := pick(w, v1alpha1.RecoveryRetry, v1alpha1.RecoverySkip)
				o.Spec.Recovery = append(o.Spec.Recovery, v1alpha1.Recovery{Task: task.Name, Attempt: task.Status.Attempt, Action: action})
				done = fmt.Sprintf("answers the failure of %s with %s", task.Name, action)
			}
		}
		if done == "" && w.oneIn(4) {
			o.Spec.Abort = true
			done = "aborts " + o.Name
		} else if done == "" && w.oneIn(2) {
			o.Spec.Paused = true
			done = "pauses " + o.Name
		}
	})
	return done
}

// unblock resumes an Operation, and approves and retries all its tasks, so that the Operation no longer waits for the user.
func (w *world) unblock(o *v1alpha1.Operation) {
	o.Spec.Paused = false
	for task := range memapi.All[*v1alpha1.RuntimeTask](&w.api) {
		if task.Labels[v1alpha1.OperationLabel] == o.Name {
			o.Spec.Approvals = append(o.Spec.Approvals, v1alpha1.TaskApproval{Task: task.Name})
			recovery := v1alpha1.Recovery{Task: task.Name, Attempt: task.Status.Attempt, Action: v1alpha1.RecoveryRetry}
			// A worker that the user excluded during a rotation may no longer be able to reach the API. Retrying cannot fix that, so
			// the user skips the task.
			if o.Spec.ChangesAuthority() && task.Status.Attempt > 2 && slices.Contains(w.trust.skipped, w.node(task.Spec.NodeName)) {
				recovery.Action = v1alpha1.RecoverySkip
			}
			o.Spec.Recovery = append(o.Spec.Recovery, recovery)
		}
	}
}

// checkTask counts the commands that succeed, and checks that a task begins only with its approval.
func (w *world) checkTask(before, after *v1alpha1.RuntimeTask) {
	operation := memapi.Get[*v1alpha1.Operation](&w.api, "", after.Labels[v1alpha1.OperationLabel])
	if operation == nil || after.Spec.CheckOnly || operation.Spec.Mode == v1alpha1.ModeDryRun {
		return
	}
	followsRewrite := operation.Spec.RewriteSecrets != nil && after.Spec.Commands[0].DefragmentEtcd != nil
	if len(after.Status.Commands) > 0 && operation.Spec.Mode == v1alpha1.ModeControlled && !followsRewrite &&
		!slices.Contains(operation.Spec.Approvals, v1alpha1.TaskApproval{Task: after.Name}) {
		w.violate(noChangeUnasked, "task %s has begun with no approval", after.Name)
	}
	if len(before.Status.Commands) == 0 && len(after.Status.Commands) > 0 && operation.Spec.Upgrade != nil {
		w.checkUpgradeLimit(after)
	}
	for i, command := range after.Status.Commands {
		if command.Job != "" && (i >= len(before.Status.Commands) || before.Status.Commands[i].Job != command.Job) {
			w.checkMayRun(operation, command.Job)
		}
		if command.Phase == v1alpha1.PhaseSkipped && operation.Spec.ChangesAuthority() {
			w.noteSkipped(after.Spec.NodeName)
		}
		if command.Phase == v1alpha1.PhaseSucceeded &&
			(i >= len(before.Status.Commands) || before.Status.Commands[i].Phase != command.Phase) {
			w.count("command", after.Spec.Commands[i].Name())
		}
	}
}
