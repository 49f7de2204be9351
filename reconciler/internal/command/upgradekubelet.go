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
			return plan.Request{Kubelet: &plan.Kubelet{Socket: node.Annotations[kubelet.SocketAnnotation], Reported: node.Status.NodeInfo.KubeletVersion}}, nil
		})
		return nil
	}
	if release, _ := kubeadm.ReleaseOf(string(version)); release.InstanceConfig && node.Annotations[kubelet.SocketAnnotation] != "" { // the version has been checked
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
	how, runs := s.KubeletUpgrade(s.NodeName), node.Status.NodeInfo.KubeletVersion
	if kubeadm.Reached(runs, release) {
		return s.checkNewKubelet(ctx, node, release)
	}
	if known, err := s.checksOfKubelet(node, release).before(ctx); !known {
		return err
	}
	if !s.KubeletPathIsSet(s.NodeName) {
		how.Path = cmp.Or(s.KubeletPath(), how.Path)
	}
	switch {
	case s.afterJob() && s.Overdue():
		s.Fail("its program was swapped, but the node still reports %s", runs)
	case s.afterJob():
		s.Say("the node has yet to report %s", release)
	case how.Method == v1alpha1.KubeletUpgradeManual && s.DryRun:
		s.Succeed("would wait for you to install %s", release)
	case how.Method == v1alpha1.KubeletUpgradeManual:
		s.askForKubelet(node, release)
	case how.Image == "" || !s.SpecOf(s.NodeName).Kubelet.MayRestart(s.Config.Spec.Kubelet):
		s.Fail("the method Image needs spec.kubelet.upgrade.image, and spec.kubelet.allowRestart")
	default:
		s.ProposeJob(node, func(context.Context) (plan.Request, error) {
			return plan.Request{Image: upgrade.KubeletImage(how, release), Kubelet: &plan.Kubelet{Program: how.Path}}, nil
		})
	}
	return nil
}

// checkNewKubelet cannot put the earlier kubelet back, but it keeps the node drained and the other nodes as they are.
func (s *Step) checkNewKubelet(ctx context.Context, node *corev1.Node, release v1alpha1.Version) error {
	runs := node.Status.NodeInfo.KubeletVersion
	checking := fmt.Sprintf("the kubelet is %s, and the node is being checked", runs)
	// A new kubelet may well start every static pod anew. Once the checks have begun, a routine inspection must not restart them.
	if why := s.unwell(node); why != "" && !s.DryRun && s.Status.Message != checking {
		s.Say("the kubelet is %s, but %s", runs, why)
		return nil
	}
	switch ended, failure, err := s.checksOfKubelet(node, release).after(ctx); {
	case !ended:
		s.Say("%s", checking)
		return err
	case failure != "":
		s.Fail("%s. The node keeps kubelet %s", failure, runs)
	default:
		s.Succeed("the kubelet is %s", runs)
	}
	return nil
}

func (s *Step) askForKubelet(node *corev1.Node, release v1alpha1.Version) {
	request := fmt.Sprintf("install kubelet %s on the node, as with `apt-get install --allow-change-held-packages kubelet='%[2]s-*'` or `dnf install kubelet-%[2]s` "+
		"from that minor's repository, and run `systemctl daemon-reload && systemctl restart kubelet`", release, strings.TrimPrefix(string(release), "v"))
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
	case s.Status.Message != request || s.Schedule.Writing() != nil || !s.Schedule.Settling(s.NodeName): // a routine inspection does not take it back
		s.Say("leave its kubelet alone for now: %s", why)
	}
}
