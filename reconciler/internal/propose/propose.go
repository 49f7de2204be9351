// Package propose compares what a pass has read with the specs, and gathers the work that each feature asks for.
package propose

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/kubernetes"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/operation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Features are the parts of the loop that ask for work, during one pass.
type Features struct {
	Cluster    *clusterconfiguration.Cluster
	Services   *nodeservice.Services
	Operations *operation.Operations
	// onWorkers are the writers that run on workers, including those whose Operation or NodeConfiguration has been deleted.
	onWorkers []work.Attempt
}

// Collect sets up the features, and lets each one read the results of its Jobs. It writes nothing.
func Collect(ctx context.Context, pass *nodeconfiguration.Pass, api kubernetes.Interface) (*Features, error) {
	cluster := clusterconfiguration.Collect(ctx, pass)
	f := &Features{Cluster: cluster}
	var err error
	f.Operations, err = operation.Collect(ctx, cluster, api)
	if err != nil {
		return nil, err
	}
	f.Services, err = nodeservice.Read(ctx, cluster)
	if err != nil {
		return nil, err
	}
	f.Operations.CheckNode = f.Services.CheckNode
	f.onWorkers, err = cluster.WorkerWrite(ctx, cluster.Nodes)
	if err != nil {
		return nil, err
	}
	return f, f.Operations.PrepareWaves(ctx, f.Attempts())
}

// Attempts returns the writes that have no result yet. It leaves out those that are only recorded in a task's status.
func (f *Features) Attempts() []work.Attempt {
	var attempts []work.Attempt
	for _, n := range f.Cluster.Nodes {
		attempts = append(attempts, n.Attempts()...)
	}
	return slices.Concat(attempts, f.Services.Attempts(), f.onWorkers)
}

// Work returns what each feature could do now. state is nil while the operator is idle or adopting. If one feature returns an
// error, the work of the others is still returned.
func (f *Features) Work(ctx context.Context, state *schedule.State) ([]work.Proposal, error) {
	commands, errOperations := f.Operations.Advance(ctx, state)
	if state == nil {
		return nil, errOperations
	}
	var staticPods []work.Proposal
	unsignedKubelet := f.Services.WithoutCertificate()
	for _, n := range f.Cluster.Nodes {
		staticPods = append(staticPods, n.Propose(state.Rollout, unsignedKubelet)...)
	}
	state.Wave = f.Services.Wave(f.Operations.Upgrading())
	services, errServices := f.Services.Propose(ctx, state.Wave)
	return slices.Concat(staticPods, services, commands), errors.Join(errOperations, errServices)
}
