// Package command has the table of everything that a request can ask a node to do.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubeproxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Command is one row of the table.
type Command struct {
	// Matches reports whether a request asks for this command.
	Matches func(plan.Request) bool
	// DryRun makes the command's checks and says what it would do. It writes nothing and takes no lock.
	DryRun func(context.Context, *local.Node, plan.Request) plan.Result
	// Run is called with the node's lock, and the caller stores its result. After an error nothing is decided, and the
	// same request is run again.
	Run func(context.Context, *local.Node, *transaction.Journal, plan.Request) (plan.Result, error)
	// UsesAPI is true for a command that works on the cluster's API and not on the node's files. The Job runs it.
	UsesAPI bool
}

// table is searched from the top. To add a command, add a row, and a file with its functions to the package of the thing
// that it changes.
var table = []Command{
	{Matches: forKubelet(func(c *v1alpha1.Command) bool { return c == nil }), DryRun: kubelets.Configure.DryRun, Run: kubelets.Configure.Run},
	{Matches: forKubelet(func(c *v1alpha1.Command) bool { return c.UpgradeKubelet != nil }), DryRun: kubelets.SwapBinary.DryRun, Run: kubelets.SwapBinary.Run},
	{Matches: forKubelet(func(c *v1alpha1.Command) bool { return c.UpgradeComponent != nil }), DryRun: kubelets.PrepareUpgrade.DryRun, Run: kubelets.PrepareUpgrade.Run},
	{Matches: func(r plan.Request) bool { return r.Proxy != nil }, DryRun: kubeproxy.DryRun, Run: kubeproxy.Run},
	{Matches: func(r plan.Request) bool { return r.Image != "" && r.DryRun }, DryRun: imageIsPulled},
	{Matches: func(r plan.Request) bool { return r.Command == nil || r.Target.Upgrade != nil }, Run: changeManifest},
	// From here on, a request has a Command.
	{Matches: func(r plan.Request) bool { return r.Command.RenewCertificates != nil }, DryRun: described(certificates.DescribeRenewal), Run: certificates.Renew},
	{Matches: func(r plan.Request) bool { return r.Command.RestartComponent != nil }, DryRun: described(staticpods.DescribeRestart), Run: staticpods.RunRestart},
	{Matches: func(r plan.Request) bool { return r.Command.SnapshotEtcd != nil }, DryRun: described(etcd.DescribeSnapshot), Run: etcd.Snapshot},
	{Matches: func(r plan.Request) bool { return r.Command.RewriteSecrets != nil }, UsesAPI: true},
}

// For returns the command that a request asks for. Its DryRun and Run are never nil: what the table lacks is refused.
func For(request plan.Request) Command {
	var found Command
	if at := slices.IndexFunc(table, func(c Command) bool { return c.Matches(request) }); at >= 0 {
		found = table[at]
	}
	if found.DryRun == nil {
		found.DryRun = func(context.Context, *local.Node, plan.Request) plan.Result { return unsupported(request) }
	}
	if found.Run == nil {
		found.Run = func(context.Context, *local.Node, *transaction.Journal, plan.Request) (plan.Result, error) {
			return unsupported(request), nil
		}
	}
	return found
}

func unsupported(request plan.Request) plan.Result {
	if request.Command == nil {
		return transaction.Refused(request.ID, errors.New("the request names no command that can be run in this way"))
	}
	return transaction.Refused(request.ID, fmt.Errorf("%s does not run on a node's files", request.Command))
}

func forKubelet(matches func(*v1alpha1.Command) bool) func(plan.Request) bool {
	return func(r plan.Request) bool { return r.Kubelet != nil && matches(r.Command) }
}

// described makes a dry run of a function that says what a command would do, or why it would be refused.
func described(describe func(context.Context, *local.Node, plan.Request) (string, error)) func(context.Context, *local.Node, plan.Request) plan.Result {
	return func(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
		message, err := describe(ctx, n, request)
		if err != nil {
			return transaction.Refused(request.ID, err)
		}
		if n.Held() {
			message += ". For now " + local.HeldMessage
		}
		return plan.NewResult(request.ID, plan.Passed, message)
	}
}

// imageIsPulled has nothing to check, because its Job runs in that image.
func imageIsPulled(_ context.Context, _ *local.Node, request plan.Request) plan.Result {
	return plan.NewResult(request.ID, plan.Passed, request.Image+" is on the node")
}
