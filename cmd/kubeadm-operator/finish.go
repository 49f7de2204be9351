package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func finishCommand(o *nodeOptions) *cobra.Command {
	var noRestart bool
	cmd := &cobra.Command{
		Use:   "finish",
		Short: "Verify or roll back a change that was interrupted",
		Long: `Verify or roll back a change that was interrupted, on a control-plane node or a worker. If it was a change of the
kubelet, the kubelet is restarted. The exit code is 0 if the change was kept or rolled back, or if there is none. It is 1 if
the change failed and could not be undone, or if the hold file keeps it from being finished, and 2 for an error.`,
		Example: "  kubeadm-operator node finish",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.finish(cmd, noRestart) },
	}
	cmd.Flags().BoolVar(&noRestart, "no-restart", false, "put back the earlier files of a kubelet, and leave its restart to you")
	return cmd
}

func (o *nodeOptions) finish(cmd *cobra.Command, noRestart bool) error {
	if _, err := os.Stat(o.root); err != nil {
		return err
	}
	var wait plan.Wait
	if !noRestart {
		wait = plan.WaitFor(v1alpha1.Rollout{})
	}
	host := o.host(cmd)
	results, err := host.FinishWithResults(cmd.Context(), wait)
	if err != nil {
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
	if slices.ContainsFunc(results, func(r plan.Result) bool { return r.Outcome == v1alpha1.OutcomeFailed }) {
		cli.Say(cmd, "a change has failed and the node did not recover, so repair it by hand")
		return cli.ErrDiffers
	}
	cli.Say(cmd, "no change is unfinished")
	return nil
}
