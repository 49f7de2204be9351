package manifestwriter

import (
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// run carries out a request's command.
func (h *Host) run(ctx context.Context, j *journal, request plan.Request) (plan.Result, error) {
	command := request.Command
	if command.RenewCertificates != nil {
		outcome, message, err := h.reissue(ctx, j, request, h.renewed)
		if err != nil {
			return plan.Result{}, err
		}
		if outcome != v1alpha1.OutcomeRefused {
			message = "renewed " + message
		}
		return h.decide(j, request.ID, outcome, message), nil
	}
	manifests, err := h.scan()
	message := ""
	switch {
	case err != nil:
	case command.RestartComponent != nil && manifests.stale(request):
		return h.decide(j, request.ID, v1alpha1.OutcomeStale, staleMessage), nil
	case command.RestartComponent != nil:
		return h.restart(ctx, j, request, manifests, command.RestartComponent.Component)
	case command.SnapshotEtcd != nil:
		message, err = h.snapshot(ctx, manifests, request)
	default:
		err = fmt.Errorf("%s does not run on a node's files", command)
	}
	if err != nil {
		return h.decide(j, request.ID, v1alpha1.OutcomeRefused, err.Error()), nil
	}
	return h.decide(j, request.ID, v1alpha1.OutcomeApplied, message), nil
}

// DryRun makes the checks of a request's command, and says what it would do. It writes nothing.
func (h *Host) DryRun(ctx context.Context, request plan.Request) plan.Result {
	switch request.DryRun = true; {
	case request.Kubelet != nil:
		return h.checkKubelet(ctx, request)
	case request.Proxy != nil:
		return h.checkProxy(ctx, request)
	case request.Image != "":
		return plan.NewResult(request.ID, plan.Passed, request.Image+" is on the node")
	}
	command, result := request.Command, plan.NewResult(request.ID, plan.Passed, "")
	manifests, err := h.scan()
	switch {
	case err != nil:
	case command.RenewCertificates != nil:
		var s successors
		s, err = h.renewed(manifests, request)
		result.Message = "would renew " + s.summary + "; and restart the controller manager and the scheduler"
	case command.RestartComponent != nil:
		_, err = manifests.restartable(command.RestartComponent.Component)
		result.Message = "would restart " + string(command.RestartComponent.Component)
	case command.SnapshotEtcd != nil:
		result.Message, err = h.snapshot(ctx, manifests, request)
	default:
		err = fmt.Errorf("%s does not run on a node's files", command)
	}
	if err != nil {
		result.Outcome, result.Message = v1alpha1.OutcomeRefused, err.Error()
	} else if h.held() {
		result.Message += ". For now " + heldMessage
	}
	return result
}

func (all manifestFiles) restartable(component v1alpha1.Component) (*manifestFile, error) {
	f := all[component]
	if f == nil {
		return nil, fmt.Errorf("%s has no manifest on this node", component)
	}
	return f, f.problem
}

// restart is a transaction in which only the nonce changes.
func (h *Host) restart(ctx context.Context, j *journal, request plan.Request, manifests manifestFiles, component v1alpha1.Component) (plan.Result, error) {
	current, err := manifests.restartable(component)
	var next *manifestFile
	if err == nil {
		next, err = current.edited(current.pod)
	}
	if err != nil {
		return h.decide(j, request.ID, v1alpha1.OutcomeRefused, err.Error()), nil
	}
	t := &transaction{ID: request.ID, Component: component, NodeIP: manifests.nodeIP(), Summary: "restarted " + string(component), Wait: request.Wait}
	if component.CarriesAPI() {
		t.guard = request.Guard
	}
	return h.replace(ctx, j, t, current, next)
}
