package reconciler

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/operation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// When to look again with no event. Watches are slow to come back after an API server restarts, so a rollout does
// not rely on them.
const (
	afterStep    = 100 * time.Millisecond
	whileBusy    = 2 * time.Second
	whileWaiting = 10 * time.Second
	whileIdle    = 5 * time.Minute
)

// loop is the one reconciler. The control plane is small and has a single slot, so each pass takes in all of it.
type loop struct {
	client client.Client
	// drains is the same connection, in the form that kubectl's code takes.
	drains kubernetes.Interface
	events events.EventRecorder
	clock  clock.PassiveClock
	// self is the manager's Pod.
	self *corev1.Pod
	// jobPatience is how long the Job controller has to create a pod.
	jobPatience time.Duration
	logs        probation.LogReader
	metrics     *metrics.Metrics

	refusals nodejob.Refusals
	balancer rollout.Balancer
	lastSaid condition.Finding
}

// pass reads, decides, stores and only then acts. It can be cut off anywhere: the next one goes on from what is stored.
func (l *loop) pass(ctx context.Context) (again time.Duration, err error) {
	cluster, orphans, err := l.read(ctx)
	if err != nil {
		return 0, err
	}
	operations, err := operation.Read(ctx, cluster, l.drains)
	if err != nil {
		return 0, err
	}
	idle := cluster.Idle()
	var state *rollout.State
	var spec *v1alpha1.ControlPlane
	var decision rollout.Decision
	if idle == nil {
		adopted, err := cluster.Adopt(ctx)
		if err != nil {
			return 0, err
		}
		if adopted {
			spec = &cluster.Config.Spec.ControlPlane
			if state, decision, err = l.decide(ctx, cluster, operations); err != nil {
				return 0, err
			}
		}
	}
	// An Operation in trouble must not keep a repair from being stored.
	errOperations := operations.Advance(ctx, state, decision)
	decision.Watched = append(decision.Watched, operations.Watched...)

	reports := make([]condition.Report, len(cluster.Nodes))
	for i, n := range cluster.Nodes {
		switch {
		case idle != nil:
			reports[i] = condition.Blind(*idle)
		case spec == nil && n.Known():
			reports[i] = condition.Blind(condition.Finding{Reason: v1alpha1.ReasonQueued, Message: n.Object.Name + " waits for the other nodes to be inspected"})
		default:
			reports[i] = n.Report(decision.Waits)
		}
		if err := n.Save(ctx, spec, reports[i]); err != nil {
			return 0, err
		}
	}
	sum := cluster.Sum(reports)

	// From here on one failure does not hold up the rest, so that status can show it.
	operations.WantJobs()
	errs := []error{errOperations, l.act(ctx, cluster, decision)}
	if cluster.Config == nil {
		l.sayWithoutStatus(ctx, sum)
	} else {
		if sum.Ready() && !decision.Upgrading {
			errs = append(errs, cluster.WriteBack(ctx))
		}
		errs = append(errs, operations.AutoRenew(ctx), cluster.RecordSpecs(ctx), cluster.Save(ctx, reports), cluster.NoteJoined(ctx))
		for i := range orphans {
			errs = append(errs, cluster.Orphan(ctx, &orphans[i]))
		}
	}
	errs = append(errs, operations.Tidy(ctx))
	l.metrics.Observe(cluster.Now, cluster.Config, cluster.NodeConfigs(), operations.Unfinished())
	switch {
	case operations.Moved:
		again = afterStep
	case cluster.Jobs.Busy() || operations.Running() != "" || len(decision.Watched) > 0 || sum.Has(v1alpha1.ReasonProbation):
		again = whileBusy
	case operations.Queued(), idle == nil && slices.ContainsFunc(reports, func(r condition.Report) bool { return !r.Ready() }):
		again = whileWaiting
	default:
		again = whileIdle
	}
	return again, errors.Join(errs...)
}

