package command

import (
	"context"
	"fmt"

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
	// TaskStatus holds Status, and what has to outlive a restart of the command.
	TaskStatus *v1alpha1.RuntimeTaskStatus
	// DryRun is true if the step only makes checks.
	DryRun   bool
	API      kubernetes.Interface
	Schedule *schedule.State
	// ProposeJob asks the scheduler for the step's Job. The request is made only once the Job may start.
	ProposeJob func(*corev1.Node, MakeRequest)
	// WayBack names the etcd snapshot that the Operation has last saved.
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

// Succeed ends the step, so that the task goes on.
func (s *Step) Succeed(format string, args ...any) { s.End(v1alpha1.PhaseSucceeded, format, args...) }

// Fail ends the step, so that the Operation waits for the user.
func (s *Step) Fail(format string, args ...any) { s.End(v1alpha1.PhaseFailed, format, args...) }

// Work describes the step for the scheduler.
func (s *Step) Work(node *corev1.Node) work.Work {
	w := work.Work{
		Step: work.Step{Node: s.NodeName, Command: s.Command.String()}, Purpose: work.Command,
		Disrupts: s.Row.MayRestart, NeedsAllInspected: s.Row.NeedsAllInspected,
		On: work.Node{Worker: s.Node(s.NodeName) == nil, Down: !nodeconfiguration.Ready(node), Paused: s.SpecOf(s.NodeName).Paused},
	}
	if s.DryRun {
		w.Purpose = work.CommandCheck
	}
	return w
}

// afterJob reports whether the step's Job has succeeded, for a row that FollowsUp.
func (s *Step) afterJob() bool { return s.Status.NodeUID != "" }

// Overdue reports whether the current command has had the time that a component has.
func (s *Step) Overdue() bool {
	return s.Now.Sub(s.Status.StartTime.Time) >= s.Schedule.Rollout.Timeout.Duration
}

// Passes reports whether a check has found nothing. If it has found something, the step waits while the cluster is still
// starting up, until the rollout's timeout, and otherwise fails.
func (s *Step) Passes(why string, prefix string) bool {
	switch {
	case why == "":
		return true
	case s.Schedule.Settling(s.NodeName) && !s.Overdue():
		s.Say("%s", why)
	default:
		s.Fail("%s%s", prefix, why)
	}
	return false
}

// failIfRefused fails the command for an error that admission has given, and returns any other.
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

// inJob is for a command that needs nothing but its Job on a control-plane node.
func (s *Step) inJob(_ context.Context, node *corev1.Node) error {
	s.ProposeJob(node, s.nodeRequest)
	return nil
}

func (s *Step) nodeRequest(context.Context) (plan.Request, error) {
	request, err := s.Node(s.NodeName).Request(s.Row.Restarts, s.Row.MayRestart)
	request.Validity.Duration = s.Kubeadm.CertificateValidity
	return request, err
}
