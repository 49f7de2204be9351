package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// replacementLimit is how long a member may take to join again before its command fails. The node keeps trying after that.
const replacementLimit = 30 * time.Minute

func (s *Step) etcdDataDir() (string, error) {
	if s.HasExternalEtcd() {
		return "", clusterconfiguration.ErrExternalEtcd
	}
	dir := kubeadm.EtcdDataDir(s.Node(s.NodeName).Inspection().Pods()[v1alpha1.ComponentEtcd])
	if dir == "" {
		return "", errors.New("etcd's manifest cannot be read, or it has no --data-dir in a directory of the node")
	}
	return dir, nil
}

func (s *Step) defragmentEtcd(_ context.Context, node *corev1.Node) error {
	s.ProposeJob(node, func(context.Context) (plan.Request, error) {
		dir, err := s.etcdDataDir()
		return plan.Request{DataDir: dir}, err
	})
	return nil
}

func (s *Step) removeEtcdMember(_ context.Context, node *corev1.Node) error {
	wanted := s.Operation.Spec.RemoveEtcdMember
	if wanted == nil {
		s.Fail("this command runs only as part of an Operation with spec.removeEtcdMember")
		return nil
	}
	s.ProposeJob(node, func(context.Context) (plan.Request, error) {
		member := plan.Peer{Name: wanted.Node}
		if n := s.Node(wanted.Node); n != nil && n.EtcdMember().Name != "" {
			member = n.EtcdMember()
		}
		return plan.Request{Member: &member}, nil
	})
	return nil
}

// replaceEtcdMember starts the node's restore pod, which does the work, and then waits for the node's record of it.
func (s *Step) replaceEtcdMember(_ context.Context, node *corev1.Node) error {
	n := s.Node(s.NodeName)
	restores := n.Inspection().Restores
	ended := slices.IndexFunc(restores, func(r plan.Restore) bool { return !s.DryRun && r.ID == s.ApprovalValue() })
	switch {
	case s.Operation.Spec.ReplaceEtcdMember == nil:
		s.Fail("this command runs only as part of an Operation with spec.replaceEtcdMember")
	case ended >= 0 && restores[ended].Outcome == plan.Replaced:
		s.Succeed("the member has joined again with a fresh copy of the data. Its old data is in member.before-restore, in etcd's data directory")
	case ended >= 0:
		s.Fail("the member was not replaced, because %s. To try again, abort this Operation and create a new one", restores[ended].Message)
	case s.afterJob() && s.Now.Sub(s.Status.StartTime.Time) > replacementLimit:
		s.Fail("the member has not joined again within %s, but its node keeps trying. To see why, run `kubectl -n kube-system logs %s-%s`, "+
			"or `kubeadm-operator node diagnose` on the node", replacementLimit, plan.RestorePodName, s.NodeName)
	case s.afterJob():
		s.Watched = append(s.Watched, s.NodeName)
		s.Say("the member is leaving the cluster, and then joins it again. That can no longer be paused or aborted%s", work.NoActionYet)
	case nodeconfiguration.Ready(node):
		s.ProposeJob(node, s.replacementRequest)
	case n.Inspection().Rescue != nil && s.Now.Sub(s.Status.StartTime.Time) < s.Config.Spec.Rescue.Patience()+s.Schedule.Rollout.Timeout.Duration:
		s.Say("the node is not Ready. Waiting for its rescue pod to connect the kubelet to another API server%s", work.NoActionYet)
	default:
		s.Fail("no Job can reach the node, because it is not Ready. %s. To replace the member on the node itself, run "+
			"`kubeadm-operator node etcd replace` there. If the machine is gone for good, run `kubectl kubeadm etcd remove %s` instead",
			n.WhenUnreachable(), s.NodeName)
	}
	return nil
}

func (s *Step) replacementRequest(context.Context) (plan.Request, error) {
	dir, err := s.etcdDataDir()
	if err != nil {
		return plan.Request{}, err
	}
	request := &plan.RestoreRequest{Operation: s.Operation.Name, DataDir: dir}
	for _, other := range s.Nodes {
		if other.Object.Name != s.NodeName && other.EtcdClientURL() != "" && other.Serves(v1alpha1.ComponentAPIServer) {
			request.Via = append(request.Via, other.EtcdClientURL())
		}
	}
	if request.Via == nil {
		return plan.Request{}, fmt.Errorf("no control-plane node other than %s has a working API server and etcd, so there is no member "+
			"to copy the data from. To repair the only member, restore a backup", s.NodeName)
	}
	if !s.DryRun {
		request.ID = s.ApprovalValue()
		request.Pod = s.Jobs.Template.RestorePod(request, "")
	}
	return plan.Request{Restore: request}, nil
}
