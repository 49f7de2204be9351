package staticpods

import (
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func restartable(all local.Manifests, component v1alpha1.Component) (*local.Manifest, error) {
	m := all[component]
	if m == nil {
		return nil, fmt.Errorf("%s has no manifest on this node", component)
	}
	return m, m.Problem
}

// DescribeRestart makes the checks of RunRestart and says what it would do.
func DescribeRestart(_ context.Context, n *local.Node, request plan.Request) (string, error) {
	component := request.Command.RestartComponent.Component
	manifests, err := n.Scan()
	if err != nil {
		return "", err
	}
	_, err = restartable(manifests, component)
	return "would restart " + string(component), err
}

// RunRestart carries out the command restartComponent.
func RunRestart(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	manifests, err := n.Scan()
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	if stale(manifests, request) {
		return plan.NewResult(request.ID, v1alpha1.OutcomeStale, staleMessage), nil
	}
	return Restart(ctx, n, j, request, manifests, request.Command.RestartComponent.Component)
}

// Restart replaces a manifest with one in which only the nonce differs. It uses the request's ID, Wait and Guard.
func Restart(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, all local.Manifests, component v1alpha1.Component) (plan.Result, error) {
	current, err := restartable(all, component)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	next, err := current.Edited(current.Pod)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	change := Change{Current: current, Next: next, Entry: &transaction.StaticPod{
		Record:    transaction.Record{ID: request.ID, Summary: "restarted " + string(component)},
		Component: component, NodeIP: all.NodeIP(), Wait: request.Wait,
	}}
	if component.CarriesAPI() {
		change.Guard = request.Guard
	}
	return Replace(ctx, n, j, change)
}
