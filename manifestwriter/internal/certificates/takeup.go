package certificates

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
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// reloadPatience is longer than the minute after which the API server reads its files again, in case it missed their change.
const reloadPatience = 70 * time.Second

// takeUp sees to it that the components use their new certificates. etcd and the API server reload theirs. The
// controller manager and the scheduler read their kubeconfigs only when they start.
type takeUp struct {
	node    *local.Node
	journal *transaction.Journal
	entry   *transaction.Certificates
	request plan.Request
	// notes say what each component did.
	notes []string
}

func (t *takeUp) check(ctx context.Context) error {
	failed := false
	for _, component := range v1alpha1.Components() {
		if !slices.Contains(t.entry.Users, component) {
			continue
		}
		manifests, err := t.node.Scan()
		if err != nil {
			return err
		}
		// Do not wait for a restart if the component cannot become ready, or if the kubelet has already failed to make one.
		if !component.CarriesAPI() && local.Verifies(t.request.Wait) && (failed || !t.node.Healthy(ctx, manifests, v1alpha1.ComponentAPIServer)) {
			t.request.Wait = plan.Wait{}
		}
		note, err := t.checkComponent(ctx, manifests, component)
		if failure, isFailure := errors.AsType[instance.Failure](err); isFailure {
			failed = true
			note = failure.Error()
		} else if err != nil {
			return err
		}
		t.node.Say("%s %s", component, note)
		t.notes = append(t.notes, string(component)+" "+note)
	}
	if err := t.restartOtherPods(ctx, !failed); err != nil {
		failure, isFailure := errors.AsType[instance.Failure](err)
		if !isFailure {
			return err
		}
		failed = true
		t.notes = append(t.notes, failure.Error())
	}
	if failed {
		return instance.Failure("the new files stay, and those that they replaced are in " + backupDir)
	}
	return nil
}

func (t *takeUp) end(result *plan.Result) {
	parts := append([]string{t.entry.Summary}, t.notes...)
	if result.Outcome != v1alpha1.OutcomeApplied {
		parts = append(parts, result.Message)
	}
	result.Message = strings.Join(parts, "; ")
}

func (t *takeUp) checkComponent(ctx context.Context, manifests local.Manifests, component v1alpha1.Component) (note string, err error) {
	m := manifests[component]
	switch {
	case m == nil:
		return "has no manifest here", nil
	case m.Problem != nil && (m.Pod == nil || !component.CarriesAPI()):
		return "", instance.Failure(fmt.Sprintf("has to be restarted by hand, since %v", m.Problem))
	case !component.CarriesAPI():
		return t.restart(ctx, manifests, component)
	case !local.Verifies(t.request.Wait):
		return "was not checked", nil
	}
	wasHealthy := slices.Contains(t.entry.Healthy, component)
	err = t.awaitServed(ctx, manifests, component, wasHealthy)
	switch {
	case err == nil:
		return "has reloaded them", nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case wasHealthy:
		return t.restart(ctx, manifests, component)
	case errors.Is(err, syscall.ECONNREFUSED):
		// A kubelet that has not reached the API since it started would replace no pod, but it does restart a container.
		return "is not running, and the kubelet starts it again within five minutes", nil
	case component == v1alpha1.ComponentEtcd && errors.Is(err, context.DeadlineExceeded):
		return "answers no client until it has a quorum: renew the other control-plane nodes too", nil
	}
	return "", instance.Failure(fmt.Sprintf("was not healthy before, and now: %v", err))
}

// restart has a result of its own in the journal, so that a later writer does not restart the component again.
func (t *takeUp) restart(ctx context.Context, manifests local.Manifests, component v1alpha1.Component) (note string, err error) {
	request := t.request
	request.ID += "/" + string(component)
	result, decided := t.journal.Result(request.ID)
	if !decided {
		result, err = staticpods.Restart(ctx, t.node, t.journal, request, manifests, component)
		if err != nil {
			return "", err
		}
		result = t.journal.Decide(result)
	}
	switch {
	case result.Outcome != v1alpha1.OutcomeApplied:
		return "", instance.Failure("did not restart well: " + result.Message)
	case !local.Verifies(request.Wait):
		return "is to restart, which was not waited for", nil
	case component.CarriesAPI():
		if err := t.awaitServed(ctx, manifests, component, true); err != nil && ctx.Err() == nil {
			return "", instance.Failure(fmt.Sprintf("has restarted, and still: %v", err))
		}
	}
	return "has restarted", ctx.Err()
}

// awaitServed waits until a component presents the certificates that its flags name. A component that was not healthy
// before gets only a short time to recover, because it may lack more than certificates, such as the other members of etcd.
func (t *takeUp) awaitServed(ctx context.Context, manifests local.Manifests, component v1alpha1.Component, wasHealthy bool) error {
	const recovery = 30 * time.Second
	n := t.node
	pod := manifests[component].Pod
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return err
	}
	for start := n.Clock.Now(); ; n.Clock.Sleep(time.Second) {
		err = nil
		for _, served := range instance.ServedBy(n.Network, component, c, manifests.NodeIP()) {
			if want := Digest(n, staticpod.OnHost(pod, c, served.File)); want != "" {
				err = errors.Join(err, served.Check(ctx, n.Network, want))
			}
		}
		if err == nil && (wasHealthy || n.Clock.Since(start) < recovery) && !n.Healthy(ctx, manifests, component) {
			err = errors.New("it fails its probe")
		}
		if err == nil || ctx.Err() != nil || n.Clock.Since(start) > reloadPatience || !wasHealthy && errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
	}
}
