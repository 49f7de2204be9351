package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

type installOptions struct {
	version     string
	image       string
	pullSecrets []string
	dryRun      bool
	timeout     time.Duration
	output      format
}

func installCommand(k *connection, version string) *cobra.Command {
	o := &installOptions{version: version}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the operator, and wait until it has adopted the cluster",
		Long: `Install the operator, and wait until it has adopted the cluster. No manifest changes, and nothing restarts.
If the operator is already installed, this upgrades it to the plugin's version. The image repository, the pull secrets and the
metrics address are kept. If Helm manages the operator, this changes nothing, and prints the Helm command to use.`,
		Example: `  kubectl kubeadm install --image registry.example.org/kubeadm-operator:` + version + ` --image-pull-secret registry
  kubectl kubeadm install --dry-run > install.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := name.ParseReference(o.image); cmd.Flags().Changed("image") && err != nil {
				return fmt.Errorf("--image %q is not a valid image name", o.image)
			}
			if o.dryRun {
				return o.print(cmd)
			}
			if err := k.open(); err != nil {
				return err
			}
			return o.install(cmd, k)
		},
	}
	cmd.Flags().StringVar(&o.image, "image", "", "the operator's image (default "+defaultImage(version)+", which must already be on the nodes)")
	cmd.Flags().StringSliceVar(&o.pullSecrets, "image-pull-secret", nil, "Secret in "+deploy.Namespace+" for pulling the image")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only print the manifests; no cluster is needed")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 5*time.Minute, "how long to wait for the manager to start, and then for the adoption")
	o.output.addFlag(cmd)
	return cmd
}

func (o *installOptions) print(cmd *cobra.Command) error {
	objects, err := manifests(o.podAdjustment(nil, true))
	if err != nil {
		return err
	}
	var printed []runtime.Object
	for _, object := range objects {
		printed = append(printed, object)
	}
	return printObjects(cmd, o.output, printed)
}

func (o *installOptions) install(cmd *cobra.Command, k *connection) error {
	ctx := cmd.Context()
	if o.output != "" {
		return errors.New("--output works only with --dry-run")
	}
	survey, err := reconciler.SurveyCluster(ctx, k)
	if err != nil {
		return fmt.Errorf("nothing was installed: %w", err)
	}
	cli.Say(cmd, "Found Kubernetes %s, built by kubeadm. Control-plane nodes: %d", survey.Kubeadm.KubernetesVersion, len(survey.Mirrors))
	existing, err := k.manager(ctx)
	if err != nil {
		return err
	}
	if release := releaseOf(existing); release != nil {
		return release.refuseInstall()
	}
	objects, err := manifests(o.podAdjustment(existing, cmd.Flags().Changed("image-pull-secret")))
	if err != nil {
		return err
	}
	// Create only the namespace first, so that the user can put a missing pull secret into it.
	at := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "Namespace" })
	if err := k.applyAll(ctx, objects[at]); err != nil {
		return err
	}
	if err := o.checkPullSecrets(ctx, k); err != nil {
		return err
	}
	paused, err := k.pauseLeftoverSpecs(cmd, existing)
	if err != nil {
		return err
	}
	if err := k.applyAll(ctx, slices.Delete(objects, at, at+1)...); err != nil {
		return err
	}
	cli.Say(cmd, "Applied the manifests, with image %s", o.image)
	if err := k.waitFor(cmd, o.timeout, k.managerStarted); err != nil {
		return err
	}
	if err := k.waitFor(cmd, o.timeout, k.adopted); err != nil {
		return err
	}
	if paused {
		if err := k.resumeIfInSync(cmd, o.timeout); err != nil {
			return err
		}
	}
	return k.printFindings(cmd)
}

// pauseLeftoverSpecs pauses the rollout if an earlier install has left its specs behind. Otherwise those specs would undo
// any manual edit that was made since the uninstall.
func (k *connection) pauseLeftoverSpecs(cmd *cobra.Command, manager *appsv1.Deployment) (paused bool, err error) {
	config, err := k.cluster(cmd.Context())
	if lacksClusterConfiguration(err) {
		return false, nil
	}
	if err != nil || manager != nil || config.Spec.Rollout.Paused || config.Status.ObservedGeneration == 0 {
		return false, err
	}
	return true, k.edit(cmd, nil, func(s spec) (string, error) {
		*s.paused = true
		return "Found the specs of an earlier install, and paused the rollout until they are compared with the nodes", nil
	})
}

func (k *connection) resumeIfInSync(cmd *cobra.Command, timeout time.Duration) error {
	objects, err := k.state(cmd.Context())
	if err != nil {
		return err
	}
	if !objects.summary().Ready {
		cli.Say(cmd, "The rollout stays paused, because the cluster is not Ready with these specs. To keep a node's current settings, run "+
			"`kubectl kubeadm adopt NODE`. To apply the specs to the nodes, run `kubectl kubeadm rollout resume`")
		return nil
	}
	if err := k.edit(cmd, nil, func(s spec) (string, error) {
		*s.paused = false
		return "The nodes match the specs, so the rollout is no longer paused", nil
	}); err != nil {
		return err
	}
	return k.waitFor(cmd, timeout, k.adopted)
}

// podAdjustment returns a function that applies the options to the manager's Pod. In an upgrade, an option that was not
// given keeps its value from the existing Deployment.
func (o *installOptions) podAdjustment(existing *appsv1.Deployment, secretsGiven bool) func(*corev1.PodSpec) {
	if existing != nil {
		o.keepFrom(existing, secretsGiven)
	}
	o.image = cmp.Or(o.image, defaultImage(o.version))
	return func(pod *corev1.PodSpec) {
		manager := &pod.Containers[0]
		manager.Image = o.image
		for _, name := range o.pullSecrets {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
		}
		if existing != nil { // An upgrade must not open a port that was closed.
			staticpod.SetFlag(manager, "metrics-address", staticpod.FlagValues(&existing.Spec.Template.Spec.Containers[0], "metrics-address"))
		}
	}
}

func (o *installOptions) keepFrom(existing *appsv1.Deployment, secretsGiven bool) {
	pod := existing.Spec.Template.Spec
	o.image = cmp.Or(o.image, kubeadm.ImageName(pod.Containers[0].Image)+":"+o.version)
	for _, secret := range pod.ImagePullSecrets {
		if !secretsGiven {
			o.pullSecrets = append(o.pullSecrets, secret.Name)
		}
	}
}

func (o *installOptions) checkPullSecrets(ctx context.Context, k *connection) error {
	for _, secret := range o.pullSecrets {
		if err := k.Get(ctx, client.ObjectKey{Namespace: deploy.Namespace, Name: secret}, &corev1.Secret{}); apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace is ready, but the pull secret does not exist. Create the Secret, then run this command again:\n"+
				"  kubectl -n %s create secret docker-registry %s --docker-server=HOST --docker-username=USER --docker-password=PASSWORD",
				deploy.Namespace, secret)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (k *connection) applyAll(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := k.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (k *connection) managerPods(ctx context.Context, manager *appsv1.Deployment) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := k.List(ctx, &pods, client.InNamespace(deploy.Namespace), client.MatchingLabels(manager.Spec.Selector.MatchLabels))
	// Ignore pods that have ended. An evicted pod stays in the API until somebody deletes it.
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

func (k *connection) managerStarted(ctx context.Context) (string, error) {
	manager, err := k.requireManager(ctx)
	if err != nil {
		return "", err
	}
	pods, err := k.managerPods(ctx, manager)
	if s := manager.Status; err == nil && s.ObservedGeneration == manager.Generation && s.AvailableReplicas > 0 && s.UpdatedReplicas == s.Replicas {
		return k.managerLeads(ctx, pods)
	}
	for _, pod := range pods {
		for _, c := range pod.Status.ContainerStatuses {
			waiting := c.State.Waiting
			image := manager.Spec.Template.Spec.Containers[0].Image
			if waiting != nil && strings.Contains(waiting.Reason, "Image") && pod.Spec.Containers[0].Image == image {
				return fmt.Sprintf("Node %s cannot pull %s. Load the image on the control-plane nodes, "+
					"or run this command again with --image and --image-pull-secret. The kubelet reports: %s",
					pod.Spec.NodeName, image, waiting.Message), nil
			}
		}
	}
	return "Waiting for the manager to start", err
}

// managerLease returns the lease with which the managers elect their leader. It is empty if there has been no leader yet.
func (k *connection) managerLease(ctx context.Context) (coordinationv1.LeaseSpec, error) {
	var lease coordinationv1.Lease
	err := k.Get(ctx, client.ObjectKey{Namespace: deploy.Namespace, Name: deploy.Manager}, &lease)
	return lease.Spec, client.IgnoreNotFound(err)
}

// managerLeads waits until a current manager has renewed the lease. The Deployment's status is not enough, because a
// manager that crashes right after it starts also counts as available for a moment.
func (k *connection) managerLeads(ctx context.Context, pods []corev1.Pod) (string, error) {
	s, err := k.managerLease(ctx)
	renewed := s.AcquireTime != nil && s.RenewTime != nil && s.RenewTime.Sub(s.AcquireTime.Time) > time.Second
	if renewed && slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && ptr.Deref(s.HolderIdentity, "") == pod.Name
	}) {
		return "", nil
	}
	return "Waiting for the manager to become the leader", err
}

func (k *connection) adopted(ctx context.Context) (string, error) {
	const waiting = "Waiting for the operator to adopt the cluster. If this takes long, run `kubectl -n " + deploy.Namespace + " get events`"
	s, err := k.summary(ctx)
	switch {
	case lacksClusterConfiguration(err):
		return waiting, nil
	case err != nil:
		return "", err
	case slices.Contains([]string{
		reasonUnseen, reasonNoManager, v1alpha1.ReasonInspecting, v1alpha1.ReasonStarting, v1alpha1.ReasonQueued, v1alpha1.ReasonRetrying,
	}, s.Reason):
		return waiting, nil
	}
	return "", nil
}

func (k *connection) printFindings(cmd *cobra.Command) error {
	objects, err := k.state(cmd.Context())
	if err != nil {
		return err
	}
	list := func(settings v1alpha1.ControlPlane) string {
		return strings.Join(changedFields(v1alpha1.ControlPlane{}, settings), "; ")
	}
	cli.Say(cmd, "Beyond kubeadm's defaults, the cluster has %s", cmp.Or(list(objects.Cluster.Spec.ControlPlane), "nothing"))
	for _, node := range objects.Nodes {
		if own := list(node.Spec.ControlPlane); own != "" {
			cli.Say(cmd, "Node %s has %s", node.Name, own)
		}
	}
	cli.Say(cmd, "")
	s := objects.summary()
	k.addNodes(cmd.Context(), s)
	s.print(cmd)
	if !s.Ready {
		return cli.ErrDiffers
	}
	return nil
}