func managerContainer(self *corev1.Pod) corev1.Container {
	return self.Spec.Containers[max(0, slices.IndexFunc(self.Spec.Containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
}

func jobTemplate(manager *corev1.Pod) nodejob.Template {
	own := managerContainer(manager)
	return nodejob.Template{Namespace: manager.Namespace, Image: own.Image, PullPolicy: own.ImagePullPolicy, PullSecrets: manager.Spec.ImagePullSecrets}
}

func (l *loop) read(ctx context.Context) (*clusterconfiguration.Cluster, []v1alpha1.NodeConfiguration, error) {
	now := l.clock.Now()
	jobs, err := nodejob.Read(ctx, l.client, jobTemplate(l.self), l.refusals, now)
	if err != nil {
		return nil, nil, err
	}
	jobs.StandIn(ctx, l.jobPatience)
	pass := &nodeconfiguration.Pass{Client: l.client, Events: l.events, Jobs: jobs, Namespace: l.self.Namespace, Now: now, Logs: l.logs}
	pass.User = "system:serviceaccount:" + l.self.Namespace + ":" + l.self.Spec.ServiceAccountName
	nodes, orphans, err := pass.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := clusterconfiguration.Read(ctx, pass, nodes)
	return cluster, orphans, err
}

// decide compares every node with the specs, and gives the slot to the step that may have it.
func (l *loop) decide(ctx context.Context, cluster *clusterconfiguration.Cluster, operations *operation.Operations) (*rollout.State, rollout.Decision, error) {
	state := &rollout.State{Rollout: cluster.Config.Spec.Rollout, Operation: operations.Running(), Writing: operations.Writing()}
	shared, err := cluster.Shared(ctx)
	if err != nil {
		return nil, rollout.Decision{}, err
	}
	cluster.JudgeProbations(ctx, cluster.Nodes)
	for _, n := range cluster.Nodes {
		n.WatchFiles(&cluster.Config.Spec.ControlPlane)
		n.Assess(ctx, shared)
		node := n.State(lastWrite(cluster))
		node.Unbalanced = l.unbalanced(ctx, cluster, n)
		state.Nodes = append(state.Nodes, node)
		if w := n.Writing(); w != nil {
			state.Writing = &w.Step
		}
	}
	decision := rollout.Decide(*state)
	for _, n := range cluster.Nodes {
		if step := decision.Start; step != nil && step.Node == n.Object.Name {
			return state, decision, n.Begin(ctx, step.Component, state.Rollout)
		}
	}
	return state, decision, nil
}

func (l *loop) unbalanced(ctx context.Context, cluster *clusterconfiguration.Cluster, n *nodeconfiguration.Node) bool {
	ended, job := n.LastWrite(v1alpha1.Component.CarriesAPI)
	endpoint := cluster.Kubeadm.ControlPlaneEndpoint
	return endpoint != "" && len(cluster.Nodes) > 1 && cluster.Now.Sub(ended) < cluster.Config.Spec.Rollout.BalancerTimeout.Duration &&
		!l.balancer.Reaches(ctx, endpoint, n.ServingCertificate(), job)
}

func lastWrite(cluster *clusterconfiguration.Cluster) (last time.Time) {
	for _, n := range cluster.Nodes {
		if ended, _ := n.LastWrite(func(v1alpha1.Component) bool { return true }); ended.After(last) {
			last = ended
		}
	}
	return last
}

// act makes the Jobs match what is stored. A write that has begun is seen through even while the operator is idle.
func (l *loop) act(ctx context.Context, cluster *clusterconfiguration.Cluster, decision rollout.Decision) error {
	var errs []error
	for _, n := range cluster.Nodes {
		if w := n.Writing(); w != nil {
			cluster.Jobs.WantWriter(w.Job, n.Object)
		}
		if cluster.Idle() == nil {
			watched := decision.Start == nil && slices.Contains(decision.Watched, n.Object.Name)
			n.Inspect(watched, lastWrite(cluster))
		}
		for _, step := range decision.Rehearse {
			if step.Node == n.Object.Name && decision.Start == nil {
				errs = append(errs, n.Rehearse(ctx, step.Component, cluster.Config.Spec.Rollout))
			}
		}
	}
	return errors.Join(append(errs, cluster.Jobs.Sync(ctx))...)
}

// sayWithoutStatus uses the log and an Event on the manager's Pod while there is no ClusterConfiguration to say it in.
func (l *loop) sayWithoutStatus(ctx context.Context, report condition.Report) {
	if why := report.Headline(); why != nil && *why != l.lastSaid {
		l.lastSaid = *why
		log.FromContext(ctx).Info(why.Message, "reason", why.Reason)
		condition.Announce(l.events, l.self, *why)
	}
}
