package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/phrase"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// restartAddOns restarts kube-proxy and then CoreDNS. They may never read their CA again, and every other pod depends on them. The
// timeout starts again whenever another pod has been replaced.
func (s *Step) restartAddOns(ctx context.Context, _ *corev1.Node) error {
	for _, part := range []v1alpha1.Part{v1alpha1.PartKubeProxy, v1alpha1.PartCoreDNS} {
		addOn, err := upgrade.ReadAddOn(ctx, s.Client, part)
		if err != nil {
			return fmt.Errorf("read %s: %w", part, err)
		}
		if addOn == nil {
			continue
		}
		progress, err := addOn.Restart(ctx, string(s.Task.UID))
		switch {
		case err != nil:
			return err
		case progress == "":
			continue
		case progress != s.Status.Message:
			s.Say("%s", progress)
			s.Status.StartTime = s.Timestamp()
		case s.Overdue():
			s.Fail("the restart made no progress for %s: %s. If those pods did not work before either, skip this command",
				s.Schedule.Rollout.Timeout.Duration, progress)
		}
		return nil
	}
	s.Succeed("restarted kube-proxy and CoreDNS, where the cluster has them")
	return nil
}

// listPods names the nodes and the pods that may be locked out once the old authority is dropped. Its message is empty if there are
// none.
func (s *Step) listPods(ctx context.Context, _ *corev1.Node) error {
	settled := s.Authority()
	nodes, err := s.NodeNames(ctx)
	if err != nil {
		return err
	}
	missed := slices.DeleteFunc(nodes, func(name string) bool { return settled.Nodes[name] })
	var older []string
	err = observe.InPages(ctx, s.Reader, func(page *corev1.PodList) {
		for i, pod := range page.Items {
			// The manager's client reads its CA and its token again by itself. The CoreDNS pods that were just replaced may still be ending.
			if pod.Namespace != s.Namespace && pod.DeletionTimestamp == nil &&
				hasToken(&page.Items[i]) && runsSince(&page.Items[i], settled.Announced) {
				older = append(older, pod.Namespace+"/"+pod.Name)
			}
		}
	})
	if err != nil {
		return fmt.Errorf("list the pods: %w", err)
	}
	var sentences []string
	if len(missed) > 0 {
		sentences = append(sentences, "These nodes have missed a phase, and may be locked out: "+phrase.Some(missed, mostNamed))
	}
	if len(older) > 0 {
		sentences = append(sentences, fmt.Sprintf("These pods started before %s, and may still use the old %s: %s",
			settled.Announced.UTC().Format(time.RFC3339), s.Command.ChangeAuthority.Authority.Description(), phrase.Some(older, mostNamed)))
	}
	if s.Command.ChangeAuthority.Authority == v1alpha1.AuthorityCluster {
		static, err := s.NodeNames(ctx, client.MatchingLabels{v1alpha1.ProxyLabel: string(v1alpha1.ProxyStaticPod)})
		if err != nil {
			return err
		}
		if len(static) > 0 {
			sentences = append(sentences, "The static kube-proxy on "+phrase.Some(static, mostNamed)+" gets the new CA in a separate rollout. "+
				"Before you approve, check with `kubectl kubeadm status` that this rollout has finished")
		}
	}
	s.Succeed("%s", strings.Join(sentences, ". "))
	return nil
}

// hasToken reports whether a pod has a service account's token, which comes together with the cluster CA.
func hasToken(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil &&
			slices.ContainsFunc(v.Projected.Sources, func(p corev1.VolumeProjection) bool { return p.ServiceAccountToken != nil })
	})
}

// runsSince reports whether a container of the pod has been running since before a time.
func runsSince(pod *corev1.Pod, moment time.Time) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil && c.State.Running.StartedAt.Time.Before(moment)
	})
}

// mostNamed is how many nodes or pods a sentence names.
const mostNamed = 15
