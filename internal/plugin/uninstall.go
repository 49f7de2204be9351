package plugin

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func uninstallCommand(k *connection) *cobra.Command {
	var purge bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the operator, and leave the control plane as it is",
		Long: `Remove the manager, its permissions and the rescue pods, after any change in progress has finished.
No manifest of the control plane changes, and nothing restarts.
The specs and the namespace are kept, so that a later install can use them again.
If Helm manages the operator, only --purge works, because Helm cannot purge. Otherwise use "helm uninstall".`,
		Example: "  kubectl kubeadm uninstall\n  kubectl kubeadm import > cluster.yaml && kubectl kubeadm uninstall --purge",
		Args:    cobra.NoArgs,
		RunE:    k.connected(func(cmd *cobra.Command, _ []string) error { return k.uninstall(cmd, purge, timeout) }),
	}
	cmd.Flags().BoolVar(&purge, "purge", false,
		"also remove the CRDs and the specs, each node's state directory and its backups, and the namespace")
	cmd.Flags().DurationVar(&timeout, "timeout", 15*time.Minute, "how long to wait at each step")
	return cmd
}

func (k *connection) uninstall(cmd *cobra.Command, purge bool, timeout time.Duration) error {
	ctx := cmd.Context()
	manager, err := k.manager(ctx)
	if err != nil {
		return err
	}
	if manager == nil {
		return errors.New("the operator is not installed in this cluster. " +
			"To remove what an earlier install has left behind, install the operator again and then run `kubectl kubeadm uninstall --purge`")
	}
	release := releaseOf(manager)
	if release != nil && !purge {
		return release.refuseUninstall()
	}
	var static corev1.NodeList
	files, err := k.deliveredFiles(ctx)
	if err := errors.Join(err, k.List(ctx, &static, client.HasLabels{v1alpha1.ProxyLabel})); err != nil {
		return err
	}
	removal := &reconciler.Removal{Client: k, Manager: &corev1.Pod{Spec: manager.Spec.Template.Spec}}
	removal.Manager.Namespace = deploy.Namespace
	// The Deployment is only scaled to zero for now. A purge needs its image, and an interrupted uninstall can be repeated only while
	// it exists.
	if err := k.Patch(ctx, manager, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`))); err != nil {
		return err
	}
	if err := k.awaitStoppedManager(cmd, manager, removal, timeout); err != nil {
		next := "Run `kubectl kubeadm uninstall` again to finish, or `kubectl kubeadm install` to start the manager again."
		if release != nil {
			next = "Run `kubectl kubeadm uninstall --purge` again to finish, or scale its Deployment up to start the manager again."
		}
		cmd.PrintErrln("The manager has been stopped.", next) // The error is not shown in full after an interrupt.
		return err
	}
	var unreachable, sources, stillRescued []string
	if !purge { // A purge removes the rescue pods with everything else.
		stillRescued, err = k.removeRescuePods(cmd, removal, timeout)
		if err != nil {
			return err
		}
	}
	if purge {
		if err := k.waitFor(cmd, timeout, func(ctx context.Context) (_ string, err error) {
			var running []string
			running, unreachable, err = removal.Purge(ctx)
			return listed("Removing ", running), err
		}); err != nil {
			return err
		}
		sources, err = removal.Forget(ctx)
		if err != nil {
			return err
		}
	}
	// The namespace may hold the only copy of an encryption key outside the nodes.
	stays := map[string]bool{"CustomResourceDefinition": !purge, "Namespace": !purge || len(sources) > 0}
	if err := k.deleteManifests(ctx, stays); err != nil {
		return err
	}
	cli.Say(cmd, "The operator is removed. What stays:\n- on the nodes, the manifests as they are%s\n"+
		"- the settings in kubeadm-config, and what Addons have installed", listed(", and ", files))
	if len(static.Items) > 0 {
		cli.Say(cmd, "- a static kube-proxy on %d nodes, whose tokens are no longer renewed. "+
			"Before the tokens expire, install the operator again with the same spec.proxy, and then set spec.proxy.mode to DaemonSet. "+
			"Until then, run `kubeadm upgrade` with --skip-phases=addon/kube-proxy", len(static.Items))
	}
	for _, where := range stillRescued {
		cli.Say(cmd, "- the rescue pod on %s. To remove it, delete /etc/kubernetes/manifests/%s.yaml there", where, plan.RescuePodName)
	}
	if !purge {
		cli.Say(cmd, "- on the nodes, %s with the backups\n- the specs, and namespace %s", effective.StateDir, deploy.Namespace)
		return nil
	}
	if len(unreachable) > 0 {
		cli.Say(cmd, "- %s on %s, because no Job could run there to remove it", effective.StateDir, strings.Join(unreachable, ", "))
	}
	if len(sources) > 0 {
		cli.Say(cmd, "- namespace %s, because it contains your %s. Make a copy before you delete the namespace",
			deploy.Namespace, strings.Join(sources, ", "))
	}
	if release != nil {
		cli.Say(cmd, "- Helm's record of the release, for as long as namespace %s exists. To remove it, run %s",
			release.namespace, release.uninstallCommand())
	}
	return nil
}

// listed returns the prefix followed by the items, or "" if there are no items.
func listed(prefix string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return prefix + strings.Join(items, ", ")
}

// deliveredFiles returns the paths of the files that the specs put on the nodes.
func (k *connection) deliveredFiles(ctx context.Context) ([]string, error) {
	objects, err := k.state(ctx)
	if lacksClusterConfiguration(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return objects.filePaths(), nil
}

func (k *connection) awaitStoppedManager(cmd *cobra.Command, manager *appsv1.Deployment, removal *reconciler.Removal, timeout time.Duration) error {
	return k.waitFor(cmd, timeout, func(ctx context.Context) (string, error) {
		pods, err := k.managerPods(ctx, manager)
		if err != nil {
			return "", err
		}
		lease, err := k.managerLease(ctx)
		if err != nil {
			return "", err
		}
		if active := activeManagers(pods, lease, time.Now()); len(active) > 0 {
			return listed("Waiting for the manager to stop: ", active), nil
		}
		running, err := removal.Writers(ctx)
		return listed("Waiting for ", running), err
	})
}

// activeManagers names the Pods whose managers may still act. A Pod on a node that is down is never removed, so a Pod
// that is past its grace period counts only while it renews the lease.
func activeManagers(pods []corev1.Pod, lease coordinationv1.LeaseSpec, now time.Time) (names []string) {
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	renewed := lease.RenewTime != nil && now.Before(lease.RenewTime.Add(duration))
	for _, pod := range pods {
		overdue := pod.DeletionTimestamp != nil && now.After(pod.DeletionTimestamp.Time)
		leads := renewed && ptr.Deref(lease.HolderIdentity, "") == pod.Name
		if !overdue || leads {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (k *connection) deleteManifests(ctx context.Context, stays map[string]bool) error {
	objects, err := manifests(func(*corev1.PodSpec) {})
	if err != nil {
		return err
	}
	for _, object := range objects {
		if !stays[object.GetKind()] {
			err = errors.Join(err, client.IgnoreNotFound(k.Delete(ctx, object)))
		}
	}
	return err
}
