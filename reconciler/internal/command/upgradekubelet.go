package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

func (s *Step) upgradeKubeletFiles(ctx context.Context, node *corev1.Node, _ v1alpha1.Part, version v1alpha1.Version) error {
	if !s.afterJob() {
		s.ProposeJob(node, func(context.Context) (plan.Request, error) {
			return plan.Request{Kubelet: &plan.Kubelet{
				Socket: node.Annotations[kubelet.SocketAnnotation], Reported: node.Status.NodeInfo.KubeletVersion,
			}}, nil
		})
		return nil
	}
	release, _ := kubeadm.ReleaseOf(string(version)) // withinSkew has already checked the version.
	if release.InstanceConfig && node.Annotations[kubelet.SocketAnnotation] != "" {
		patch := client.MergeFrom(node.DeepCopy())
		delete(node.Annotations, kubelet.SocketAnnotation)
		if err := s.Client.Patch(ctx, node, patch); err != nil {
			return s.failIfRefused(fmt.Errorf("remove %s from Node %s: %w", kubelet.SocketAnnotation, node.Name, err))
		}
	}
	s.Succeed("%s", s.Status.Message)
	return nil
}

func (s *Step) upgradeKubelet(ctx context.Context, node *corev1.Node, _ v1alpha1.Part, release v1alpha1.Version) error {
	how := s.KubeletUpgrade(node)
	runs := node.Status.NodeInfo.KubeletVersion
	if kubeadm.Reached(runs, release) {
		return s.checkNewKubelet(ctx, node, release)
	}
	if known, err := s.checksOfKubelet(node, release).before(ctx); !known {
		return err
	}
	own, invalid := s.KubeletOf(node)
	if own.Upgrade.Path == "" && s.Config.Spec.Kubelet.Upgrade.Path == "" {
		how.Path = cmp.Or(s.KubeletPath(), how.Path)
	}
	switch {
	case s.afterJob() && s.Overdue():
		s.Fail("the kubelet binary was replaced, but the node still reports the version %s. "+
			"Run `journalctl -u kubelet` on the node to see whether the new kubelet started", runs)
	case s.afterJob():
		s.Say("the kubelet binary was replaced. Waiting for the node to report the version %s", release)
	case invalid != nil:
		s.Fail("%v", invalid)
	case how.Method == v1alpha1.KubeletUpgradeManual && s.DryRun:
		s.Succeed("would wait for you to install kubelet %s", release)
	case how.Method == v1alpha1.KubeletUpgradeManual:
		s.askForKubelet(node, release)
	case how.Image == "" || !own.MayRestart(s.Config.Spec.Kubelet):
		s.Fail("spec.kubelet.upgrade.method is Image, which needs two more settings. " +
			"Set spec.kubelet.upgrade.image, and set spec.kubelet.allowRestart to true")
	default:
		s.ProposeJob(node, func(context.Context) (plan.Request, error) {
			return plan.Request{Image: upgrade.KubeletImage(how, release), Kubelet: &plan.Kubelet{Program: how.Path}}, nil
		})
	}
	return nil
}

// checkNewKubelet runs the cluster checks after the upgrade. If they fail, it cannot restore the earlier kubelet. But the
// Operation stops, so this node stays drained and no other node is upgraded.
func (s *Step) checkNewKubelet(ctx context.Context, node *corev1.Node, release v1alpha1.Version) error {
	runs := node.Status.NodeInfo.KubeletVersion
	checks := s.checksOfKubelet(node, release)
	// A new kubelet may restart every static pod, so wait until the node is healthy before the checks begin. After that, a
	// routine inspection must not make the checks start again.
	if why := s.whyUnhealthy(node); why != "" && !s.DryRun && !checks.afterHasBegun() {
		s.Say("the kubelet now runs %s. Waiting for the node to become healthy: %s", runs, why)
		return nil
	}
	switch ended, failure, err := checks.after(ctx); {
	case !ended:
		s.Say("the kubelet now runs %s, and the operator is running the cluster checks on the node. No action is needed", runs)
		return err
	case failure != "":
		s.Fail("%s. The node keeps kubelet %s, because the operator cannot roll a kubelet upgrade back", failure, runs)
	default:
		s.Succeed("the kubelet runs %s", runs)
	}
	return nil
}

func (s *Step) askForKubelet(node *corev1.Node, release v1alpha1.Version) {
	request := fmt.Sprintf("waiting for you to install kubelet %s on the node. Switch to the package repository of that minor version, "+
		"and run `apt-get install --allow-change-held-packages kubelet='%[2]s-*'` or `dnf install kubelet-%[2]s`. "+
		"Then run `systemctl daemon-reload && systemctl restart kubelet`", release, strings.TrimPrefix(string(release), "v"))
	why := s.Schedule.Hinders(s.Work(node))
	if why == "" && s.Status.Message != request {
		var witnesses []string
		witnesses, why = s.Schedule.MissingWitnesses(s.Work(node))
		s.Watched = append(s.Watched, witnesses...)
	}
	if why != "" {
		s.Watched = append(s.Watched, s.NodeName)
	}
	switch {
	case why == "":
		s.Say("%s", request)
	// Once the user has been asked to install the kubelet, a routine inspection must not withdraw that request.
	case s.Status.Message != request || s.Schedule.Writing() != nil || !s.Schedule.Settling(s.NodeName):
		s.Say("do not upgrade the kubelet on this node yet: %s", why)
	}
}
