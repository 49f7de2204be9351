package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// jobCommand is what the operator's Jobs run. Any answer exits 0. An error does not, so the kubelet runs it again.
func jobCommand(o *nodeOptions) *cobra.Command {
	var planFile, resultFile, stageDir, rehearsalDir string
	var files []string
	var page int
	var guard, purge bool
	cmd := &cobra.Command{
		Use:    "job",
		Short:  "Carry out or rehearse a plan, or without one report a page of the inspection",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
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
				answer, err = o.carryOut(cmd, planFile)
			default:
				answer, err = inspectionPage(cmd.Context(), o.host(cmd), files, page)
			}
			if err != nil {
				answer = []byte(err.Error())
			}
			return errors.Join(err, os.WriteFile(resultFile, answer, 0o600))
		},
	}
	cmd.Flags().StringVar(&planFile, "plan", "", "file with the request")
	cmd.Flags().StringVar(&stageDir, "stage", "", "folder to copy this program to, and in which to set up a rehearsal of the plan")
	cmd.Flags().StringVar(&rehearsalDir, "rehearse", "", "folder with the rehearsal to run")
	cmd.Flags().BoolVar(&guard, "guard", false, "finish the change under way, should its writer not")
	cmd.Flags().BoolVar(&purge, "purge", false, "remove the state folder")
	cmd.Flags().StringArrayVar(&files, "file", nil, "delivered file to inspect")
	cmd.Flags().IntVar(&page, "page", 0, "page of the inspection, from 0")
	cmd.Flags().StringVar(&resultFile, "result", corev1.TerminationMessagePathDefault, "file to answer in")
	return cmd
}

func readVersioned[T any](cmd *cobra.Command, stored format.Format, file string) (*T, error) {
	return cli.ParseInput(cmd, file, func(_ string, data []byte) (*T, error) { return format.Decode[T](stored, data) })
}

func (o *nodeOptions) carryOut(cmd *cobra.Command, planFile string) ([]byte, error) {
	request, err := readVersioned[plan.Request](cmd, format.Request, planFile)
	if err != nil {
		return nil, err
	}
	// Deleting the Job, or the whole operator, must not leave a change half done. The pod's grace period allows for it.
	result, err := resultOf(context.WithoutCancel(cmd.Context()), o.host(cmd), o.root, *request)
	if err != nil {
		return nil, err
	}
	cli.Say(cmd, "%s: %s: %s", request.ID, result.Outcome, result.Message)
	if request.Afterwards != nil && result.Instance != "" {
		if result.Seen, err = inspectAfterwards(cmd.Context(), o.host(cmd), *request); err != nil {
			cli.Say(cmd, "the node was not inspected afterwards: %v", err)
		}
	}
	return result.Encode()
}

func inspectWithFiles(ctx context.Context, host *manifestwriter.Host, files []string) (*plan.Inspection, error) {
	found, err := host.Inspect(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil { // a probe that was cut off says nothing
		return nil, err
	}
	found.Files = host.InspectFiles(files)
	return found, nil
}

func inspectAfterwards(ctx context.Context, host *manifestwriter.Host, request plan.Request) (*plan.Seen, error) {
	found, err := inspectWithFiles(ctx, host, request.Afterwards.Files)
	if err != nil {
		return nil, err
	}
	return request.Afterwards.Answer(*found, request.Target.Component)
}

func resultOf(ctx context.Context, host *manifestwriter.Host, root string, request plan.Request) (plan.Result, error) {
	switch command := request.Command; {
	case command != nil && command.RewriteSecrets != nil:
		return reconciler.RewriteSecrets(ctx, filepath.Join(root, kubeadm.Dir, "admin.conf"), request), nil
	case request.DryRun:
		return host.DryRun(ctx, request), nil
	}
	return host.Apply(ctx, request)
}

// standGuard runs in a static pod, which would be started again if it ended before its manifest has gone.
func standGuard(ctx context.Context, host *manifestwriter.Host) error {
	if err := host.Guard(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func inspectionPage(ctx context.Context, host *manifestwriter.Host, files []string, page int) ([]byte, error) {
	found, err := inspectWithFiles(ctx, host, files)
	if err != nil {
		return nil, err
	}
	pages, err := found.Pages()
	if err != nil {
		return nil, err
	}
	// There may be fewer pages than when the first was read. The controller sees that by their digest.
	return json.Marshal(pages[min(max(page, 0), len(pages)-1)])
}
