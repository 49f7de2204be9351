package plugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

type certificates struct {
	Nodes    map[string][]v1alpha1.CertificateStatus `json:"nodes"`
	Warnings []string                                `json:"warnings,omitempty"`
}

func certsListCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use: "list", Short: "Show when each certificate expires",
		Long:    "Show when each certificate expires, as of each node's last inspection. The exit code is 1 if one is due.",
		Example: "  kubectl kubeadm certs list", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			objects, err := k.state(cmd.Context())
			if err != nil {
				return err
			}
			all := certificates{Nodes: map[string][]v1alpha1.CertificateStatus{}, Warnings: objects.Cluster.Status.Certificates.Warnings}
			rows := []string{"NODE\tCERTIFICATE\tEXPIRES"}
			for _, node := range objects.Nodes {
				all.Nodes[node.Name] = node.Status.Certificates
				if len(node.Status.Certificates) == 0 {
					rows = append(rows, node.Name+"\t-\tnot inspected yet")
				}
				for _, c := range node.Status.Certificates {
					rows = append(rows, strings.Join([]string{node.Name, c.Name, cli.Expiry(ptr.Deref(c.Expires, metav1.Time{}).Time, c.Message)}, "\t"))
				}
			}
			if err := show(cmd, output, all, func() {
				table(cmd, rows)
				for _, warning := range all.Warnings {
					cli.Say(cmd, "%s", yellow.paint(cmd, "warning: "+warning))
				}
			}); err != nil || len(all.Warnings) == 0 {
				return err
			}
			return cli.ErrDiffers
		}),
	}
	output.addFlag(cmd)
	return cmd
}

func certsRenewCommand(k *connection) *cobra.Command {
	var selector string
	var s starting
	cmd := &cobra.Command{
		Use: "renew", Short: "Renew the certificates, one node at a time",
		Long: `Create an Operation that renews what "kubeadm certs renew all" would, one node at a time, and follow it.
A copy of admin.conf that you have made keeps its old date.`,
		Example: "  kubectl kubeadm certs renew --dry-run\n  kubectl kubeadm certs renew -l kubernetes.io/hostname=cp-2", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			nodes, err := nodeSelector(selector)
			if err != nil {
				return err
			}
			return k.startOperation(cmd, s, &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "renew-"},
				Spec:       v1alpha1.OperationSpec{RenewCertificates: &v1alpha1.RenewCertificatesOperation{NodeSelector: nodes}},
			})
		}),
	}
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "only the control-plane nodes with these labels")
	s.addFlags(cmd)
	return cmd
}

func nodeSelector(text string) (nodes v1alpha1.NodeSelector, err error) {
	parsed, err := metav1.ParseToLabelSelector(text)
	if err != nil {
		return nodes, fmt.Errorf("--selector: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(parsed.MatchLabels)) {
		nodes.MatchExpressions = append(nodes.MatchExpressions, v1alpha1.LabelRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{parsed.MatchLabels[key]}})
	}
	for _, requirement := range parsed.MatchExpressions {
		nodes.MatchExpressions = append(nodes.MatchExpressions, v1alpha1.LabelRequirement(requirement))
	}
	return nodes, nil
}
