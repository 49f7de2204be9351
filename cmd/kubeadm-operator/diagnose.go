package main

import (
	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

func diagnoseCommand(o *nodeOptions) *cobra.Command {
	return &cobra.Command{
		Use:   "diagnose",
		Short: "Say why this node's control plane is down, and how to repair it",
		Long: `Look at this node's manifests, certificates, logs, disks and etcd. Print the most likely cause of a control plane that does
not work, and the command that repairs it. Nothing is changed.

The exit code is 0 if nothing is wrong, 1 if a cause was found, and 2 for an error.`,
		Example: "  kubeadm-operator node diagnose",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := o.host(cmd).Diagnose(cmd.Context())
			if err != nil {
				return err
			}
			if len(found) == 0 {
				cli.Say(cmd, "Nothing is wrong on this node: its components pass their probes, and its certificates are valid.\n"+
					"If kubectl still gets no answer, check the load balancer and the network.")
				return nil
			}
			cli.Say(cmd, "Most likely cause: %s\nWhat to do: %s.", found[0].Cause, found[0].Repair)
			for _, other := range found[1:] {
				cli.Say(cmd, "\nAlso found: %s\nWhat to do: %s.", other.Cause, other.Repair)
			}
			return cli.ErrDiffers
		},
	}
}
