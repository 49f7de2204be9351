package command

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

func (s *Step) wait(context.Context, *corev1.Node) error {
	switch duration := s.Command.Wait.Duration.Duration; {
	case s.DryRun:
		s.Succeed("would wait for %s", duration)
	case s.Now.Sub(s.Status.StartTime.Time) >= duration:
		s.Succeed("waited for %s", duration)
	case s.Operation.Spec.RotateServiceAccountKey != nil:
		s.Say("waiting for %s, so that running pods can read their token again", duration)
	default:
		s.Say("waiting for %s", duration)
	}
	return nil
}
