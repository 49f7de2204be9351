package command

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Step is the current command of one task, during one pass.
type Step struct {
	*clusterconfiguration.Cluster
	Row     Row
	Command v1alpha1.Command
	// Next is the task's following command, or empty.
	Next v1alpha1.Command
	// Status is stored at the end of the pass.
	Status    *v1alpha1.CommandStatus
	NodeName  string
	Operation *v1alpha1.Operation
	Task      *v1alpha1.RuntimeTask
	// TaskStatus is the status of the whole task. It contains Status, and the values that must survive a restart of the command.
	TaskStatus *v1alpha1.RuntimeTaskStatus
	// DryRun is true if the step only makes checks.
	DryRun   bool
	API      kubernetes.Interface
	Schedule *schedule.State
	// ProposeJob asks the scheduler to start the step's Job. The Job's request is built only once the Job may start.
	ProposeJob func(*corev1.Node, MakeRequest)
	// Automatic is true if the manager has created the Operation in order to take or to upload a backup.
	Automatic bool
	// NeededBackups are the backups that must not be deleted, because a restore is waiting to use them.
	NeededBackups []string
	// Restore may be called only in a restoreEtcd Operation.
	Restore func() Restore
	// Authority may be called only for the command changeAuthority.
	Authority func() Authority
	// ApprovalValue returns the value that the approval of a step that cannot be undone has to quote.
	ApprovalValue func() string
	// WayBack describes the last backup of etcd that the Operation has saved.
	WayBack func() string
	// KubeletPath returns where a Job has found the node's kubelet, or "".
	KubeletPath func() string
	CheckNode   CheckNode
}

// MakeRequest returns the request for a step's Job.
type MakeRequest func(context.Context) (plan.Request, error)

// Say puts a message into the step's status.
func (s *Step) Say(format string, args ...any) {
	s.Status.Message = plan.Shorten(fmt.Sprintf(format, args...), 4096)
}

// End ends the step in that phase.
func (s *Step) End(phase v1alpha1.Phase, format string, args ...any) {
	s.Say(format, args...)
	s.Status.CompletionTime = s.Timestamp()
	s.Status.Phase = phase
	s.Moved = true
}

// Succeed ends the step, so that the task continues.
func (s *Step) Succeed(format string, args ...any) { s.End(v1alpha1.PhaseSucceeded, format, args...) }

// Fail ends the step, so that the Operation waits for the user.
func (s *Step) Fail(format string, args ...any) { s.End(v1alpha1.PhaseFailed, format, args...) }

// Work describes the step for the scheduler.
func (s *Step) Work(node *corev1.Node) work.Work {
	return work.Work{
		Step: work.Step{Node: s.NodeName, Command: s.Command.String()}, Purpose: s.Row.Purpose(*s.Status, s.DryRun),
		Disrupts: s.Row.MayRestart, NeedsAllInspected: s.Row.NeedsAllInspected,
		RepairsMember: s.Operation.Spec.ReplaceEtcdMember != nil || s.Operation.Spec.RemoveEtcdMember != nil,
		On:            work.Node{Worker: s.Node(s.NodeName) == nil, Down: !nodeconfiguration.Ready(node), Paused: s.SpecOf(s.NodeName).Paused},
	}
}

// afterJob reports whether the step's Job has already succeeded. It is for commands whose Row has FollowsUp set.
func (s *Step) afterJob() bool { return s.Status.NodeUID != "" }

// Overdue reports whether the current command has been running for spec.rollout.timeout or longer.
func (s *Step) Overdue() bool {
	return s.Now.Sub(s.Status.StartTime.Time) >= s.Schedule.Rollout.Timeout.Duration
}

// Passes returns true if why, the problem that a check has found, is empty. Otherwise the step waits if the cluster is still
// starting up and spec.rollout.timeout has not passed. In any other case the step fails, with prefix before why.
func (s *Step) Passes(why string, prefix string) bool {
	switch {
	case why == "":
		return true
	case s.Schedule.Settling(s.NodeName) && !s.Overdue():
		s.Say("%s", why)
	default:
		// The command has stopped waiting, so the advice for an ordinary wait no longer applies.
		cause, _, _ := strings.Cut(why, work.NoAction)
		s.Fail("%s%s", prefix, cause)
	}
	return false
}

// failIfRefused fails the command if err is a denial by admission. It returns any other error to the caller.
func (s *Step) failIfRefused(err error) error {
	if nodejob.Denied(err) {
		s.Fail("%v", err)
		return nil
	}
	return err
}

// writer returns a client whose writes change nothing in a dry run.
func (s *Step) writer() client.Client {
	if s.DryRun {
		return client.NewDryRunClient(s.Client)
	}
	return s.Client
}

// inJob runs a command that consists only of a Job on a control-plane node.
func (s *Step) inJob(_ context.Context, node *corev1.Node) error {
	s.ProposeJob(node, s.nodeRequest)
	return nil
}

func (s *Step) nodeRequest(context.Context) (plan.Request, error) {
	request, err := s.Node(s.NodeName).Request(s.Row.Restarts, s.Row.MayRestart)
	request.Validity.Duration = s.Kubeadm.CertificateValidity
	return request, err
}
