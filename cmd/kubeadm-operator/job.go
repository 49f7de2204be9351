package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/internal/job"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// jobCommand is what the operator's Jobs run. Any answer exits 0. An error does not, so the kubelet runs it again.
func jobCommand(o *nodeOptions) *cobra.Command {
	var planFile, resultFile, stageDir, rehearsalDir, awaiting, processesDir string
	var files []string
	var page int
	var guard, purge bool
	cmd := &cobra.Command{
		Use:    "job",
		Short:  "Carry out or rehearse a plan, or without one report a page of the inspection",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if awaiting != "" {
				return awaitsVerdict(o.host(cmd), awaiting)
			}
			var answer []byte
			switch {
			case guard:
				err = standGuard(cmd.Context(), o.host(cmd))
			case purge:
				err = o.host(cmd).Purge(cmd.Context())
			case stageDir != "" && planFile == "":
				err = copySelf(filepath.Join(stageDir, rehearsal.Program))
			case stageDir != "":
				err = stageRehearsal(cmd, o.host(cmd), planFile, stageDir)
			case rehearsalDir != "":
				answer, err = rehearse(cmd, rehearsalDir)
			case planFile != "":
				answer, err = o.carryOut(cmd, planFile, processesDir)
			default:
				answer, err = job.InspectionPage(cmd.Context(), o.host(cmd), files, page)
			}
			if err != nil {
				answer = []byte(err.Error())
			}
			return errors.Join(err, os.WriteFile(resultFile, answer, 0o600))
		},
	}
	cmd.Flags().StringVar(&planFile, "plan", "", "file with the request")
	cmd.Flags().StringVar(&stageDir, "stage", "", "directory to copy this program to, and in which to set up a rehearsal of the plan")
	cmd.Flags().StringVar(&rehearsalDir, "rehearse", "", "directory with the rehearsal to run")
	cmd.Flags().StringVar(&awaiting, "awaits-verdict", "", "succeed only while the writer with this name waits for the manager's checks")
	cmd.Flags().StringVar(&processesDir, "processes", "", "directory at which the node's /proc is mounted")
	cmd.Flags().BoolVar(&guard, "guard", false, "finish the change under way, should its writer not")
	cmd.Flags().BoolVar(&purge, "purge", false, "remove the state directory")
	cmd.Flags().StringArrayVar(&files, "file", nil, "delivered file to inspect")
	cmd.Flags().IntVar(&page, "page", 0, "page of the inspection, from 0")
	cmd.Flags().StringVar(&resultFile, "result", corev1.TerminationMessagePathDefault, "file to answer in")
	return cmd
}

func readVersioned[T any](cmd *cobra.Command, stored format.Format, file string) (*T, error) {
	return cli.ParseInput(cmd, file, func(_ string, data []byte) (*T, error) { return format.Decode[T](stored, data) })
}

func (o *nodeOptions) carryOut(cmd *cobra.Command, planFile, processesDir string) ([]byte, error) {
	request, err := readVersioned[plan.Request](cmd, format.Request, planFile)
	if err != nil {
		return nil, err
	}
	rewriteSecrets := func(ctx context.Context, request plan.Request) plan.Result {
		return reconciler.RewriteSecrets(ctx, filepath.Join(o.root, kubeadm.Dir, "admin.conf"), request)
	}
	node := machine.Real(o.root)
	if processesDir != "" {
		node.Processes = machine.RealProcesses(processesDir)
	}
	host := manifestwriter.NewHostOn(node, cmd.ErrOrStderr()).WithChecker(check.NewLive())
	// Deleting the Job, or the whole operator, must not leave a change half done. The pod's grace period allows for it.
	return job.CarryOut(context.WithoutCancel(cmd.Context()), host, *request, rewriteSecrets, cmd.OutOrStdout())
}

func awaitsVerdict(host *manifestwriter.Host, job string) error {
	if !host.AwaitsVerdict(job) {
		return errors.New("the writer is not waiting for the manager's checks yet")
	}
	return nil
}

// standGuard runs in a static pod, which would be started again if it ended before its manifest has gone.
func standGuard(ctx context.Context, host *manifestwriter.Host) error {
	if err := host.Guard(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}
