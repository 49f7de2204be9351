package command

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/drain"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// cordonedAnnotation names the Operation that has cordoned a node. An upgrade uncordons only the nodes that it cordoned itself.
const cordonedAnnotation = "kubeadm-operator.dev/cordoned-by"

func (s *Step) drain(ctx context.Context, node *corev1.Node) error {
	if s.Operation.Spec.Upgrade != nil {
		return s.drainForUpgrade(ctx, node)
	}
	return s.evictAll(ctx, node, s.Command.Drain, "")
}

// drainForUpgrade uses the drain options that the specs have now, so that the user can fix a failed drain by editing them.
func (s *Step) drainForUpgrade(ctx context.Context, node *corev1.Node) error {
	_, release := upgradeTarget(s.Next)
	why := s.Schedule.Withheld(s.Work(node))
	_, invalid := s.KubeletOf(node)
	switch {
	case !upgrade.Lags(node, cmp.Or(release, s.Operation.Spec.Upgrade.Version)):
		s.Succeed("the node does not need to be drained, because its kubelet has already been upgraded")
	case invalid != nil:
		s.Fail("%v", invalid)
	case why != nil && s.DryRun:
		s.Passes(why.Message, "a real run would wait here: ")
	case why != nil:
		s.Say("waiting to drain the node: %s", why.Message)
		s.Status.StartTime = nil
	case s.ConfigOf(s.NodeName).Status.Proxy.Image != "" && schedule.Forbids(s.Schedule.Rollout, work.Renewal) != nil && !s.DryRun:
		s.Say("waiting to drain the node, because its static kube-proxy cannot be upgraded while spec.rollout.paused is set or " +
			"spec.rollout.mode is DryRun. Change that setting in the ClusterConfiguration to continue")
		s.Status.StartTime = nil
	default:
		return s.evictAll(ctx, node, s.KubeletUpgrade(node).Drain, drain.UpgradeSettings)
	}
	return nil
}

// evictAll makes one round of evictions and returns. kubectl's own drain loop is not used, because it would block the pass.
func (s *Step) evictAll(ctx context.Context, node *corev1.Node, command *v1alpha1.DrainCommand, settings string) error {
	if s.DryRun {
		return s.tryDrain(ctx, node, command, settings)
	}
	round, err := drain.Begin(ctx, s.API, node.Name, command, settings)
	if err != nil {
		return err
	}
	if round.Refusal != "" {
		s.Fail("%s", round.Refusal)
		return nil
	}
	// New pods can arrive until the node is cordoned. So the drain is only complete if the pods were listed after the cordon.
	cordoned := node.Spec.Unschedulable
	if stored, err := s.setCordon(ctx, node, true); !stored {
		return err
	}
	switch left := round.Evict(ctx); {
	case left != "" && s.Now.Sub(s.Status.StartTime.Time) >= command.Timeout.Duration:
		s.Fail("the node was not drained within %s, and stays cordoned: %s", command.Timeout.Duration, left)
	case ctx.Err() != nil:
		return ctx.Err()
	case left == "" && cordoned:
		s.Succeed("the node is cordoned and drained")
	case left == "":
		s.Moved = true
	default:
		s.Say("%s", left)
	}
	return nil
}

func (s *Step) tryDrain(ctx context.Context, node *corev1.Node, command *v1alpha1.DrainCommand, settings string) error {
	if allowed, err := s.setCordon(ctx, node, true); !allowed {
		return err
	}
	nodes, err := s.AllNodes(ctx)
	if err != nil {
		return err
	}
	switch pods, why, err := drain.Try(ctx, s.API, node.Name, nodes, command, settings); {
	case err != nil:
		return err
	case why != "":
		s.Fail("%s", why)
	default:
		s.Succeed("would cordon the node and evict %d pods", pods)
	}
	return nil
}

func (s *Step) uncordon(ctx context.Context, node *corev1.Node) error {
	if s.Operation.Spec.Upgrade != nil && node.Spec.Unschedulable && node.Annotations[cordonedAnnotation] != s.Operation.Name {
		s.Succeed("the node stays cordoned, because it was already cordoned before the upgrade")
		return nil
	}
	stored, err := s.setCordon(ctx, node, false)
	if stored && s.DryRun {
		s.Succeed("would uncordon the node")
	} else if stored {
		s.Succeed("the node is uncordoned")
	}
	return err
}

// setCordon cordons or uncordons the node. If admission denies the update, it fails the command.
func (s *Step) setCordon(ctx context.Context, node *corev1.Node, cordon bool) (stored bool, err error) {
	if node.Spec.Unschedulable == cordon {
		return true, nil
	}
	patch := client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonedAnnotation, s.Operation.Name)
	node.Spec.Unschedulable = cordon
	if !cordon {
		delete(node.Annotations, cordonedAnnotation)
	}
	if err := s.writer().Patch(ctx, node, patch); err != nil {
		return false, s.failIfRefused(fmt.Errorf("set spec.unschedulable of Node %s: %w", node.Name, err))
	}
	return true, nil
}
