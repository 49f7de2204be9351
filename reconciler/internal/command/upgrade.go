package command

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// upgrading returns the part and the release of an upgrade command. The part is empty for a kubelet.
func upgrading(c v1alpha1.Command) (v1alpha1.Part, v1alpha1.Version) {
	switch {
	case c.UpgradeComponent != nil:
		return c.UpgradeComponent.Component, c.UpgradeComponent.Version
	case c.UpgradeKubelet != nil:
		return "", c.UpgradeKubelet.Version
	}
	return "", ""
}

// withinSkew runs a step of an upgrade only if the release is supported and the skew rules allow it.
func withinSkew(run func(*Step, context.Context, *corev1.Node, v1alpha1.Part, v1alpha1.Version) error) func(*Step, context.Context, *corev1.Node) error {
	return func(s *Step, ctx context.Context, node *corev1.Node) error {
		part, release := upgrading(s.Command)
		if why := s.Schedule.Uninspected(); why != "" && !s.afterJob() {
			s.Say("%s", why)
			return nil
		}
		err := kubeadm.CheckVersion(string(release))
		// An upgrade makes all its checks before its first hop, when the rules would not hold yet for the later hops.
		if err == nil && (!s.DryRun || s.Operation.Spec.Upgrade == nil) {
			err = upgrade.VersionsOf(s.Cluster).Skew(part, release)
		}
		if err != nil {
			s.Fail("%v", err)
			return nil
		}
		return run(s, ctx, node, part, release)
	}
}

func (s *Step) recordVersion(ctx context.Context, _ *corev1.Node, _ v1alpha1.Part, release v1alpha1.Version) error {
	said, err := upgrade.Record(ctx, s.writer(), s.Cluster, release)
	if err == nil {
		s.Succeed("%s", said)
	}
	return s.failIfRefused(err)
}

func (s *Step) upgradeStaticPod(ctx context.Context, node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) error {
	n, versions := s.Node(s.NodeName), upgrade.VersionsOf(s.Cluster)
	to := versions.Next(s.NodeName, part, release)
	if to == nil {
		s.Succeed("it needs no change")
		return nil
	}
	switch why, err := n.BeforeUpgrade(part.Component()); {
	case err != nil:
		s.Fail("%v", err)
		return nil
	case why != "":
		s.Say("%s", why)
		return nil
	}
	if step, err := n.UpgradeDrift(part.Component(), *to); err == nil && len(step.Drift) == 0 {
		s.Succeed("the manifest already matches %s", release)
		return nil
	}
	if part.Component() == v1alpha1.ComponentAPIServer && !s.DryRun {
		nodes, err := s.AllNodes(ctx)
		if err != nil {
			return err
		}
		if err := upgrade.OldKubelets(nodes, release); err != nil {
			s.Fail("%v", err)
			return nil
		}
	}
	s.ProposeJob(node, func(ctx context.Context) (plan.Request, error) {
		request, err := n.UpgradeRequest(ctx, s.Command, *to, s.Schedule.Rollout, s.DryRun)
		if part == v1alpha1.Part(v1alpha1.ComponentEtcd) && versions.LastOfItsMinor(s.NodeName, release) {
			request.OneWay = s.WayBack()
		}
		// As in any rollout, only the first node's controller manager or scheduler has to take the lease for its checks.
		if !part.Component().CarriesAPI() && versions.Runs(part.Component(), to.Image) {
			request.Checks = nil
		}
		return request, err
	})
	return nil
}
