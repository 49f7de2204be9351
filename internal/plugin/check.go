package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

func checkCommand(k *connection) *cobra.Command {
	var output format
	cluster := check.Cluster{Namespace: deploy.Namespace}
	cmd := &cobra.Command{
		Use:   "check [NAME...]",
		Short: "Check that the cluster works, by using it",
		Long: `Check that the cluster works, by using it: have a Pod scheduled, a certificate signed, a token accepted, and so on.

The checks work in a namespace of their own, which they delete. They pull no image and start no container.
The exit code is 1 if a check has failed, or if none has passed.`,
		Example: "  kubectl kubeadm check\n  kubectl kubeadm check scheduling workloads -o json",
	}
	for _, c := range check.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(c.Name, c.Shows))
	}
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		checks, err := check.Select(names...)
		if err != nil {
			return err
		}
		if cluster.Patience <= 0 {
			return errors.New("--timeout has to be longer than 0s")
		}
		if err := k.open(); err != nil {
			return err
		}
		cluster.Config = k.config
		// The checks clean up also when the terminal is lost.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		report, err := check.Run(ctx, cluster, checks, check.Report{})
		if len(report.Findings) == 0 {
			return err
		}
		return cmp.Or(show(cmd, output, check.Report{Findings: report.Findings}, func() { printChecks(cmd, checks, report) }), err, verdictOf(checks, report))
	}
	cmd.Flags().DurationVar(&cluster.Patience, "timeout", 30*time.Second, "how long each step of a check may take")
	output.addFlag(cmd)
	return cmd
}

func verdictOf(checks []check.Check, report check.Report) error {
	has := func(state check.State) bool {
		return slices.ContainsFunc(checks, func(c check.Check) bool { return report.State(c.Name) == state })
	}
	if has(check.Failed) || !has(check.Passed) {
		return cli.ErrDiffers
	}
	return nil
}

func printChecks(cmd *cobra.Command, checks []check.Check, report check.Report) {
	words := map[check.State]string{
		check.Passed: green.paint(cmd, "passed"), check.Failed: red.paint(cmd, "failed"), check.NotChecked: yellow.paint(cmd, "not checked"),
	}
	rows := []string{"CHECK\t" + plain.paint(cmd, "RESULT") + "\tWHAT SHOULD BE TRUE"}
	for _, c := range checks {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s", c.Name, words[report.State(c.Name)], c.Shows))
	}
	table(cmd, rows)
	for _, f := range report.Findings {
		switch f.State {
		case check.Failed:
			cli.Say(cmd, "\nThe check %s has failed. It expects that %s, but: %s", f.Check, f.Subject, f.Why)
		case check.NotChecked:
			cli.Say(cmd, "\nThe check %s could not see whether %s: %s", f.Check, f.Subject, f.Why)
		}
	}
}
