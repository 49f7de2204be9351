package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const noWaitUsage = "only write, where no kubelet runs: nothing is verified or rolled back"

func applyCommand(o *nodeOptions) *cobra.Command {
	var noWait bool
	cmd := &cobra.Command{
		Use:   "apply --config FILE",
		Short: "Bring the manifests to a config, one at a time",
		Long: `Bring the manifests to a config, one at a time. Each is backed up, written, and rolled back if its component
does not come back healthy, or if a cluster check that passed before now fails. What the config does not say goes
back to kubeadm's default, so start from "node adopt".

The exit code is 0 if all is applied, 1 if a change was refused or rolled back, and 2 for an error.`,
		Example: "  kubeadm-operator node apply --config node.yaml",
		Args:    needConfig,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.apply(cmd, noWait) },
	}
	o.addSpecFlags(cmd)
	o.waived.addFlag(cmd)
	cmd.Flags().BoolVar(&noWait, "no-wait", false, noWaitUsage)
	return cmd
}

func (o *nodeOptions) apply(cmd *cobra.Command, noWait bool) error {
	s, err := o.load(cmd)
	if err != nil {
		return err
	}
	if err := s.forbidsWriting(); err != nil {
		return err
	}
	if len(s.cluster.Rollout.Windows) > 0 {
		cmd.PrintErrln("warning: node apply is also for repairs, so it does not wait for spec.rollout.windows")
	}
	if s.cluster.Rollout.ConfirmWithin != nil {
		cmd.PrintErrln("warning: node apply does not put a change on trial, so spec.rollout.confirmWithin has no effect here")
	}
	host, dryRun := o.host(cmd), s.cluster.Rollout.Mode == v1alpha1.ModeDryRun
	var wait plan.Wait
	if !noWait && !dryRun {
		wait = plan.WaitFor(s.cluster.Rollout)
		// An interrupted change leaves no drift, and yet may have to be rolled back.
		if err := host.Finish(cmd.Context(), wait); err != nil {
			return unfinished(err)
		}
		if err := s.reread(host); err != nil {
			return err
		}
	}
	c, err := s.compare(cmd)
	if err != nil {
		return err
	}
	if dryRun {
		c.print(cmd)
		cli.Say(cmd, "spec.rollout.mode is DryRun, so nothing was written")
		return c.unmanaged
	}
	if c.printRefusals(cmd) {
		return cli.ErrDiffers
	}
	for _, change := range c.changes {
		if err := s.write(cmd, host, change, wait); err != nil {
			return err
		}
	}
	if len(c.changes) == 0 && c.unmanaged == nil {
		cli.Say(cmd, "nothing to change")
	}
	return c.unmanaged
}

func (s *situation) write(cmd *cobra.Command, host *manifestwriter.Host, c change, wait plan.Wait) error {
	component := c.target.Component
	result, err := host.Apply(cmd.Context(), plan.Request{
		Version: format.Request.Version(), ID: rand.Text(), Target: c.target, Expect: s.found.Manifests[component].Digest, ExpectFiles: c.expectFiles,
		Wait: wait, Change: c.name, Waived: c.waived, Validity: metav1.Duration{Duration: s.validity},
		Checks: plan.ChecksFor(s.cluster.Rollout, deploy.Namespace, c.name),
	})
	if err != nil {
		return unfinished(err)
	}
	if err := report(cmd, component, result); err != nil || !c.firstPass {
		return err
	}
	// This node's API server can now read the key. Whether another's can is not known here.
	cli.Say(cmd, "%s: it can now read the new encryption key. Once every API server can, apply again to write with it", component)
	return nil
}

// forbidsWriting keeps a file that was saved from a cluster from doing on a host what it would not do there.
func (s *situation) forbidsWriting() error {
	rollout := s.cluster.Rollout
	switch {
	case rollout.Paused:
		return errors.New("spec.rollout.paused is set, so nothing was written")
	case s.own.Paused:
		return errors.New("the NodeConfiguration's spec.paused is set, so nothing was written")
	case slices.Contains(rollout.ExcludeNodes, s.node.Facts.NodeName):
		return fmt.Errorf("%s is in spec.rollout.excludeNodes, so nothing was written", s.node.Facts.NodeName)
	case rollout.DriftPolicy == v1alpha1.DriftReport:
		return errors.New("spec.rollout.driftPolicy is Report, but on a single host a hand edit cannot be told from a change of the config: set it to Correct")
	}
	return nil
}

func unfinished(err error) error {
	return fmt.Errorf("%w; a change may be unfinished, and `kubeadm-operator node finish` ends it", err)
}

func report[S ~string](cmd *cobra.Command, subject S, result plan.Result) error {
	if result.Good() {
		cli.Say(cmd, "%s: %s: %s", subject, result.Outcome, result.Message)
		return nil
	}
	cmd.PrintErrf("%s: %s: %s\n", subject, result.Outcome, result.Message)
	return cli.ErrDiffers
}
