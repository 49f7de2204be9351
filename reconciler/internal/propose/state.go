package propose

import (
	"context"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
)

// Assess compares every node with the specs, and returns the state for the scheduler. The cluster must already be adopted.
func (f *Features) Assess(ctx context.Context) (*schedule.State, error) {
	cluster := f.Cluster
	shared, err := cluster.Shared(ctx)
	if err != nil {
		return nil, err
	}
	state := &schedule.State{
		Rollout:      cluster.Config.Spec.Rollout,
		TooNew:       cluster.TooNew(),
		RestoreHold:  cluster.RestoreHold(),
		WindowClosed: cluster.Window.Closed,
		Operation:    f.Operations.Keeping(),
		Attempts:     slices.Concat(f.Attempts(), f.Operations.Attempts()),
	}
	cluster.JudgeProbations(ctx, cluster.Nodes)
	lastWrite := f.LastWrite()
	for _, n := range cluster.Nodes {
		n.WatchFiles(&cluster.Config.Spec.ControlPlane)
		n.Assess(ctx, shared)
	}
	cluster.PutLeaderFirst(ctx, cluster.Nodes)
	cluster.JudgeTrials(ctx, shared)
	state.Trial = cluster.Trial.State(cluster.Now)
	for _, n := range cluster.Nodes {
		node := n.State(lastWrite)
		node.Unbalanced = n.Unbalanced(ctx)
		state.Nodes = append(state.Nodes, node)
	}
	for _, n := range cluster.Nodes {
		n.AssessRescue(shared, state)
	}
	f.Services.Assess(ctx)
	state.ServiceFailure = f.Services.Failure()
	return state, nil
}

// LastWrite returns when the last write ended. It counts only writes that can change what the inspection of any node finds.
func (f *Features) LastWrite() (last time.Time) {
	for _, n := range f.Cluster.Nodes {
		if ended, _ := n.LastWrite(schedule.Disturbs); ended.After(last) {
			last = ended
		}
	}
	return last
}
