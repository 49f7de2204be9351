package plugin

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func exportCommand(k *connection) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:     "export [NODE]",
		Short:   "Pack the delivered files for a control-plane node that is to join",
		Long:    "Pack the cluster's delivered files, and those of a NodeConfiguration that waits for its node, as a gzipped tar. It may hold keys.",
		Example: "  kubectl kubeadm files export | ssh cp-4 sudo tar -xz -C /",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			files, err := k.files(cmd, args)
			if err != nil {
				return err
			}
			return writeArchive(cmd, to, files)
		}),
	}
	cmd.Flags().StringVar(&to, "to", "-", "new file to write; - is standard output")
	return cmd
}

func (k *connection) files(cmd *cobra.Command, node []string) (map[string][]byte, error) {
	objects, err := k.state(cmd.Context())
	if err != nil {
		return nil, err
	}
	s, err := k.summary(cmd.Context())
	if err != nil {
		return nil, err
	}
	// A node that joined with the end of an encryption change would write with a key that the others may lack.
	if !s.Ready {
		return nil, errors.New("the files are exported only once they run everywhere, and the cluster is not Ready: " + s.Message)
	}
	cluster, own := &objects.Cluster.Spec.ControlPlane, &v1alpha1.ControlPlane{}
	if len(node) > 0 {
		s, err := k.spec(cmd.Context(), node)
		if apierrors.IsNotFound(err) {
			cmd.PrintErrf("%s has no NodeConfiguration, so these are the cluster's files alone\n", node[0])
		} else if err != nil {
			return nil, err
		}
		own = s.settings
	}
	sources, err := reconciler.Sources(cmd.Context(), k, deploy.Namespace, cluster, own)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, component := range v1alpha1.Components() {
		target, err := effective.Target{Settings: effective.Merge(*cluster.For(component), *own.For(component))}.Resolve(sources)
		if err != nil {
			return nil, err
		}
		for path, data := range target.Contents.Data() {
			files[strings.TrimPrefix(path, "/")] = data
		}
	}
	return files, nil
}
