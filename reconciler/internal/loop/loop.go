// Package loop runs one pass of the controller over the whole control plane.
package loop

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

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/agents"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/operation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/status"
)

// When to look again with no event. Watches are slow to come back after an API server restarts, so a rollout does
// not rely on them.
const (
	afterStep    = 100 * time.Millisecond
	WhileBusy    = 2 * time.Second
	whileWaiting = 10 * time.Second
	// withWorkers is for when they matter, since no watch tells of them.
	withWorkers = time.Minute
	whileIdle   = 5 * time.Minute
)

// Loop is the one reconciler. The control plane is small and has a single slot, so each pass takes in all of it.
type Loop struct {
	// Client reads from the API server, not from a cache, because a stale read could start a second Job.
	Client client.Client
	// API is the same connection, for kubectl's code and for requests that are not about an object.
	API    kubernetes.Interface
	Events events.EventRecorder
	Clock  clock.PassiveClock
	// Self is the manager's Pod.
	Self *corev1.Pod
	// JobPatience is how long the Job controller has to create a pod.
	JobPatience time.Duration
	Logs        probation.LogReader
	Metrics     *metrics.Metrics
	Refusals    nodejob.Refusals
	Balancer    rollout.Balancer

	lastSaid condition.Finding
	// lastNodes and lastOperations stay in the metrics while passes end early.
	lastNodes      []*v1alpha1.NodeConfiguration
	lastOperations []*v1alpha1.Operation
}

// reading is all that one pass has read.
type reading struct {
	*clusterconfiguration.Cluster
	operations *operation.Operations
	agents     *agents.Agents
}

// Pass reads, decides, stores and only then acts. It can be cut off anywhere: the next one goes on from what is stored.
func (l *Loop) Pass(ctx context.Context) (again time.Duration, err error) {
	var r reading
	var saveStatus func(failure error) error
	defer func() { err = errors.Join(err, l.finish(ctx, r, saveStatus, err)) }()
	if r.Cluster, err = l.read(ctx); err != nil {
		return 0, err
	}
	if r.operations, err = operation.Read(ctx, r.Cluster, l.API); err != nil {
		return 0, err
	}
	if r.agents, err = agents.Read(ctx, r.Cluster); err != nil {
		return 0, err
	}
	state, decision, err := l.decide(ctx, r)
	if err != nil {
		return 0, err
	}
	// From here on one failure does not hold up the rest.
	errOperations := r.operations.Advance(ctx, state, decision)
	decision.Watched = append(decision.Watched, r.Watched...)
	own, reports, errNodes := r.saveNodes(ctx, state != nil, decision)
	r.operations.WantJobs()
	errs := []error{errNodes, errOperations, r.agents.Act(ctx), l.act(ctx, r.Cluster, decision), r.DeleteLeftovers(ctx)}
	if r.Config == nil {
		saveStatus = func(error) error {
			l.sayWithoutStatus(own)
			return nil
		}
	} else {
		if own.Ready() && !decision.Upgrading && errNodes == nil {
			errs = append(errs, r.WriteBack(ctx), r.agents.WriteBack(ctx))
		}
		floor, err := r.operations.RaiseToFloor(ctx)
		errs = append(errs, err, r.operations.AutoRenew(ctx), r.RecordSpecs(ctx))
		if errNodes == nil {
			errs = append(errs, r.NoteJoined(ctx))
		}
		whole := own.And(floor).And(r.agents.Sum())
		if blocked := r.Jobs.Blocked(); blocked != nil {
			whole.Findings = append(whole.Findings, *blocked)
		}
		saveStatus = func(failure error) error {
			whole.Findings = append(whole.Findings, status.Failures(failure)...)
			return r.Save(ctx, reports, whole)
		}
	}
	errs = append(errs, r.agents.Save(ctx), r.operations.Tidy(ctx))
	return r.again(decision, reports), errors.Join(errs...)
}

// finish writes the cluster's status and the metrics, however the pass has ended. saveStatus is nil if it ended early.
func (l *Loop) finish(ctx context.Context, r reading, saveStatus func(error) error, failure error) error {
	if saveStatus == nil {
		config, err := status.Interrupted(ctx, l.Client, failure)
		if config != nil {
			l.Metrics.Observe(l.Clock.Now(), config, l.lastNodes, l.lastOperations)
		}
		return err
	}
	err := saveStatus(failure)
	l.lastNodes = r.NodeConfigs()
	l.lastOperations = r.operations.Unfinished()
	l.Metrics.Observe(r.Now, r.Config, l.lastNodes, l.lastOperations)
	return err
}

// saveNodes returns the sum for the static pods alone, and each control-plane node's whole report.
func (r reading) saveNodes(ctx context.Context, adopted bool, decision rollout.Decision) (own condition.Report, reports []condition.Report, _ error) {
	var spec *v1alpha1.ControlPlane
	if adopted {
		spec = &r.Config.Spec.ControlPlane
	}
	var staticPods []condition.Report
	var errs []error
	for i, n := range r.Nodes {
		switch {
		case r.Idle() != nil:
			staticPods = append(staticPods, condition.Blind(*r.Idle()))
		case !adopted && n.Known():
			staticPods = append(staticPods, condition.Blind(condition.Finding{Reason: v1alpha1.ReasonQueued, Message: n.Object.Name + " waits for the other nodes to be inspected"}))
		default:
			staticPods = append(staticPods, n.Report(decision.Waits))
		}
		reports = append(reports, staticPods[i].And(r.agents.ReportOn(n.Object.Name)))
		if err := n.Save(ctx, spec, reports[i]); err != nil {
			n.Unsaved = true
			r.Jobs.Freeze(n.Object.UID)
			errs = append(errs, err)
		}
	}
	return r.Sum(staticPods), reports, errors.Join(append(errs, r.agents.SaveWrites(ctx))...)
}

