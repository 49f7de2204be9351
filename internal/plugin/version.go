package plugin

import (
	"cmp"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

type versions struct {
	Plugin string `json:"plugin"`
	// Operator is the manager's image.
	Operator string `json:"operator,omitempty"`
}

func versionCommand(k *connection, version string) *cobra.Command {
	var output format
	var clientOnly bool
	cmd := &cobra.Command{
		Use: "version", Short: "Print the plugin's version and the operator's image",
		Example: "  kubectl kubeadm version --client", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			found := versions{Plugin: version}
			if !clientOnly {
				found.Operator, err = k.operatorImage(cmd)
			}
			return cmp.Or(show(cmd, output, found, func() {
				cli.Say(cmd, "Plugin: %s", found.Plugin)
				if found.Operator != "" {
					cli.Say(cmd, "Operator: %s", found.Operator)
				}
			}), err)
		},
	}
	cmd.Flags().BoolVar(&clientOnly, "client", false, "print only the plugin's version; no cluster is needed")
	output.addFlag(cmd)
	return cmd
}

func (k *connection) operatorImage(cmd *cobra.Command) (string, error) {
	if err := k.open(); err != nil {
		return "", err
	}
	manager, err := k.requireManager(cmd.Context())
	if err != nil {
		return "", err
	}
	return manager.Spec.Template.Spec.Containers[0].Image, nil
}
