package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

const fieldOwner = "kubectl-kubeadm"

var (
	errNoKubeconfig = errors.New("no kubeconfig names a cluster. Set KUBECONFIG or use --kubeconfig. " +
		"On a control-plane node, kubeadm's kubeconfig is /etc/kubernetes/admin.conf")
	errNoOperator = errors.New("the operator is not installed in this cluster. To install it, run `kubectl kubeadm install`")
	errNoCluster  = errors.New("there is no ClusterConfiguration. Either it was deleted, or the operator has not adopted the cluster yet. " +
		"To find out which, run `kubectl -n " + deploy.Namespace + " get events`")
)

// connection is a client for the cluster that kubectl's flags select.
type connection struct {
	flags  *genericclioptions.ConfigFlags
	config *rest.Config
	client.Client
	// earlier is the cache of earlierSteps.
	earlier map[string][]step
}

// connected returns a command's RunE, which first opens the connection.
func (k *connection) connected(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := k.open(); err != nil {
			return err
		}
		return run(cmd, args)
	}
}

func (k *connection) open() (err error) {
	k.config, err = k.flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errNoKubeconfig
	} else if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	// Without a kubeconfig, kubectl's loader falls back to a port on localhost. Report that instead of connecting there.
	raw, err := k.flags.ToRawKubeConfigLoader().RawConfig()
	if err == nil && *k.flags.APIServer == "" && k.config.Host == clientcmd.ClusterDefaults.Server &&
		raw.Contexts[cmp.Or(*k.flags.Context, raw.CurrentContext)] == nil {
		return errNoKubeconfig
	}
	k.config.Timeout = cmp.Or(k.config.Timeout, 20*time.Second)
	k.config.QPS = -1
	k.config.WarningHandler = rest.NoWarnings{}
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return err
	}
	k.Client, err = client.New(k.config, client.Options{Scheme: kinds, FieldOwner: fieldOwner})
	return err
}

// manager returns the operator's Deployment, or nil.
func (k *connection) manager(ctx context.Context) (*appsv1.Deployment, error) {
	manager := &appsv1.Deployment{}
	if err := k.Get(ctx, client.ObjectKey{Namespace: deploy.Namespace, Name: deploy.Manager}, manager); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return manager, nil
}

func (k *connection) cluster(ctx context.Context) (*v1alpha1.ClusterConfiguration, error) {
	config := &v1alpha1.ClusterConfiguration{}
	if err := k.Get(ctx, client.ObjectKey{Name: v1alpha1.ClusterName}, config); apierrors.IsNotFound(err) {
		return nil, errNoCluster
	} else if err != nil {
		return nil, err
	}
	return config, nil
}

// state holds the ClusterConfiguration and the NodeConfigurations, read together.
type state struct {
	Cluster *v1alpha1.ClusterConfiguration
	Nodes   []v1alpha1.NodeConfiguration
}

func (k *connection) state(ctx context.Context) (*state, error) {
	cluster, err := k.cluster(ctx)
	if err != nil {
		return nil, err
	}
	var nodes v1alpha1.NodeConfigurationList
	if err := k.List(ctx, &nodes); err != nil {
		return nil, err
	}
	return &state{cluster, nodes.Items}, nil
}

func (o *state) filePaths() []string {
	specs := []*v1alpha1.ControlPlane{&o.Cluster.Spec.ControlPlane}
	for i := range o.Nodes {
		specs = append(specs, &o.Nodes[i].Spec.ControlPlane)
	}
	return effective.AllFilePaths(specs...)
}

// completeNodes gives shell completion for an argument that names a node.
func (k *connection) completeNodes(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var nodes v1alpha1.NodeConfigurationList
	if k.open() == nil && k.List(cmd.Context(), &nodes) == nil {
		for _, node := range nodes.Items {
			names = append(names, node.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// requireManager is like manager, but returns an error if the operator is not installed.
func (k *connection) requireManager(ctx context.Context) (*appsv1.Deployment, error) {
	manager, err := k.manager(ctx)
	if manager == nil {
		return nil, cmp.Or(err, errNoOperator)
	}
	return manager, nil
}

// lacksClusterConfiguration reports whether an error says that the object or its CRD does not exist.
func lacksClusterConfiguration(err error) bool {
	return errors.Is(err, errNoCluster) || meta.IsNoMatchError(err)
}

// podLog returns the last lines of the log of a pod's first container.
func (k *connection) podLog(ctx context.Context, pod corev1.Pod, lines int64) ([]byte, error) {
	core, err := corev1client.NewForConfig(k.config)
	if err != nil {
		return nil, err
	}
	options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: &lines}
	return core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
}
