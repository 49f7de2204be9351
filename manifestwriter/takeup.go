package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// reloadPatience covers the API server's look at its files once a minute, should it miss their change.
const reloadPatience = 70 * time.Second

// takeUp sees that the components use the certificates of the journal's reissue. etcd and the API server reload theirs.
// The other two read their kubeconfigs when they start.
func (h *Host) takeUp(ctx context.Context, j *journal, request plan.Request) (v1alpha1.Outcome, string, error) {
	r, outcome := j.Reissue, v1alpha1.OutcomeApplied
	notes := []string{r.Summary}
	for _, component := range v1alpha1.Components() {
		if !slices.Contains(r.Users, component) {
			continue
		}
		manifests, err := h.scan()
		if err != nil {
			return "", "", err
		}
		// A restart is not waited for where it cannot become ready, or the kubelet has already failed to make one.
		if !component.CarriesAPI() && verifies(request.Wait) && (outcome != v1alpha1.OutcomeApplied || !h.healthy(ctx, manifests, v1alpha1.ComponentAPIServer)) {
			request.Wait = plan.Wait{}
		}
		note, err := h.takeUpIn(ctx, j, request, manifests, component)
		if failure, failed := errors.AsType[instance.Failure](err); failed {
			outcome, note = v1alpha1.OutcomeFailed, failure.Error()
		} else if err != nil {
			return "", "", err
		}
		h.say("%s %s", component, note)
		notes = append(notes, string(component)+" "+note)
	}
	if outcome != v1alpha1.OutcomeApplied {
		notes = append(notes, "the new files stay, and those that they replaced are in "+keptCertificates)
	}
	return outcome, strings.Join(notes, "; "), nil
}

func (h *Host) takeUpIn(ctx context.Context, j *journal, request plan.Request, manifests manifestFiles, component v1alpha1.Component) (note string, err error) {
	f := manifests[component]
	switch {
	case f == nil:
		return "has no manifest here", nil
	case f.problem != nil && (f.pod == nil || !component.CarriesAPI()):
		return "", instance.Failure(fmt.Sprintf("has to be restarted by hand, since %v", f.problem))
	case component.CarriesAPI() && !verifies(request.Wait):
		return "was not checked", nil
	case component.CarriesAPI():
		switch err := h.awaitServed(ctx, manifests, component, slices.Contains(j.Reissue.Healthy, component)); {
		case err == nil:
			return "has reloaded them", nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case slices.Contains(j.Reissue.Healthy, component):
		case errors.Is(err, syscall.ECONNREFUSED):
			// A kubelet that has not reached the API since it started would replace no pod, but does restart a container.
			return "is not running, and the kubelet starts it again within five minutes", nil
		case component == v1alpha1.ComponentEtcd && errors.Is(err, context.DeadlineExceeded):
			return "answers no client until it has a quorum: renew the other control-plane nodes too", nil
		default:
			return "", instance.Failure(fmt.Sprintf("was not healthy before, and now: %v", err))
		}
	}
	request.ID += "/" + string(component)
	result, decided := j.result(request.ID)
	if !decided {
		if result, err = h.restart(ctx, j, request, manifests, component); err != nil {
			return "", err
		}
	}
	switch {
	case result.Outcome != v1alpha1.OutcomeApplied:
		return "", instance.Failure("did not restart well: " + result.Message)
	case !verifies(request.Wait):
		return "is to restart, which was not waited for", nil
	case component.CarriesAPI():
		if err := h.awaitServed(ctx, manifests, component, true); err != nil && ctx.Err() == nil {
			return "", instance.Failure(fmt.Sprintf("has restarted, and still: %v", err))
		}
	}
	return "has restarted", ctx.Err()
}

// awaitServed waits until a component presents the certificates that its flags name. One that was not healthy before
// has a moment to recover, and may lack more than these: the other members of etcd, say.
func (h *Host) awaitServed(ctx context.Context, manifests manifestFiles, component v1alpha1.Component, wasHealthy bool) error {
	const recovery = 30 * time.Second
	pod := manifests[component].pod
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return err
	}
	for start := h.machine.Clock.Now(); ; h.machine.Clock.Sleep(time.Second) {
		err = nil
		for _, served := range instance.ServedBy(h.machine.Network, component, c, manifests.nodeIP()) {
			if want := h.certificateDigest(staticpod.OnHost(pod, c, served.File)); want != "" {
				err = errors.Join(err, served.Check(ctx, h.machine.Network, want))
			}
		}
		if err == nil && (wasHealthy || h.machine.Clock.Since(start) < recovery) && !h.healthy(ctx, manifests, component) {
			err = errors.New("it fails its probe")
		}
		if err == nil || ctx.Err() != nil || h.machine.Clock.Since(start) > reloadPatience || !wasHealthy && errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
	}
}
