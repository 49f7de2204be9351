package command

import (
	"context"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func init() {
	// The upgrade of a static pod is an ordinary change of its manifest, so only the kubelet's files are left for this.
	handlers["upgradeComponent"] = ofKubelet(kubelets.PrepareUpgrade)
	handlers["upgradeKubelet"] = ofKubelet(kubelets.SwapBinary)
}

// ofKubelet refuses a request that says nothing about the kubelet.
func ofKubelet(edit kubelets.Edit) Handler {
	return Handler{
		DryRun: func(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
			if request.Kubelet == nil {
				return unsupported(request)
			}
			return edit.DryRun(ctx, n, request)
		},
		Run: func(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
			if request.Kubelet == nil {
				return unsupported(request), nil
			}
			return edit.Run(ctx, n, j, request)
		},
	}
}
