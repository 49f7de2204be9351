package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// rescuePods returns the mirror pods of the rescue pods.
func (k *connection) rescuePods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := k.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"app.kubernetes.io/name": deploy.Manager})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name != plan.RescuePodName+"-"+pod.Spec.NodeName }), err
}

// removeRescuePods returns the nodes on which a rescue pod is left, each with the reason.
func (k *connection) removeRescuePods(cmd *cobra.Command, removal *reconciler.Removal, timeout time.Duration) (left []string, _ error) {
	// Look at both the mirror pods and the NodeConfigurations. An admission policy may have refused a mirror pod, and the user may
	// have deleted a NodeConfiguration.
	pods, err := k.rescuePods(cmd.Context())
	var configs v1alpha1.NodeConfigurationList
	if errList := k.List(cmd.Context(), &configs); !meta.IsNoMatchError(errList) {
		err = errors.Join(err, errList)
	}
	var nodes []string
	for _, pod := range pods {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	for _, config := range configs.Items {
		if config.Status.Rescue != nil {
			nodes = append(nodes, config.Name)
		}
	}
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	err = k.waitFor(cmd, timeout, func(ctx context.Context) (_ string, err error) {
		var running []string
		running, left, err = removal.RemoveRescuePods(ctx, nodes)
		return listed("Removing the rescue pod from ", running), err
	})
	return left, err
}

// rescueNotes returns what the node's rescue pod has done in the last day, and its warning.
func rescueNotes(node v1alpha1.NodeConfiguration) (notes []string) {
	rescue := node.Status.Rescue
	if rescue == nil {
		return nil
	}
	for _, action := range rescue.Actions {
		if action.Outcome != "" && time.Since(action.Time.Time) < 24*time.Hour {
			notes = append(notes, fmt.Sprintf("at %s on %s, %s", action.Time.UTC().Format(time.RFC3339), node.Name, action))
		}
	}
	if rescue.Warning != "" {
		notes = append(notes, "warning: on "+node.Name+", "+rescue.Warning)
	}
	return notes
}

// spaceExceeded is part of the error with which a full etcd refuses a write.
const spaceExceeded = "database space exceeded"

const howToMakeRoom = "A rescue pod makes room by itself within a few minutes. If there is none, run `kubeadm-operator node etcd recover` " +
	"on a control-plane node"

// whyFull returns a message if etcd refuses all writes, and otherwise "". No status can be stored then, so the evidence is a lease
// that nobody renews, and the logs that say why. A user who may not read those gets "".
func (k *connection) whyFull(ctx context.Context) string {
	const staleLease = 20 * time.Second
	lease, err := k.managerLease(ctx)
	if err != nil || lease.RenewTime == nil || time.Since(lease.RenewTime.Time) < staleLease {
		return ""
	}
	manager, err := k.manager(ctx)
	if err != nil || manager == nil {
		return ""
	}
	managers, _ := k.managerPods(ctx, manager)
	if !slices.ContainsFunc(managers, func(pod corev1.Pod) bool { return strings.Contains(k.lastLines(ctx, pod, 5), spaceExceeded) }) {
		return ""
	}
	const full = "etcd has reached its quota and refuses all writes, so this status is out of date. "
	rescuers, _ := k.rescuePods(ctx)
	for _, pod := range rescuers {
		if _, rest, found := strings.Cut(k.lastLines(ctx, pod, 1), plan.StillFull); found {
			return full + "The rescue pod on " + pod.Spec.NodeName + " has found that " + plan.StillFull + strings.TrimSpace(rest)
		}
	}
	return full + howToMakeRoom
}

// lastLines returns "" if the log cannot be read.
func (k *connection) lastLines(ctx context.Context, pod corev1.Pod, count int64) string {
	const limit = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	log, _ := k.podLog(ctx, pod, count)
	return string(log)
}
