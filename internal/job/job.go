// Package job is what the operator's Jobs do on a node, from the decoded request to the encoded answer.
package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// CarryOut runs a request and returns its encoded result, with the inspection afterwards if the request asks for one.
// rewriteSecrets runs the only command that needs an API server. After an error the same request can be run again.
func CarryOut(ctx context.Context, host *manifestwriter.Host, request plan.Request, rewriteSecrets func(context.Context, plan.Request) plan.Result, log io.Writer) ([]byte, error) {
	result, err := resultOf(ctx, host, request, rewriteSecrets)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(log, "%s: %s: %s\n", request.ID, result.Outcome, result.Message)
	if request.Afterwards != nil && result.Instance != "" {
		result.Seen, err = inspectAfterwards(ctx, host, request)
		if err != nil {
			_, _ = fmt.Fprintf(log, "the node was not inspected afterwards: %v\n", err)
		}
	}
	return result.Encode()
}

func resultOf(ctx context.Context, host *manifestwriter.Host, request plan.Request, rewriteSecrets func(context.Context, plan.Request) plan.Result) (plan.Result, error) {
	switch {
	case manifestwriter.UsesAPI(request):
		return rewriteSecrets(ctx, request), nil
	case request.DryRun:
		return host.DryRun(ctx, request), nil
	}
	return host.Apply(ctx, request)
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

// InspectionPage inspects the node and the delivered files with those paths, and returns one encoded page, counted from 0.
func InspectionPage(ctx context.Context, host *manifestwriter.Host, files []string, page int) ([]byte, error) {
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
