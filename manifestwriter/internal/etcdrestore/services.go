package etcdrestore

import (
	"context"
	"errors"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// restartProxy ends kube-proxy, which the kubelet then starts again. The node's rules stay in place meanwhile. A failure is only
// logged, because the higher revision makes kube-proxy list everything again anyway.
func restartProxy(n *local.Node) {
	for _, p := range n.Processes.Running("kube-proxy") {
		if err := n.Kill(p.PID); err != nil {
			n.Say("could not restart kube-proxy: %v", err)
		}
	}
}

// RestartServices restarts a worker's kube-proxy and its kubelet, so that neither keeps anything from before a restore.
func RestartServices(ctx context.Context, n *local.Node, request plan.Request) (plan.Result, error) {
	if err := awaitKubelet(ctx, n); err != nil {
		return transaction.Refused(request.ID, fmt.Errorf("%w. Restart it yourself, and skip this command", err)), nil
	}
	restartProxy(n)
	err := instance.RestartKubelet(ctx, n.Machine, "", request.Wait, true)
	if failure, failed := errors.AsType[instance.Failure](err); failed {
		return plan.NewResult(request.ID, v1alpha1.OutcomeFailed, "the kubelet "+failure.Error()), nil
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, "restarted the kubelet and kube-proxy"), err
}