func (r reading) again(decision rollout.Decision, reports []condition.Report) time.Duration {
	switch {
	case r.Moved:
		return afterStep
	case r.Jobs.Busy() || r.agents.Busy() || r.operations.Running() != "" || len(decision.Watched) > 0 || r.Sum(reports).Has(v1alpha1.ReasonProbation):
		return WhileBusy
	case r.operations.Queued(), slices.ContainsFunc(r.Nodes, (*nodeconfiguration.Node).AheadOfMirrors),
		r.Idle() == nil && slices.ContainsFunc(reports, func(r condition.Report) bool { return !r.Ready() }):
		return whileWaiting
	case r.agents.Manages():
		return withWorkers
	}
	return whileIdle
}

// ManagerContainer returns the container of a manager's Pod that runs the operator.
func ManagerContainer(self *corev1.Pod) corev1.Container {
	return self.Spec.Containers[max(0, slices.IndexFunc(self.Spec.Containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
}

// JobTemplate returns what every Job takes from the manager's Pod.
func JobTemplate(manager *corev1.Pod) nodejob.Template {
	own := ManagerContainer(manager)
	return nodejob.Template{Namespace: manager.Namespace, Image: own.Image, PullPolicy: own.ImagePullPolicy, PullSecrets: manager.Spec.ImagePullSecrets}
}

func (l *Loop) read(ctx context.Context) (*clusterconfiguration.Cluster, error) {
	now := l.Clock.Now()
	jobs, err := nodejob.Read(ctx, l.Client, JobTemplate(l.Self), l.Refusals, now)
	if err != nil {
		return nil, err
	}
	jobs.StandIn(ctx, l.JobPatience)
	pass := &nodeconfiguration.Pass{Client: l.Client, Events: l.Events, Jobs: jobs, Namespace: l.Self.Namespace, Now: now, Logs: l.Logs}
	pass.User = "system:serviceaccount:" + l.Self.Namespace + ":" + l.Self.Spec.ServiceAccountName
	return clusterconfiguration.Read(ctx, pass)
}

// decide compares every node with the specs, and gives the slot to the step that may have it. The state is nil while
// the operator is idle or adopting.
func (l *Loop) decide(ctx context.Context, r reading) (_ *rollout.State, decision rollout.Decision, _ error) {
	onWorker, err := r.WorkerWrite(ctx, r.Nodes)
	if err != nil || r.Idle() != nil {
		return nil, decision, err
	}
	if adopted, err := r.Adopt(ctx); !adopted || err != nil {
		return nil, decision, err
	}
	state := &rollout.State{Rollout: r.Config.Spec.Rollout, Operation: r.operations.Keeping()}
	for _, step := range slices.Concat(onWorker, r.agents.Writing(), r.operations.Writing()) {
		if r.Node(step.Node) != nil {
			state.Writing = &step
		} else if !r.Excludes(step.Node) {
			state.WorkerWriting = &step
		}
	}
	shared, err := r.Shared(ctx)
	if err != nil {
		return nil, decision, err
	}
	r.JudgeProbations(ctx, r.Nodes)
	for _, n := range r.Nodes {
		n.WatchFiles(&r.Config.Spec.ControlPlane)
		n.Assess(ctx, shared)
		node := n.State(lastWrite(r.Cluster))
		node.Unbalanced = l.unbalanced(ctx, r.Cluster, n)
		state.Nodes = append(state.Nodes, node)
		if w := n.Writing(); w != nil {
			state.Writing = &w.Step
		}
	}
	decision = rollout.Decide(*state)
	if step := decision.Start; step != nil {
		if err := r.Node(step.Node).Begin(ctx, step.Component, state.Rollout); err != nil {
			return nil, decision, err
		}
	}
	r.agents.Assess(ctx)
	return state, decision, r.agents.Decide(ctx, state, decision)
}

func (l *Loop) unbalanced(ctx context.Context, cluster *clusterconfiguration.Cluster, n *nodeconfiguration.Node) bool {
	ended, job := n.LastWrite(v1alpha1.Component.CarriesAPI)
	endpoint := cluster.Kubeadm.ControlPlaneEndpoint
	return endpoint != "" && len(cluster.Nodes) > 1 && cluster.Now.Sub(ended) < cluster.Config.Spec.Rollout.BalancerTimeout.Duration &&
		!l.Balancer.Reaches(ctx, endpoint, n.ServingCertificate(), job)
}

func lastWrite(cluster *clusterconfiguration.Cluster) (last time.Time) {
	for _, n := range cluster.Nodes {
		if ended, _ := n.LastWrite(rollout.Disturbs); ended.After(last) {
			last = ended
		}
	}
	return last
}

// act makes the Jobs match what is stored. A write that has begun is seen through even while the operator is idle.
func (l *Loop) act(ctx context.Context, cluster *clusterconfiguration.Cluster, decision rollout.Decision) error {
	errs := []error{cluster.HoldEndpoint(ctx)}
	for _, n := range cluster.Nodes {
		if n.Unsaved {
			continue
		}
		if w := n.Writing(); w != nil {
			cluster.Jobs.Want(w.Job, n.Object)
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
func (l *Loop) sayWithoutStatus(report condition.Report) {
	if why := report.Headline(); why != nil && *why != l.lastSaid {
		l.lastSaid = *why
		condition.Announce(l.Events, l.Self, *why)
	}
}
