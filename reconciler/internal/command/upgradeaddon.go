package command

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

func (s *Step) upgradeAddOn(ctx context.Context, node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) error {
	return s.failIfRefused(s.advanceAddOn(ctx, node, part, release))
}

func (s *Step) advanceAddOn(ctx context.Context, node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) error {
	image, checks := s.Kubeadm.Image(part, release), s.checksOfAddOn(node, part, release)
	switch a, err := upgrade.ReadAddOn(ctx, s.writer(), part); {
	case err != nil:
		return fmt.Errorf("read %s: %w", part, err)
	case a == nil || image == "":
		s.Succeed("it has been removed or disabled, and stays so")
	case a.Begun() && !s.DryRun:
		return s.awaitAddOn(ctx, a, image, checks)
	case a.Stays(image) != "":
		s.Succeed("%s", a.Stays(image))
	case s.DryRun:
		if _, err := a.Begin(ctx, image); err != nil {
			return err
		}
		s.ProposeJob(node, func(context.Context) (plan.Request, error) { return plan.Request{Image: image}, nil })
		return nil
	case s.Schedule.Writing() != nil:
		s.Say("%s goes first", s.Schedule.Writing())
	case a.Reconfiguring():
		s.Say("the change of its config goes first")
	default:
		if known, err := checks.before(ctx); !known {
			return err
		}
		note, err := a.Begin(ctx, image)
		if err == nil && note != "" {
			condition.Announce(s.Events, s.Task, condition.Finding{Reason: string(v1alpha1.PhaseRunning), Message: note})
		}
		s.Status.StartTime = s.Timestamp()
		return err
	}
	return nil
}

// awaitAddOn gives each pod the time that a component has.
func (s *Step) awaitAddOn(ctx context.Context, a *upgrade.AddOn, image string, checks nodeChecks) error {
	switch progress, done := a.Progress(); {
	case done:
		ended, failure, err := checks.after(ctx)
		if !ended {
			return err
		}
		if failure != "" {
			return s.rollBackAddOn(ctx, a, ": "+failure)
		}
		// It may be the image of an Operation that was aborted.
		if err := a.Confirm(ctx); err != nil || a.Stays(image) == "" {
			return err
		}
		s.Succeed("%s", progress)
	case progress != s.Status.Message:
		s.Say("%s", progress)
		s.Status.StartTime = s.Timestamp()
	case s.Overdue():
		return s.rollBackAddOn(ctx, a, fmt.Sprintf(", since it got no further within %s: %s, and not all are available", s.Schedule.Rollout.Timeout.Duration, progress))
	}
	return nil
}

func (s *Step) rollBackAddOn(ctx context.Context, a *upgrade.AddOn, why string) error {
	if err := a.RollBack(ctx); err != nil {
		return err
	}
	s.Fail("it was rolled back to %s%s", a.Image(), why)
	return nil
}
