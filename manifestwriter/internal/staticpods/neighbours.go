package staticpods

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// A node's other components exit while its etcd or its API server is down. The kubelet then waits for up to five minutes
// before it starts them again, and only a start shows whether they still work. So the writer has them started at once.

const (
	// neighbourPatience is how long one of them may take to become healthy again.
	neighbourPatience = 90 * time.Second
	// neighbourMinReady shows one that exits just after it has begun to listen.
	neighbourMinReady = 2 * time.Second
	// apiServerStart is how long an API server is left alone, in case the kubelet has just started it. It ignores SIGTERM then.
	apiServerStart = 5 * time.Second
)

func neighbourSubject(component v1alpha1.Component) string {
	return string(component) + " on the same node is healthy"
}

// noteNeighbours records which of the components that depend on the changed one are healthy.
func (r *replacement) noteNeighbours(ctx context.Context, change check.Change, before *check.Report) {
	for _, component := range r.neighbours() {
		pod := change.Node.Pods[component]
		if pod == nil {
			continue
		}
		var err error
		if r.node.Down(ctx, pod, component, r.Entry.NodeIP) {
			err = errors.New("it failed its probe before the change")
		}
		before.Add(check.Components, neighbourSubject(component), err)
	}
}

// reviveNeighbours waits for the components that were healthy before the change. It leaves the others alone, because
// the change is not why they are down.
func (r *replacement) reviveNeighbours(ctx context.Context, after *check.Report) {
	before := r.Entry.Checks.Before.Findings
	for _, component := range v1alpha1.Components() {
		at := slices.IndexFunc(before, func(f check.Finding) bool { return f.Subject == neighbourSubject(component) })
		if at < 0 {
			continue
		}
		found := before[at]
		if found.State == check.Passed {
			err := r.revive(ctx, component, neighbourPatience)
			if _, failed := errors.AsType[instance.Failure](err); failed {
				found.State = check.Failed
				found.Why = err.Error()
			} else if err != nil {
				found.State = check.NotChecked
				found.Why = err.Error()
			}
		}
		after.Findings = append(after.Findings, found)
	}
}

// restartExitedNeighbours follows a repair. Nothing is known of the neighbours from before the fault, so it only gives each a
// new start, and the repair does not depend on how that goes.
func (r *replacement) restartExitedNeighbours(ctx context.Context) {
	for _, component := range r.neighbours() {
		if err := r.revive(ctx, component, 0); err != nil {
			r.node.Say("%v", err)
		}
	}
}

// neighbours returns the components that depend on the changed one.
func (r *replacement) neighbours() []v1alpha1.Component {
	return slices.DeleteFunc(v1alpha1.Components(), func(c v1alpha1.Component) bool {
		return !r.Entry.Component.CarriesAPI() || c == r.Entry.Component || c == v1alpha1.ComponentEtcd
	})
}

// revive returns an instance.Failure if a component does not become healthy. It restarts one that does not run, and
// gives one that does that much time.
func (r *replacement) revive(ctx context.Context, component v1alpha1.Component, patience time.Duration) error {
	n := r.node
	manifests, err := n.Scan()
	if err != nil {
		return err
	}
	m, err := restartable(manifests, component)
	if err != nil {
		return err
	}
	probe, err := instance.NewProbe(n.Network, m.Pod, component, r.Entry.NodeIP)
	if err != nil || probe == nil {
		return errors.Join(errors.New(string(component)+" has no probe that the writer can use"), err)
	}
	if component.CarriesAPI() {
		n.Poll(ctx, apiServerStart, func() bool { return probe.Listens(ctx) })
	}
	n.Poll(ctx, patience, func() bool {
		err = probe.Check(ctx)
		return err == nil || !probe.Listens(ctx)
	})
	switch {
	case err == nil:
		return nil
	case probe.Listens(ctx):
		return instance.Failure(string(component) + " fails its probe: " + err.Error())
	}
	return r.restartNeighbour(ctx, component, m)
}

// restartNeighbour writes a fresh nonce, which makes a new pod with no back-off. That changes nothing else, so the journal
// need not know of it.
func (r *replacement) restartNeighbour(ctx context.Context, component v1alpha1.Component, m *local.Manifest) error {
	r.node.Say("%s has exited meanwhile, so it is restarted", component)
	neighbour := &replacement{node: r.node, replaced: m, Change: Change{Entry: &transaction.StaticPod{
		Component: component, File: m.Name, Before: m.Digest, After: m.Digest, Nonce: m.Nonce(), NodeIP: r.Entry.NodeIP,
		Known: r.node.Logs().Instances(m.Pod),
		Wait:  plan.Wait{Timeout: metav1.Duration{Duration: neighbourPatience}, MinReady: metav1.Duration{Duration: min(r.Entry.Wait.MinReady.Duration, neighbourMinReady)}},
	}}}
	neighbour.touch(m, written)
	err := neighbour.await(ctx, written)
	if errors.Is(err, errOvertaken) { // This must not be taken for an edit of the manifest that is being changed.
		return fmt.Errorf("%s was not restarted, because its manifest could not be written or somebody edited it at the same time", component)
	}
	return err
}
