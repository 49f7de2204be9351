package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

type certificates struct {
	Nodes map[string][]v1alpha1.CertificateStatus `json:"nodes"`
	// ProxyTokens has, for each node with a static kube-proxy, the time at which its token expires.
	ProxyTokens map[string]metav1.Time `json:"proxyTokens,omitempty"`
	// Outdated names the nodes whose certificates may have changed since the operator last read them.
	Outdated            []string `json:"outdated,omitempty"`
	Warnings            []string `json:"warnings,omitempty"`
	kubeletCertificates `json:",inline"`
}

// kubeletsTimeout is the default of --timeout with --read-kubelets.
const kubeletsTimeout = 10 * time.Minute

func certsListCommand(k *connection) *cobra.Command {
	var output format
	var timeout time.Duration
	var readKubelets bool
	cmd := &cobra.Command{
		Use: "list", Short: "Show when each certificate expires",
		Long: `Show when each certificate expires, as of each node's last inspection. If the operator is inspecting a node, as it does
after a renewal, this waits for the result. The exit code is 1 if a certificate is due for renewal or has another warning.

The kubelets' certificates are shown as they were last read, and do not affect the exit code. They are read when you
use --read-kubelets, or once a day with spec.certificates.readKubeletsDaily. Each reading runs a read-only Job on every node.`,
		Example: "  kubectl kubeadm certs list\n  kubectl kubeadm certs list --read-kubelets", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			if readKubelets {
				limit := kubeletsTimeout
				if cmd.Flags().Changed("timeout") {
					limit = timeout
				}
				if err := k.readKubelets(cmd, limit); err != nil {
					return err
				}
			}
			objects, err := k.awaitCertificates(cmd, timeout, v1alpha1.ReasonInspecting)
			if err != nil {
				return err
			}
			all := objects.certificates()
			all.kubeletCertificates, err = k.kubeletCertificates(cmd.Context(), objects)
			if err != nil {
				return err
			}
			if err := show(cmd, output, all, func() { printCertificates(cmd, objects, all) }); err != nil || len(all.Warnings) == 0 {
				return err
			}
			return cli.ErrDiffers
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", inspectionTimeout,
		"how long to wait for an inspection before listing the last known dates; 0 means no limit. The kubelets get 10m unless you set this")
	cmd.Flags().BoolVar(&readKubelets, "read-kubelets", false, "first have the operator read the kubelets' certificates on every node")
	output.addFlag(cmd)
	return cmd
}

// awaitCertificates waits until no control-plane node has one of the reasons, and the cluster's status has caught up with
// the nodes'. A timeout is not an error: the caller then gets the last state that was read.
func (k *connection) awaitCertificates(cmd *cobra.Command, timeout time.Duration, reasons ...string) (objects *state, _ error) {
	defer sayToStderr(cmd)()
	err := k.waitFor(cmd, timeout, func(ctx context.Context) (string, error) {
		latest, err := k.state(ctx)
		if err != nil {
			return "", err
		}
		objects = latest
		if nodes := objects.controlPlaneNodesWith(reasons...); len(nodes) > 0 {
			return listed("waiting for the operator to read the certificates on ", nodes), nil
		}
		if objects.certificateWarningsLag() {
			return "waiting for the operator to update the cluster's status", nil
		}
		return "", nil
	})
	if _, timedOut := errors.AsType[timeoutError](err); timedOut && objects != nil {
		return objects, nil
	}
	return objects, err
}

func (o *state) controlPlaneNodesWith(reasons ...string) (names []string) {
	for _, node := range o.Nodes {
		if len(node.Status.Components) > 0 && hasReason(node, reasons...) {
			names = append(names, node.Name)
		}
	}
	return names
}

// certificateWarningsLag reports whether the cluster's status still describes a certificate that no node has any more.
// The manager writes the cluster's status after the nodes'.
func (o *state) certificateWarningsLag() bool {
	first := o.Cluster.Status.Certificates.Expires
	return first != nil && !slices.ContainsFunc(o.Nodes, func(node v1alpha1.NodeConfiguration) bool {
		return slices.ContainsFunc(node.Status.Certificates, func(c v1alpha1.CertificateStatus) bool { return first.Equal(c.Expires) })
	})
}

func (o *state) certificates() certificates {
	all := certificates{
		Nodes: map[string][]v1alpha1.CertificateStatus{}, ProxyTokens: map[string]metav1.Time{},
		Outdated: o.controlPlaneNodesWith(v1alpha1.ReasonInspecting, v1alpha1.ReasonWriting, v1alpha1.ReasonNodeNotReady),
		Warnings: o.Cluster.Status.Certificates.Warnings,
	}
	for _, node := range o.Nodes {
		all.Nodes[node.Name] = node.Status.Certificates
		if expires := node.Status.Proxy.TokenExpires; expires != nil {
			all.ProxyTokens[node.Name] = *expires
		}
	}
	return all
}

func printCertificates(cmd *cobra.Command, objects *state, all certificates) {
	rows := []string{"NODE\tCERTIFICATE\tTYPE\tEXPIRES"}
	for _, node := range objects.Nodes {
		// The cluster's status names the control-plane nodes. No inspection is coming for any other node.
		isControlPlane := slices.ContainsFunc(objects.Cluster.Status.RelatedObjects, func(r v1alpha1.ObjectReference) bool {
			return r.Kind == "NodeConfiguration" && r.Name == node.Name
		})
		if isControlPlane && len(node.Status.Certificates) == 0 {
			rows = append(rows, row(node.Name, "", "", "not inspected yet"))
		}
		for _, c := range node.Status.Certificates {
			kind := "certificate"
			if c.Authority {
				kind = "CA"
			}
			rows = append(rows, row(node.Name, c.Name, kind, cli.Expiry(ptr.Deref(c.Expires, metav1.Time{}).Time, c.Message)))
		}
		rows = append(rows, all.rows(node.Name)...)
		if expires, found := all.ProxyTokens[node.Name]; found {
			rows = append(rows, row(node.Name, "kube-proxy", "token", cli.Expiry(expires.Time, "the operator renews it")))
		}
	}
	table(cmd, rows)
	cli.Say(cmd, "\n%s", all.note())
	for _, node := range all.Outdated {
		warning := fmt.Sprintf("warning: the dates for %s may be out of date. To see why, run `kubectl kubeadm status`", node)
		cli.Say(cmd, "%s", yellow.paint(cmd, warning))
	}
	for _, warning := range all.Warnings {
		cli.Say(cmd, "%s", yellow.paint(cmd, "warning: "+warning))
	}
}
