package reconciler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// requireOneWriterPerSlot allows one writer Job on the control plane, and one on the workers that are responding.
func (w *world) requireOneWriterPerSlot() {
	w.t.Helper()
	writers := map[bool][]string{}
	for _, job := range w.writerJobs() {
		node := job.Spec.Template.Spec.NodeName
		controlPlane := strings.HasPrefix(node, "cp-")
		if !controlPlane && slices.ContainsFunc(w.nodes, func(k *kubelet) bool { return k.name == node && k.frozen }) {
			continue
		}
		writers[controlPlane] = append(writers[controlPlane], job.Name)
		if len(writers[controlPlane]) > 1 && (controlPlane || w.config().Spec.Rollout.MaxUnavailableWorkers == nil) {
			w.t.Fatalf("these writer Jobs exist at once: %v", writers[controlPlane])
		}
	}
}

// The old leader decides to change cp-2, and is frozen before one of its API writes. Meanwhile the approval
// moves to cp-1, and the new leader gets as far as storing its own attempt. Each of the writes is tried in turn.
func TestTwoManagersNeverStartTwoWriters(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.setFlags(scheduler, "--v=99")
	w.writes = nil
	for at, frozen := 0, true; frozen; at++ {
		w.nodes[0].stalled = true
		w.nodes[1].stalled = true
		flag := fmt.Sprint("--v=", at+1)
		w.set("rollout: {mode: DryRun}, scheduler: {extraArgs: [{name: v, value: '" + fmt.Sprint(at+1) + "'}]}")
		w.set("rollout: {mode: Controlled}")
		must(t, patch(w.config(), "rollout: {mode: Controlled, approvals: ["+w.approval("cp-2")+"]}"))

		frozen = false
		writes := 0
		freeze := func() {
			writes++
			if writes != at+1 {
				return
			}
			frozen = true
			old := w.faults
			w.faults = nil
			must(t, patch(w.config(), "rollout: {approvals: ["+w.approval("cp-1")+"]}"))
			w.kill = func() bool { return w.nodeConfig("cp-1").Status.Component(scheduler).LastAttempt.Outcome == "" }
			w.turn()
			w.kill = nil
			w.dead = false
			w.faults = old
		}
		w.faults = &interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
				freeze()
				return c.Create(ctx, o, options...)
			},
			Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
				freeze()
				return c.Update(ctx, o, options...)
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object, options ...client.SubResourceUpdateOption) error {
				freeze()
				return c.SubResource(name).Update(ctx, o, options...)
			},
		}
		w.turn()
		w.faults = nil
		w.settle()
		requireEqual(t, "writer Jobs", 1, len(w.writerJobs()))

		w.nodes[0].stalled = false
		w.nodes[1].stalled = false
		w.set("rollout: {mode: Auto}")
		w.requireReady(v1alpha1.ReasonConverged)
		slices.Sort(w.writes)
		w.requireWrites("cp-1/kube-scheduler", "cp-2/kube-scheduler")
		requireEqual(t, "both have "+flag, true, w.nodes[0].has(scheduler, flag) && w.nodes[1].has(scheduler, flag))
	}
}

func (w *world) approval(node string) string {
	return fmt.Sprintf("{node: %s, change: %q}", node, w.nodeConfig(node).Status.Component(scheduler).Change)
}
