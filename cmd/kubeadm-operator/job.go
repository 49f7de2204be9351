package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// jobCommand is what the operator's Jobs run. Any answer exits 0. An error does not, so the kubelet runs it again.
func jobCommand(o *nodeOptions) *cobra.Command {
	var planFile, resultFile string
	var page int
	cmd := &cobra.Command{
		Use:    "job",
		Short:  "Carry out a plan, or without one report a page of the inspection",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var answer []byte
			if planFile != "" {
				answer, err = carryOut(cmd, o.host(cmd), planFile)
			} else {
				answer, err = inspectionPage(cmd.Context(), o.host(cmd), page)
			}
			if err != nil {
				answer = []byte(err.Error())
			}
			return errors.Join(err, os.WriteFile(resultFile, answer, 0o600))
		},
	}
	cmd.Flags().StringVar(&planFile, "plan", "", "file with the request")
	cmd.Flags().IntVar(&page, "page", 0, "page of the inspection, from 0")
	cmd.Flags().StringVar(&resultFile, "result", corev1.TerminationMessagePathDefault, "file to answer in")
	return cmd
}

func carryOut(cmd *cobra.Command, host *manifestwriter.Host, planFile string) ([]byte, error) {
	request, err := parseInput(cmd, planFile, func(_ string, data []byte) (*plan.Request, error) { return plan.Decode[plan.Request](data) })
	if err != nil {
		return nil, err
	}
	// Deleting the Job, or the whole operator, must not leave a change half done. The pod's grace period allows for it.
	result, err := host.Apply(context.WithoutCancel(cmd.Context()), *request)
	if err != nil {
		return nil, err
	}
	say(cmd, "%s: %s: %s", request.Target.Component, result.Outcome, result.Message)
	return result.Encode()
}

func inspectionPage(ctx context.Context, host *manifestwriter.Host, page int) ([]byte, error) {
	found, err := host.Inspect(ctx)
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
