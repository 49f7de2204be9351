package command

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

func (s *Step) preflight(ctx context.Context, node *corev1.Node) error {
	command := s.Command.Preflight
	switch controlPlane := s.Node(s.NodeName) != nil; {
	case !nodeconfiguration.Ready(node):
		s.Fail("the node is not Ready")
	case controlPlane && !s.Passes(s.unwell(node), ""):
	case command.Upgrade != nil:
		return s.preflightUpgrade(ctx, *command.Upgrade)
	case controlPlane:
		s.Succeed("the node is Ready, and each of its components could be restarted")
	default:
		s.Succeed("the node is Ready")
	}
	return nil
}

// preflightUpgrade comes after the node's own checks.
func (s *Step) preflightUpgrade(ctx context.Context, to v1alpha1.UpgradeOperation) error {
	hops, err := upgrade.VersionsOf(s.Cluster).Route(to)
	if err != nil {
		s.Fail("%v", err)
		return nil
	}
	nodes, err := s.AllNodes(ctx)
	if err != nil {
		return err
	}
	blockers, err := upgrade.Blockers(ctx, s.Cluster, s.API, nodes, hops)
	if len(blockers) > 0 {
		s.Fail("%s", strings.Join(blockers, "; "))
	} else if err == nil {
		s.Succeed("the control plane is whole and healthy, and nothing is known to speak against %s", to.Version)
	}
	return s.failIfRefused(err)
}

// unwell returns why a node is not back to health, or "".
func (s *Step) unwell(node *corev1.Node) string {
	static := s.ConfigOf(s.NodeName).Status.Proxy
	switch has := kubeadm.ImageVersion(static.Image); {
	case !nodeconfiguration.Ready(node):
		return "the node is not Ready"
	// The loop makes that change, as it would after an upgrade by hand.
	case has != "" && !kubeadm.Reached(has, node.Status.NodeInfo.KubeletVersion) && !s.Excludes(s.NodeName):
		return fmt.Sprintf("its static kube-proxy has yet to follow: `kubectl get nodeconfiguration %s` says how that stands", s.NodeName)
	case s.Node(s.NodeName) == nil:
		return ""
	}
	s.Watched = append(s.Watched, s.NodeName)
	return s.Schedule.Preflight(s.NodeName)
}
