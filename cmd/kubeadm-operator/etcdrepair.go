package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func etcdRecoverCommand(o *nodeOptions) *cobra.Command {
	return &cobra.Command{
		Use:   "recover",
		Short: "Make an etcd that has reached its quota take writes again",
		Long: `End etcd's alarm NOSPACE. The command drops etcd's history, defragments one member at a time, clears the alarm, and checks
that a write succeeds. Run it on one control-plane node: it reaches the other members over the network. No object is lost.

The exit code is 0 if etcd takes writes, 1 if it is still full, and 2 for an error.`,
		Example: "  kubeadm-operator node etcd recover",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := o.host(cmd).EndNoSpace(cmd.Context())
			if err != nil {
				return err
			}
			return printResult(cmd, "etcd", result)
		},
	}
}

func etcdReplaceCommand(o *nodeOptions) *cobra.Command {
	var via string
	var yes bool
	cmd := &cobra.Command{
		Use:   "replace --via ADDRESS",
		Short: "Give this node's etcd member a fresh copy of the data from the other members",
		Long: `Remove this node's etcd member from the cluster, set its data aside, and add the member again with no data. It then gets a
copy from the other members, which all have to be healthy. Use this command if the member's database is corrupt and no Job can
reach the node. Otherwise use "kubectl kubeadm etcd replace".

Without --yes, the command only checks. If it is interrupted, run "kubeadm-operator node etcd restore --resume".
The exit code is 0 if the member was replaced, 1 if it was not, and 2 for an error.`,
		Example: "  kubeadm-operator node etcd replace --via 192.0.2.11 --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if via == "" {
				return errors.New("give the address of another control-plane node with --via")
			}
			host := o.host(cmd)
			planned, err := host.PlanEtcdReplacement(cmd.Context(), via)
			if err != nil {
				return err
			}
			if !yes {
				return askForYes(cmd, "The other members are healthy. This node would stop its control plane, and its member would leave "+
					"the cluster and join it again with no data")
			}
			if err := host.BeginEtcdRestore(cmd.Context(), planned); err != nil {
				return err
			}
			return finishEtcdRestore(cmd, host, false)
		},
	}
	cmd.Flags().StringVar(&via, "via", "", "address of another control-plane node, whose member is healthy")
	cmd.Flags().BoolVar(&yes, "yes", false, "replace the member, instead of only checking")
	return cmd
}

// describeEnding says how a restore of etcd, or the replacement of a member, has ended.
func describeEnding(r plan.Restore) string {
	source := cmp.Or(r.Backup, plan.OwnData)
	switch {
	case r.Outcome == plan.Replaced:
		return "etcd member replaced at " + r.Time.Format(time.RFC3339)
	case r.ReplacesMember:
		return "etcd member not replaced, because " + r.Message
	case r.Outcome == plan.Restored:
		return fmt.Sprintf("restored at %s: %s", r.Time.Format(time.RFC3339), source)
	}
	return fmt.Sprintf("not restored: %s, because %s", source, r.Message)
}
