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
	request := plan.Request{Version: format.Request.Version(), ID: rand.Text(), Command: &v1alpha1.Command{RenewCertificates: &v1alpha1.NoOptions{}}}
	var noWait bool
	cmd := &cobra.Command{
		Use:   "renew",
		Short: "Renew the certificates, expired ones too, and restart what must be",
		Long: `Renew what "kubeadm certs renew all" would, expired certificates too, and restart what does not reload them.
It needs no API. The exit codes are those of "node apply".`,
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
			if _, err := host.Read(); err != nil { // before the lock makes directories under a mistyped --root
				return err
			}
			if !noWait {
				request.Wait = plan.WaitFor(v1alpha1.Rollout{})
			}
			if request.DryRun {
				return report(cmd, "certificates", host.DryRun(cmd.Context(), request))
			}
			result, err := host.Apply(cmd.Context(), request)
			if err != nil {
				return fmt.Errorf("%w; the renewal may be unfinished, so run it again", err)
			}
			return report(cmd, "certificates", result)
		},
	}
	cmd.Flags().StringVar(&o.kubeadmConfig, "kubeadm-config", "", "kubeadm's configuration, for its certificateValidityPeriod (default: a year)")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only make the checks")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "only write, where no kubelet runs: nothing is verified")
	return cmd
}
