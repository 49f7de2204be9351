package main

import (
	"os"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func finishCommand(o *nodeOptions) *cobra.Command {
	var noWait bool
	cmd := &cobra.Command{
		Use:   "finish",
		Short: "Verify or roll back a change that was interrupted",
		Long: `Verify or roll back a change that was interrupted, on a control-plane node or a worker. If it was a change of the
kubelet, the kubelet is restarted. The exit code is 0 if no change is left unfinished, 1 if the node is held, and 2 for an error.`,
		Example: "  kubeadm-operator node finish",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.finish(cmd, noWait) },
	}
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "roll a change of the kubelet back without restarting the kubelet")
	return cmd
}

func (o *nodeOptions) finish(cmd *cobra.Command, noWait bool) error {
	if _, err := os.Stat(o.root); err != nil {
		return err
	}
	var wait plan.Wait
	if !noWait {
		wait = plan.WaitFor(v1alpha1.Rollout{})
	}
	host := o.host(cmd)
	if err := host.Finish(cmd.Context(), wait); err != nil {
		return err
	}
	left, err := host.Unfinished()
	if err != nil {
		return err
	}
	if left != "" {
		cli.Say(cmd, "the change of %s is still unfinished, because %s exists: remove it, and run this again", left, plan.HoldFile)
		return cli.ErrDiffers
	}
	cli.Say(cmd, "no change is unfinished")
	return nil
}
