package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func importCommand(k *connection) *cobra.Command {
	output := format("yaml")
	var file string
	var mirrors bool
	cmd := &cobra.Command{
		Use:   "import [-f KUBEADM_CONFIG]",
		Short: "Print the live settings, or a kubeadm config file, as objects that you can keep in git",
		Long: `Print the live settings as objects that you can keep in git: the ClusterConfiguration, and each NodeConfiguration that has settings.
If the operator is not installed, the settings come from kubeadm-config and the mirror pods. With -f they come from that file, and no
cluster is needed. The values of environment variables, patches and inline files are printed in full, so check them for secrets.`,
		Example: "  kubectl kubeadm import > cluster.yaml\n  kubectl kubeadm import -f kubeadm.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var found *state
			if cmd.Flags().Changed("filename") {
				found, err = cli.ParseInput(cmd, file, func(name string, data []byte) (*state, error) { return fromKubeadm(cmd, name, data) })
			} else if err = k.open(); err == nil {
				found, err = k.state(cmd.Context())
			}
			if err == nil && mirrors || lacksClusterConfiguration(err) {
				cmd.PrintErrln("warning: this comes from the mirror pods. Admission may have changed them, and they do not show files or patches")
				found, err = k.fromMirrors(cmd.Context(), found)
			}
			if err != nil {
				return err
			}
			return printObjects(cmd, output, found.forGit())
		},
	}
	cmd.Flags().StringVarP(&file, "filename", "f", "",
		"kubeadm's configuration, v1beta3 or v1beta4, or a dump of its ConfigMap; - is standard input")
	cmd.Flags().BoolVar(&mirrors, "from-mirrors", false, "print the settings of the running pods, even where they differ from the specs")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-mirrors")
	output.addFlag(cmd)
	return cmd
}

// specFieldOf says where the settings of the other documents in a kubeadm configuration belong. They are not imported,
// because such a document often lists every default of the release that wrote it, and the spec would then pin those values.
var specFieldOf = map[string]string{"KubeletConfiguration": "spec.kubelet.config", "KubeProxyConfiguration": "spec.proxy.config"}

func fromKubeadm(cmd *cobra.Command, name string, data []byte) (*state, error) {
	config, err := kubeadm.ParseConfig(name, data)
	if err != nil {
		return nil, err
	}
	if err := kubeadm.CheckFields(name, data); err != nil {
		return nil, err
	}
	if err := cli.CheckKubeadmSettings(name, &config.Settings); err != nil {
		return nil, err
	}
	for _, kind := range kubeadm.Kinds(data) {
		if field, found := specFieldOf[kind]; found {
			cmd.PrintErrf("warning: the %s in %s was left out. Copy the settings that the operator should keep into %s\n", kind, name, field)
		}
	}
	return &state{Cluster: &v1alpha1.ClusterConfiguration{Spec: v1alpha1.ClusterConfigurationSpec{ControlPlane: config.Settings}}}, nil
}

// fromMirrors takes only spec.etcd.backup from the live specs, because no pod shows it. live may be nil.
func (k *connection) fromMirrors(ctx context.Context, live *state) (*state, error) {
	survey, err := reconciler.SurveyCluster(ctx, k)
	if err != nil {
		return nil, err
	}
	var nodes []effective.Node
	for _, name := range slices.Sorted(maps.Keys(survey.Mirrors)) {
		nodes = append(nodes, effective.NewNode(name, survey.Mirrors[name], survey.Kubeadm))
	}
	found := &state{Cluster: &v1alpha1.ClusterConfiguration{}}
	found.Cluster.Spec.ControlPlane = effective.AdoptCluster(survey.Kubeadm, nodes)
	if live != nil {
		found.Cluster.Spec.Etcd.Backup = live.Cluster.Spec.Etcd.Backup
	}
	for _, node := range nodes {
		own, failed := node.Adopt(&found.Cluster.Spec.ControlPlane)
		for component, why := range failed {
			err = errors.Join(err, fmt.Errorf("%s on %s cannot be imported: %w", component, node.Facts.NodeName, why))
		}
		found.Nodes = append(found.Nodes, v1alpha1.NodeConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: node.Facts.NodeName}, Spec: v1alpha1.NodeConfigurationSpec{ControlPlane: own},
		})
	}
	return found, err
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

// forGit returns the specs without default values. It also omits the fields that steer a single rollout, because every
// later apply would reset them.
func (o *state) forGit() []runtime.Object {
	spec := *o.Cluster.Spec.DeepCopy()
	var defaults v1alpha1.Rollout
	defaults.Default()
	r := &spec.Rollout
	r.Paused = false
	r.Approvals = nil
	r.Retry = ""
	r.Confirmed = ""
	r.AcceptRestore = ""
	r.AllowUnsafe = nil
	dropDefault(&r.Mode, defaults.Mode)
	dropDefault(&r.DriftPolicy, defaults.DriftPolicy)
	dropDefault(&r.Timeout, defaults.Timeout)
	dropDefault(&r.MinReadySeconds, defaults.MinReadySeconds)
	dropDefault(&r.BalancerTimeout, defaults.BalancerTimeout)
	dropDefault(&r.APIServerStrategy, defaults.APIServerStrategy)
	dropDefault(&spec.UpdateKubeadmConfig, new(true))
	objects := []runtime.Object{&v1alpha1.ClusterConfiguration{
		TypeMeta: typeOf("ClusterConfiguration"), ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ClusterName}, Spec: spec,
	}}
	for _, node := range o.Nodes {
		if len(changedFields(v1alpha1.ControlPlane{}, node.Spec.ControlPlane)) > 0 {
			objects = append(objects, &v1alpha1.NodeConfiguration{
				TypeMeta: typeOf("NodeConfiguration"), ObjectMeta: metav1.ObjectMeta{Name: node.Name},
				Spec: v1alpha1.NodeConfigurationSpec{ControlPlane: node.Spec.ControlPlane},
			})
		}
	}
	return objects
}

func dropDefault[T any](value *T, fallback T) {
	if equality.Semantic.DeepEqual(*value, fallback) {
		var zero T
		*value = zero
	}
}

// printObjects prints YAML documents, or a List in JSON.
func printObjects(cmd *cobra.Command, output format, objects []runtime.Object) error {
	if output == "json" {
		list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
		for _, object := range objects {
			list.Items = append(list.Items, runtime.RawExtension{Object: object})
		}
		return show(cmd, output, list, nil)
	}
	for i, object := range objects {
		if i > 0 {
			cli.Say(cmd, "---")
		}
		if err := show(cmd, "yaml", object, nil); err != nil {
			return err
		}
	}
	return nil
}
