package staticpods

import (
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func restartable(all local.Manifests, component v1alpha1.Component) (*local.Manifest, error) {
	m := all[component]
	if m == nil {
		return nil, fmt.Errorf("%s has no manifest on this node", component)
	}
	return m, m.Problem
}

// DescribeRestart checks whether RunRestart could run, and says what it would do.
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

// RestartWithFlag is like RunRestart for the component of the request's target, but it also sets one flag.
func RestartWithFlag(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, all local.Manifests, flag staticpod.Flag,
) (plan.Result, error) {
	if stale(all, request) {
		return plan.NewResult(request.ID, v1alpha1.OutcomeStale, staleMessage), nil
	}
	return restart(ctx, n, j, request, all, request.Target.Component, &flag)
}

// Restart replaces a manifest with one in which only the nonce differs. It uses the request's ID, Wait and Guard.
func Restart(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, all local.Manifests, component v1alpha1.Component,
) (plan.Result, error) {
	return restart(ctx, n, j, request, all, component, nil)
}

func restart(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, all local.Manifests, component v1alpha1.Component,
	flag *staticpod.Flag,
) (plan.Result, error) {
	current, err := restartable(all, component)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	pod, summary := current.Pod.DeepCopy(), "restarted "+string(component)
	if c, err := staticpod.Container(pod, string(component)); err == nil && flag != nil {
		staticpod.SetFlag(c, flag.Name, []string{flag.Value})
		summary += " with --" + flag.Name + "=" + flag.Value
	}
	next, err := current.Edited(pod)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	change := Change{Current: current, Next: next, Entry: &transaction.StaticPod{
		Record:    transaction.Record{ID: request.ID, Summary: summary},
		Component: component, NodeIP: all.NodeIP(), Wait: request.Wait,
	}}
	if component.CarriesAPI() {
		change.Guard = request.Guard
	}
	return Replace(ctx, n, j, change)
}

// RestartOther restarts a static pod that is not a control-plane component. It returns an instance.Failure unless the pod's
// containers start again and stay up. Only the nonce changes, so there is nothing to roll back.
func RestartOther(ctx context.Context, n *local.Node, m *local.Manifest, wait plan.Wait) error {
	logs := n.Logs()
	known := logs.Instances(m.Pod)
	next, err := m.WithNonce(newNonce(written))
	if err == nil {
		err = writeManifest(n, m, next.Data)
	}
	if err != nil {
		return instance.Failure(fmt.Sprintf("could not restart the static pod %s, so restart it by hand: %v", m.Pod.Name, err))
	}
	if !local.Verifies(wait) || len(known) == 0 { // With no known instance, the pod was not running or its logs are elsewhere.
		return nil
	}
	mostRestarts := func() (most int, allStarted bool) {
		allStarted = true
		for _, c := range m.Pod.Spec.Containers {
			_, restarts, _ := logs.Newest(m.Pod, c.Name, known)
			most = max(most, restarts)
			allStarted = allStarted && restarts >= 0
		}
		return most, allStarted
	}
	n.Poll(ctx, wait.Timeout.Duration, func() bool {
		_, started := mostRestarts()
		return started
	})
	n.Poll(ctx, wait.MinReady.Duration, func() bool {
		restarts, started := mostRestarts()
		return restarts > 0 || !started
	})
	switch restarts, started := mostRestarts(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case !started:
		return instance.Failure(fmt.Sprintf("the static pod %s did not start again within %s", m.Pod.Name, wait.Timeout.Duration))
	case restarts > 0:
		return instance.Failure(fmt.Sprintf("the static pod %s exited after its restart", m.Pod.Name))
	}
	return nil
}
