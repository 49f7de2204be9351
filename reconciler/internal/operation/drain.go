package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// cordonedAnnotation names the Operation that has cordoned a node. An upgrade uncordons only its own.
const cordonedAnnotation = "kubeadm-operator.dev/cordoned-by"

// ownWords puts the command's fields in place of kubectl's flags.
var ownWords = strings.NewReplacer("use --delete-emptydir-data", "set deleteEmptyDirData", "use --force", "set deleteUnmanagedPods")

// drain makes one round of evictions. kubectl's code picks the pods; its own loop would block the pass.
func (t *task) drain(ctx context.Context, node *corev1.Node, command *v1alpha1.DrainCommand) error {
	helper := &drain.Helper{
		Ctx: ctx, Client: t.api, IgnoreAllDaemonSets: true, Force: command.DeleteUnmanagedPods, DeleteEmptyDirData: command.DeleteEmptyDirData,
		PodSelector: "app.kubernetes.io/name!=kubeadm-operator",
	}
	list, errs := helper.GetPodsForDeletion(node.Name)
	var obstacles []string
	for _, err := range errs {
		if text := ownWords.Replace(err.Error()); text != err.Error() {
			t.fail("%s", text)
			return nil
		}
		obstacles = append(obstacles, err.Error())
	}
	if list == nil {
		return fmt.Errorf("list the pods of %s: %w", node.Name, errors.Join(errs...))
	}
	// Pods may have arrived until the cordon, so only a list from after it can end the drain.
	cordoned := node.Spec.Unschedulable
	if stored, err := t.setCordon(ctx, node, true); !stored {
		return err
	}
	for _, pod := range list.Pods() {
		if obstacle := t.evict(ctx, &pod); obstacle != "" {
			obstacles = append(obstacles, fmt.Sprintf("pod %s/%s %s", pod.Namespace, pod.Name, obstacle))
		}
	}
	const most = 10
	left := strings.Join(obstacles[:min(len(obstacles), most)], "; ")
	if len(obstacles) > most {
		left += fmt.Sprintf("; and %d more", len(obstacles)-most)
	}
	switch {
	case left != "" && !t.dryRun() && t.Now.Sub(t.state().StartTime.Time) >= command.Timeout.Duration:
		t.fail("not drained within %s, and the node stays cordoned: %s", command.Timeout.Duration, left)
	case ctx.Err() != nil:
		return ctx.Err()
	case t.dryRun() && left == "":
		t.succeed("would cordon the node and evict %d pods", len(list.Pods()))
	case t.dryRun():
		t.fail("as things are, a real run would time out: %s", left)
	case left == "" && cordoned:
		t.succeed("the node is cordoned and drained")
	case left == "":
		t.Moved = true
	default:
		t.say("%s", left)
	}
	return nil
}

// evict returns why the pod is still there, or in a dry run why it would stay.
func (t *task) evict(ctx context.Context, pod *corev1.Pod) (obstacle string) {
	var err error
	if pod.DeletionTimestamp == nil {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}
		if t.dryRun() {
			eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		}
		// The typed client would sleep through each Retry-After.
		err = t.api.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			MaxRetries(0).Timeout(nodejob.AdmissionTimeout).Body(eviction).Do(ctx).Error()
	}
	switch cause, budget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
	case budget:
		return "may not be evicted: " + cause.Message
	case apierrors.IsNotFound(err), err == nil && t.dryRun():
		return ""
	case err != nil:
		return "was not evicted: " + err.Error()
	}
	return "has not ended yet"
}

func (t *task) uncordon(ctx context.Context, node *corev1.Node) error {
	if t.operation.object.Spec.Upgrade != nil && node.Spec.Unschedulable && node.Annotations[cordonedAnnotation] != t.operation.object.Name {
		t.succeed("the node was cordoned before the upgrade, and stays so")
		return nil
	}
	stored, err := t.setCordon(ctx, node, false)
	if stored && t.dryRun() {
		t.succeed("would uncordon the node")
	} else if stored {
		t.succeed("the node is uncordoned")
	}
	return err
}

// setCordon fails the command if admission refuses that.
func (t *task) setCordon(ctx context.Context, node *corev1.Node, cordon bool) (stored bool, err error) {
	if node.Spec.Unschedulable == cordon {
		return true, nil
	}
	patch := client.MergeFrom(node.DeepCopy())
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonedAnnotation, t.operation.object.Name)
	if node.Spec.Unschedulable = cordon; !cordon {
		delete(node.Annotations, cordonedAnnotation)
	}
	if err := t.writer().Patch(ctx, node, patch); err != nil {
		return false, t.failIfRefused(fmt.Errorf("set spec.unschedulable of Node %s: %w", node.Name, err))
	}
	return true, nil
}

// stillCordoned returns the nodes that the operation has begun to drain, and that are cordoned.
func (o *operation) stillCordoned(ctx context.Context) ([]string, error) {
	drained := map[string]bool{}
	for t := range o.allTasks() {
		for _, command := range t.object.Spec.Commands[:min(len(t.status.Commands), len(t.object.Spec.Commands))] {
			drained[t.node] = drained[t.node] || command.Drain != nil && !t.dryRun()
		}
	}
	names, err := o.NodeNames(ctx, client.MatchingFields{"spec.unschedulable": "true"})
	names = slices.DeleteFunc(names, func(name string) bool { return !drained[name] })
	return names[:min(len(names), v1alpha1.MaxGroupNodes)], err
}
