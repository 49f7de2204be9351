package operation

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// followsUp is true for the commands that have more to do once their Job has succeeded.
func followsUp(c v1alpha1.Command) bool {
	part, _ := upgrading(c)
	return c.UpgradeKubelet != nil || part == v1alpha1.PartKubeletFiles
}

func (t *task) afterJob() bool { return t.state().NodeUID != "" }

func (t *task) doKubeletChores(ctx context.Context, node *corev1.Node, version v1alpha1.Version) error {
	if !t.afterJob() {
		t.proposeJob(node, func(context.Context) (plan.Request, error) {
			return plan.Request{Kubelet: &plan.Kubelet{Socket: node.Annotations[kubelet.SocketAnnotation]}}, nil
		})
		return nil
	}
	if release, _ := kubeadm.ReleaseOf(string(version)); release.InstanceConfig && node.Annotations[kubelet.SocketAnnotation] != "" { // the version has been checked
		patch := client.MergeFrom(node.DeepCopy())
		delete(node.Annotations, kubelet.SocketAnnotation)
		if err := t.Client.Patch(ctx, node, patch); err != nil {
			return t.failIfRefused(fmt.Errorf("remove %s from Node %s: %w", kubelet.SocketAnnotation, node.Name, err))
		}
	}
	t.succeed("%s", t.state().Message)
	return nil
}

func (t *task) upgradeKubelet(ctx context.Context, node *corev1.Node, release v1alpha1.Version) error {
	how, runs := t.KubeletUpgrade(t.node), node.Status.NodeInfo.KubeletVersion
	switch {
	case kubeadm.Reached(runs, release):
		// A new kubelet may well start every static pod anew.
		if why := t.unwell(node); why != "" && !t.dryRun() {
			t.say("the kubelet is %s, but %s", runs, why)
		} else {
			t.succeed("the kubelet is %s", runs)
		}
	case t.afterJob() && t.overdue():
		t.fail("its program was swapped, but the node still reports %s", runs)
	case t.afterJob():
		t.say("the node has yet to report %s", release)
	case how.Method == v1alpha1.KubeletUpgradeManual && t.dryRun():
		t.succeed("would wait for you to install %s", release)
	case how.Method == v1alpha1.KubeletUpgradeManual:
		t.askForKubelet(node, release)
	case how.Image == "" || !t.SpecOf(t.node).Kubelet.MayRestart(t.Config.Spec.Kubelet):
		t.fail("the method Image needs spec.kubelet.upgrade.image, and spec.kubelet.allowRestart")
	default:
		t.proposeJob(node, func(context.Context) (plan.Request, error) {
			return plan.Request{Image: upgrade.KubeletImage(how, release), Kubelet: &plan.Kubelet{Program: how.Path}}, nil
		})
		return nil
	}
	return nil
}

func (t *task) askForKubelet(node *corev1.Node, release v1alpha1.Version) {
	request := fmt.Sprintf("install kubelet %s on the node, as with `apt-get install --allow-change-held-packages kubelet='%[2]s-*'` or `dnf install kubelet-%[2]s` "+
		"from that minor's repository, and run `systemctl daemon-reload && systemctl restart kubelet`", release, strings.TrimPrefix(string(release), "v"))
	why := t.schedule.Hinders(t.work(node))
	if why != "" {
		t.Watched = append(t.Watched, t.node)
	}
	switch {
	case why == "":
		t.say("%s", request)
	case t.state().Message != request || t.schedule.Writing() != nil || !t.schedule.Settling(t.node): // a routine inspection does not take it back
		t.say("leave its kubelet alone for now: %s", why)
	}
}

// drainForUpgrade goes by the specs as they are now, so that an edit can mend it.
func (t *task) drainForUpgrade(ctx context.Context, node *corev1.Node) error {
	_, release := upgrading(t.object.Spec.Commands[t.index()+1])
	if !upgrade.Lags(node, release) {
		t.succeed("its kubelet has been upgraded meanwhile")
	} else if why := t.schedule.Withheld(t.work(node)); why != nil {
		t.say("%s", why.Message)
		t.state().StartTime = nil
	} else if t.ConfigOf(t.node).Status.Proxy.Image != "" && schedule.Forbids(t.schedule.Rollout, work.Renewal) != nil && !t.dryRun() {
		t.say("its static kube-proxy could not follow, while spec.rollout is paused or a dry run")
		t.state().StartTime = nil
	} else {
		return t.drain(ctx, node, t.KubeletUpgrade(t.node).Drain)
	}
	return nil
}

// unwell returns why a node is not back to health, or "".
func (t *task) unwell(node *corev1.Node) string {
	static := t.ConfigOf(t.node).Status.Proxy
	switch has := kubeadm.ImageVersion(static.Image); {
	case !nodeconfiguration.Ready(node):
		return "the node is not Ready"
	// The loop makes that change, as it would after an upgrade by hand.
	case has != "" && !kubeadm.Reached(has, node.Status.NodeInfo.KubeletVersion) && !t.Excludes(t.node):
		return fmt.Sprintf("its static kube-proxy has yet to follow: `kubectl get nodeconfiguration %s` says how that stands", t.node)
	case t.Node(t.node) == nil:
		return ""
	}
	t.Watched = append(t.Watched, t.node)
	return t.schedule.Preflight(t.node)
}
