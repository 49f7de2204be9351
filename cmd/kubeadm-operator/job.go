package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/internal/job"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// jobCommand is what the operator's Jobs run. It exits with 0 whenever it has a result, even a refusal or a rollback. After an
// error it exits with another code, so that the kubelet runs it again.
func jobCommand(o *nodeOptions) *cobra.Command {
	var requestFile, resultFile, stageDir, rehearsalDir, awaiting, processesDir string
	var files []string
	var page int
	rescue := manifestwriter.RescueSettings{Program: "/proc/self/exe"}
	var recovery, purge, restoring, verifying, idle bool
	cmd := &cobra.Command{
		Use:    "job",
		Short:  "Run or rehearse a request, or report one page of an inspection if there is no request",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if awaiting != "" {
				return checkWriterIsWaiting(o.host(cmd), awaiting)
			}
			var result []byte
			switch {
			case recovery:
				err = runRecoveryPod(cmd.Context(), o.host(cmd))
			case rescue.After > 0:
				err = o.host(cmd).Rescue(cmd.Context(), rescue)
			case restoring:
				err = runRestorePod(cmd.Context(), o.host(cmd))
			case idle:
				<-cmd.Context().Done()
			case verifying && requestFile != "":
				err = stageVerification(cmd, o, requestFile)
			case verifying:
				result, err = finishVerification(cmd, o.host(cmd))
			case purge:
				err = o.host(cmd).Purge(cmd.Context())
			case stageDir != "" && requestFile == "":
				err = copySelf(filepath.Join(stageDir, rehearsal.Program))
			case stageDir != "":
				err = stageRehearsal(cmd, o.host(cmd), requestFile, stageDir)
			case rehearsalDir != "":
				result, err = rehearse(cmd, rehearsalDir)
			case requestFile != "":
				result, err = o.runRequest(cmd, requestFile, processesDir)
			default:
				result, err = job.InspectionPage(cmd.Context(), o.host(cmd), files, page)
			}
			if err != nil {
				result = []byte(err.Error())
			}
			return errors.Join(err, os.WriteFile(resultFile, result, 0o600))
		},
	}
	cmd.Flags().StringVar(&requestFile, "plan", "", "file with the request")
	cmd.Flags().StringVar(&stageDir, "stage", "", "directory to copy this binary to, and in which to set up a rehearsal of the request")
	cmd.Flags().StringVar(&rehearsalDir, "rehearse", "", "directory with the rehearsal to run")
	cmd.Flags().StringVar(&awaiting, "awaits-verdict", "", "succeed only while the writer with this name waits for the manager's checks")
	cmd.Flags().StringVar(&processesDir, "processes", "", "directory at which the node's /proc is mounted")
	cmd.Flags().BoolVar(&recovery, "guard", false, "run as the recovery pod, which finishes the change in progress if its writer does not")
	cmd.Flags().DurationVar(&rescue.After, "rescue-after", 0, "run as the rescue pod, which acts once a component has failed for this long")
	cmd.Flags().DurationVar(&rescue.Validity, "validity", 0, "lifetime of the certificates that the rescue pod renews")
	cmd.Flags().BoolVar(&restoring, "restore", false, "run as the restore pod, which carries out the node's restore of etcd")
	cmd.Flags().BoolVar(&verifying, "verify", false, "prepare the verification of the request's backup, or finish it if there is no request")
	cmd.Flags().BoolVar(&idle, "idle", false, "do nothing until the pod is deleted, so that a backup can be downloaded through it")
	cmd.Flags().BoolVar(&purge, "purge", false, "remove the state directory")
	cmd.Flags().StringArrayVar(&files, "file", nil, "delivered file to inspect")
	cmd.Flags().IntVar(&page, "page", 0, "page of the inspection to report, starting at 0")
	cmd.Flags().StringVar(&resultFile, "result", corev1.TerminationMessagePathDefault, "file to write the result to")
	return cmd
}

func readVersioned[T any](cmd *cobra.Command, stored format.Format, file string) (*T, error) {
	return cli.ParseInput(cmd, file, func(_ string, data []byte) (*T, error) { return format.Decode[T](stored, data) })
}

func (o *nodeOptions) runRequest(cmd *cobra.Command, requestFile, processesDir string) ([]byte, error) {
	request, err := readVersioned[plan.Request](cmd, format.Request, requestFile)
	if err != nil {
		return nil, err
	}
	rewriteSecrets := func(ctx context.Context, request plan.Request) plan.Result {
		return reconciler.RewriteSecrets(ctx, filepath.Join(o.root, kubeadm.Dir, "admin.conf"), request)
	}
	host := o.host(cmd)
	if processesDir != "" {
		host.WithProcessesIn(processesDir)
	}
	// Ignore cancellation, because deleting the Job or the whole operator must not leave a change half done. The pod's grace
	// period is long enough to finish.
	return job.CarryOut(context.WithoutCancel(cmd.Context()), host, *request, rewriteSecrets, cmd.OutOrStdout())
}

func checkWriterIsWaiting(host *manifestwriter.Host, job string) error {
	if !host.AwaitsVerdict(job) {
		return errors.New("the writer is not waiting for the manager's checks yet")
	}
	return nil
}

func runRecoveryPod(ctx context.Context, host *manifestwriter.Host) error {
	return stayUntilRemoved(ctx, host.Guard(ctx))
}

func runRestorePod(ctx context.Context, host *manifestwriter.Host) error {
	_, err := host.RunEtcdRestore(ctx)
	return stayUntilRemoved(ctx, err)
}

// stayUntilRemoved keeps a static pod running after its work has ended without an error, because the kubelet would restart a pod
// that exits before its manifest is removed.
func stayUntilRemoved(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}
