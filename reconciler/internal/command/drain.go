package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// cordonedAnnotation names the Operation that has cordoned a node. An upgrade uncordons only its own.
const cordonedAnnotation = "kubeadm-operator.dev/cordoned-by"

// ownWords puts the command's fields in place of kubectl's flags.
var ownWords = strings.NewReplacer("use --delete-emptydir-data", "set deleteEmptyDirData", "use --force", "set deleteUnmanagedPods")

func (s *Step) drain(ctx context.Context, node *corev1.Node) error {
	if s.Operation.Spec.Upgrade != nil {
		return s.drainForUpgrade(ctx, node)
	}
	return s.evictAll(ctx, node, s.Command.Drain)
}

// drainForUpgrade goes by the specs as they are now, so that an edit can mend it.
func (s *Step) drainForUpgrade(ctx context.Context, node *corev1.Node) error {
	_, release := upgrading(s.Next)
	if !upgrade.Lags(node, release) {
		s.Succeed("its kubelet has been upgraded meanwhile")
	} else if why := s.Schedule.Withheld(s.Work(node)); why != nil {
		s.Say("%s", why.Message)
		s.Status.StartTime = nil
	} else if s.ConfigOf(s.NodeName).Status.Proxy.Image != "" && schedule.Forbids(s.Schedule.Rollout, work.Renewal) != nil && !s.DryRun {
		s.Say("its static kube-proxy could not follow, while spec.rollout is paused or a dry run")
		s.Status.StartTime = nil
	} else {
		return s.evictAll(ctx, node, s.KubeletUpgrade(s.NodeName).Drain)
	}
	return nil
}

// evictAll makes one round of evictions. kubectl's code picks the pods; its own loop would block the pass.
func (s *Step) evictAll(ctx context.Context, node *corev1.Node, command *v1alpha1.DrainCommand) error {
	helper := &drain.Helper{
		Ctx: ctx, Client: s.API, IgnoreAllDaemonSets: true, Force: command.DeleteUnmanagedPods, DeleteEmptyDirData: command.DeleteEmptyDirData,
		PodSelector: "app.kubernetes.io/name!=kubeadm-operator",
	}
	list, errs := helper.GetPodsForDeletion(node.Name)
	var obstacles []string
	for _, err := range errs {
		if text := ownWords.Replace(err.Error()); text != err.Error() {
			s.Fail("%s", text)
			return nil
		}
		obstacles = append(obstacles, err.Error())
	}
	if list == nil {
		return fmt.Errorf("list the pods of %s: %w", node.Name, errors.Join(errs...))
	}
	// Pods may have arrived until the cordon, so only a list from after it can end the drain.
	cordoned := node.Spec.Unschedulable
	if stored, err := s.setCordon(ctx, node, true); !stored {
		return err
	}
	for _, pod := range list.Pods() {
		if obstacle := s.evict(ctx, &pod); obstacle != "" {
			obstacles = append(obstacles, fmt.Sprintf("pod %s/%s %s", pod.Namespace, pod.Name, obstacle))
		}
	}
	const most = 10
	left := strings.Join(obstacles[:min(len(obstacles), most)], "; ")
	if len(obstacles) > most {
		left += fmt.Sprintf("; and %d more", len(obstacles)-most)
	}
	switch {
	case left != "" && !s.DryRun && s.Now.Sub(s.Status.StartTime.Time) >= command.Timeout.Duration:
		s.Fail("not drained within %s, and the node stays cordoned: %s", command.Timeout.Duration, left)
	case ctx.Err() != nil:
		return ctx.Err()
	case s.DryRun && left == "":
		s.Succeed("would cordon the node and evict %d pods", len(list.Pods()))
	case s.DryRun:
		s.Fail("as things are, a real run would time out: %s", left)
	case left == "" && cordoned:
		s.Succeed("the node is cordoned and drained")
	case left == "":
		s.Moved = true
	default:
		s.Say("%s", left)
	}
	return nil
}

// evict returns why the pod is still there, or in a dry run why it would stay.
func (s *Step) evict(ctx context.Context, pod *corev1.Pod) (obstacle string) {
	var err error
	if pod.DeletionTimestamp == nil {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}
		if s.DryRun {
			eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		}
		// The typed client would sleep through each Retry-After.
		err = s.API.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			MaxRetries(0).Timeout(nodejob.AdmissionTimeout).Body(eviction).Do(ctx).Error()
	}
	switch cause, budget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
	case budget:
		return "may not be evicted: " + cause.Message
	case apierrors.IsNotFound(err), err == nil && s.DryRun:
		return ""
	case err != nil:
		return "was not evicted: " + err.Error()
	}
	return "has not ended yet"
}

func (s *Step) uncordon(ctx context.Context, node *corev1.Node) error {
	if s.Operation.Spec.Upgrade != nil && node.Spec.Unschedulable && node.Annotations[cordonedAnnotation] != s.Operation.Name {
		s.Succeed("the node was cordoned before the upgrade, and stays so")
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

// setCordon fails the command if admission refuses that.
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
