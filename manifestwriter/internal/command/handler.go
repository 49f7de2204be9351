// Package command finds the code that carries out a request on a node. The manager's side of each command is in
// reconciler/internal/command.
package command

import (
	"context"
	"errors"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubeproxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/rescue"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/verdict"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Handler is the node's part of a command.
type Handler struct {
	// DryRun checks whether the command could run, and says what it would do. It writes nothing and takes no lock.
	DryRun func(context.Context, *local.Node, plan.Request) plan.Result
	// Run is called while the node's lock is held, and the caller stores the result. After an error the request has no result
	// yet, and it is run again.
	Run func(context.Context, *local.Node, *transaction.Journal, plan.Request) (plan.Result, error)
	// RunUnlocked, if set, is called instead of Run. It is for a request that changes only etcd's backups or the rescue pod. Its
	// caller takes no lock and opens no journal, so that a long wait never delays a repair.
	RunUnlocked func(context.Context, *local.Node, plan.Request) plan.Result
	// UsesAPI is true for a command that works on the cluster's API and not on the node's files. The Job runs such a command
	// itself.
	UsesAPI bool
}

// handlers maps the name of each task command in the API to its handler. Each file in this package adds its own.
var handlers = map[string]Handler{}

func find(r plan.Request) Handler {
	switch {
	case r.Probe != nil:
		return Handler{DryRun: verdict.Probe}
	case r.KubeletCertificates:
		return Handler{DryRun: kubelets.ReadCertificates}
	case r.Rescue != nil:
		return Handler{RunUnlocked: rescue.Install}
	case r.Backup != nil:
		return backupHandler(r.Backup.Step)
	case r.Command != nil && r.Command.RestoreEtcd != nil:
		return restoreHandler(r)
	case r.Kubelet != nil && r.Command == nil:
		return Handler{DryRun: kubelets.Configure.DryRun, Run: kubelets.Configure.Run}
	case r.Proxy != nil:
		return Handler{DryRun: kubeproxy.DryRun, Run: kubeproxy.Run}
	case r.Kubelet == nil && r.Image != "" && r.DryRun:
		return Handler{DryRun: imageIsPulled}
	case r.Command == nil, r.Target.Upgrade != nil:
		return Handler{Run: changeManifest}
	}
	return handlers[r.Command.Name()]
}

// For returns the handler of a request. Its DryRun and Run are never nil: a request that has no handler is refused.
func For(request plan.Request) Handler {
	found := find(request)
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
		return transaction.Refused(request.ID, errors.New("the request has no command that supports this kind of run"))
	}
	return transaction.Refused(request.ID, fmt.Errorf("the command %s cannot be run on a node's files", request.Command))
}

// asDryRun builds a Handler's DryRun from a function that says what a command would do, or why it would be refused.
func asDryRun(
	describe func(context.Context, *local.Node, plan.Request) (string, error),
) func(context.Context, *local.Node, plan.Request) plan.Result {
	return func(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
		message, err := describe(ctx, n, request)
		if err != nil {
			return transaction.Refused(request.ID, err)
		}
		if n.Held() {
			message += ". A real run would wait: " + local.HeldMessage
		}
		return plan.NewResult(request.ID, plan.Passed, message)
	}
}

// imageIsPulled has nothing to check. Its Job runs in the requested image, so the image has been pulled.
func imageIsPulled(_ context.Context, _ *local.Node, request plan.Request) plan.Result {
	return plan.NewResult(request.ID, plan.Passed, request.Image+" is on the node")
}
