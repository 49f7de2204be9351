package main

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func renewCommand(o *nodeOptions) *cobra.Command {
	request := plan.Request{
		Version: format.Request.Version(), ID: rand.Text(), Command: &v1alpha1.Command{RenewCertificates: &v1alpha1.NoOptions{}},
	}
	var noWait, kubelet bool
	cmd := &cobra.Command{
		Use:   "renew",
		Short: "Renew this node's certificates, including expired ones",
		Long: `Renew the same certificates as "kubeadm certs renew all", including expired ones. Then restart the components
that do not reload their certificates by themselves. This command works when the API server is down.

The exit codes are the same as for "kubeadm-operator node apply".`,
		Example: "  kubeadm-operator node renew --dry-run\n  kubeadm-operator node renew",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.kubeadmConfig != "" {
				config, err := cli.ParseInput(cmd, o.kubeadmConfig, kubeadm.ParseConfig)
				if err != nil {
					return err
				}
				request.Validity.Duration = config.CertificateValidity
			}
			host := o.host(cmd)
			if _, err := host.Read(); err != nil {
				// Read first, because taking the lock would create directories under a mistyped --root.
				return err
			}
			if kubelet {
				result, err := host.RenewKubeletCertificate(cmd.Context(), request.Validity.Duration)
				if err != nil {
					return err
				}
				return printResult(cmd, "kubelet", result)
			}
			if !noWait {
				request.Wait = plan.WaitFor(v1alpha1.Rollout{})
			}
			if request.DryRun {
				return printResult(cmd, "certificates", host.DryRun(cmd.Context(), request))
			}
			result, err := host.Apply(cmd.Context(), request)
			if err != nil {
				return fmt.Errorf("%w. The renewal may be unfinished, so run this command again", err)
			}
			return printResult(cmd, "certificates", result)
		},
	}
	cmd.Flags().StringVar(&o.kubeadmConfig, "kubeadm-config", "",
		"file with kubeadm's configuration, whose certificateValidityPeriod sets the lifetime of the new certificates (default: one year)")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only check that the certificates can be renewed, and write nothing")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "only write the files, without verifying (for a host on which no kubelet runs); it has no effect with --kubelet")
	cmd.Flags().BoolVar(&kubelet, "kubelet", false, "renew only the kubelet's client certificate, and restart the kubelet")
	cmd.MarkFlagsMutuallyExclusive("kubelet", "dry-run")
	return cmd
}
