package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func restoreCommand(o *nodeOptions) *cobra.Command {
	var request manifestwriter.RestoreRequest
	var noWait bool
	cmd := &cobra.Command{
		Use:   "restore COMPONENT",
		Short: "Put a kept revision of a manifest back",
		Long: `Put a kept revision of a manifest back. "node inspect" lists them. The manifest that it replaces is kept too.
The exit codes are those of "node apply".`,
		Example: "  kubeadm-operator node restore kube-apiserver\n  kubeadm-operator node restore etcd --revision 3",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(v1alpha1.Components(), v1alpha1.Component(args[0])) {
				return fmt.Errorf("name one component of %s", v1alpha1.Components())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			host := o.host(cmd)
			if _, err := host.Read(); err != nil { // before the lock makes directories under a mistyped --root
				return err
			}
			request.Component = v1alpha1.Component(args[0])
			if !noWait {
				request.Wait = plan.WaitFor(v1alpha1.Rollout{})
			}
			result, err := host.Restore(cmd.Context(), request)
			if err != nil {
				return err
			}
			if result.Outcome == v1alpha1.OutcomeHeld {
				result.Message += "; --ignore-hold restores all the same"
			}
			return report(cmd, request.Component, result)
		},
	}
	cmd.Flags().IntVar(&request.Revision, "revision", 0, "the revision's number (default: the newest that differs from the manifest)")
	cmd.Flags().BoolVar(&request.IgnoreHold, "ignore-hold", false, "restore although the hold file exists, which then keeps the operator from undoing it")
	(*guardList)(&request.Waived).addFlag(cmd)
	cmd.Flags().BoolVar(&noWait, "no-wait", false, noWaitUsage)
	return cmd
}
