package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
)

func diffCommand(o *nodeOptions) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff --config FILE",
		Short:   "Print how the manifests differ from a config",
		Long:    "Print how the manifests differ from a config. The exit code is 0 for no drift, 1 for some, and 2 for an error.",
		Example: "  kubeadm-operator node diff --config node.yaml",
		Args:    needConfig,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := o.load(cmd)
			if err != nil {
				return err
			}
			c, err := s.compare(cmd)
			if err != nil {
				return err
			}
			c.print(cmd)
			if c.unmanaged == nil && len(c.changes) > 0 {
				return errDiffers
			}
			return c.unmanaged
		},
	}
	o.addSpecFlags(cmd)
	return cmd
}

type change struct {
	target effective.Target
	drift  []v1alpha1.Drift
	// name is the change's for spec.rollout.allowUnsafe. With no record of the last revision, it starts from the file.
	name    string
	waived  []v1alpha1.Guard
	refusal error
}

type comparison struct {
	changes []change
	// unmanaged names the components that were left out. They do not hold up the others.
	unmanaged error
}

// compare fails as a whole if the specs do not fit one of the manifests, so that no part of a bad config is applied.
func (s *situation) compare(cmd *cobra.Command) (comparison, error) {
	var c comparison
	for _, component := range v1alpha1.Components() {
		target := s.node.Target(component, &s.cluster.ControlPlane, &s.own.ControlPlane)
		if s.found.Manifests[component].File == "" {
			if len(effective.Fields(target.Settings))+len(target.Settings.Patches) > 0 {
				cmd.PrintErrf("warning: %s has no manifest on this host, so its settings are passed over\n", component)
			}
			continue
		}
		if err := s.unmanaged(component); err != nil {
			c.unmanaged = errors.Join(c.unmanaged, err)
			continue
		}
		want, drift, err := target.Render(s.node.Pods[component])
		if err != nil {
			return c, fmt.Errorf("%s: %w", component, err)
		}
		if len(drift) == 0 {
			continue
		}
		name := effective.Change(s.found.Manifests[component].Digest, effective.Revision(component, target.Settings))
		waived := append(s.cluster.Rollout.Waived(name), s.waived...)
		objections := guard.Change{
			Component: component, Before: s.node.Pods[component], After: want, Cluster: *s.cluster.For(component), Node: *s.own.For(component),
		}.Objections()
		c.changes = append(c.changes, change{target, drift, name, waived, guard.Refuse(objections, name, waived)})
	}
	return c, nil
}

func (c comparison) print(cmd *cobra.Command) {
	for _, change := range c.changes {
		say(cmd, "%s", change.target.Component)
		for _, d := range change.drift {
			say(cmd, "  %s", d)
		}
	}
	c.printRefusals(cmd)
}

// printRefusals reports whether there are any.
func (c comparison) printRefusals(cmd *cobra.Command) (refused bool) {
	for _, change := range c.changes {
		if change.refusal != nil {
			cmd.PrintErrf("%s: %s: %v\n", change.target.Component, v1alpha1.OutcomeRefused, change.refusal)
			refused = true
		}
	}
	return refused
}
