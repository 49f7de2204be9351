// Package verdict is the writer's side of the cluster checks that the manager runs for a kubelet or for kube-proxy. The
// writer still decides by itself, and rolls the change back if no verdict comes.
package verdict

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// patience is twice what the manager gives a check. It stays well below the five minutes after which the pods of a
	// silent node are evicted.
	patience = 2 * time.Minute
	// servicePatience is how long kube-proxy may take to program a Service. It is kubeadm's syncPeriod.
	servicePatience = 30 * time.Second
	// awaitingFile has the ID of the request that waits for its second verdict.
	awaitingFile = local.StateDir + "/awaiting-verdict"
)

// Before returns what the journal needs in order to check a change, or nil if the request asks for no such checks. If the
// manager does not answer, it returns the result with which the request ends instead.
func Before(ctx context.Context, n *local.Node, request plan.Request) (*transaction.Checks, *plan.Result) {
	if request.Checks == nil || !local.Verifies(request.Wait) {
		return nil, nil
	}
	before := await(ctx, n, request.ID, check.BeforeChange)
	if before == nil {
		why := fmt.Sprintf("nothing was written, because the manager's checks from before the change did not arrive within %s", patience)
		return nil, new(plan.NewResult(request.ID, v1alpha1.OutcomeStale, why))
	}
	return &transaction.Checks{Checks: *request.Checks, Change: request.Change, Before: before}, nil
}

// After returns an instance.Failure if something that worked before the change no longer does, or if that is not known.
// checks may be nil.
func After(ctx context.Context, n *local.Node, id, subject string, checks *transaction.Checks) error {
	if checks == nil {
		return nil
	}
	n.Say("%s is up, so the manager is asked to check the node", subject)
	if err := n.WriteFile(awaitingFile, []byte(id)); err != nil {
		n.Say("%v", err) // Then no verdict comes.
	}
	defer func() { _ = n.Remove(awaitingFile) }() // It names a request that never comes again.
	after := await(ctx, n, id, check.AfterChange)
	if err := ctx.Err(); err != nil {
		return err
	}
	if after == nil {
		after = new(check.Missed(*checks.Before, fmt.Sprintf("the manager's verdict did not reach the node within %s", patience)))
	}
	checks.Results = check.SumUp(checks.ByManager, checks.Waived, *checks.Before, *after, "the manager did not run it")
	if said := check.Describe(checks.Results); said != "" {
		n.Say("cluster checks: %s", said)
	}
	if len(checks.Results.Failed)+len(checks.Results.NoVerdict) > 0 {
		return instance.Failure(check.Explain(subject, checks.Results, checks.Change, true))
	}
	return nil
}

// Awaited reports whether the writer has made its change and waits for the verdict. Its Pod is Ready while that is true.
func Awaited(n *local.Node, id string) bool {
	awaiting, err := n.ReadFile(awaitingFile)
	return err == nil && string(awaiting) == id
}

func await(ctx context.Context, n *local.Node, id string, moment check.Moment) (report *check.Report) {
	n.Poll(ctx, patience, func() bool {
		var verdict check.Verdict
		data, err := n.Disk.ReadFile(n.Path(check.VerdictsDir, string(moment)))
		if err == nil && json.Unmarshal(data, &verdict) == nil && verdict.Job == id {
			report = &verdict.Report
		}
		return report != nil
	})
	return report
}

// Probe is the Job by which the manager sees that a Pod starts on the node, and that it reaches a Service.
func Probe(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
	var err error
	if address := request.Probe.Service; address != "" {
		n.Poll(ctx, servicePatience, func() bool {
			err = n.Network.Connect(ctx, address)
			return err == nil
		})
	}
	if err != nil {
		return transaction.Refused(request.ID, fmt.Errorf("%w (after %s)", err, servicePatience))
	}
	return plan.NewResult(request.ID, plan.Passed, "the Pod works")
}
