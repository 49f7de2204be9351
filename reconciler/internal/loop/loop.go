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
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/approver"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/kubeletcerts"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/propose"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/status"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// These are the delays before the next pass if no event comes first. Watches are slow to reconnect after an API server restarts,
// so a rollout does not rely on them.
const (
	afterStep    = 100 * time.Millisecond
	WhileBusy    = 2 * time.Second
	whileWaiting = 10 * time.Second
	// withWorkers applies while the specs manage something on the workers, because their checks and tokens become due with no event.
	withWorkers = time.Minute
	whileIdle   = 5 * time.Minute
)

// Loop is the only reconciler of the control plane. The control plane is small, so each pass reads all of it.
type Loop struct {
	// Client reads from the API server, not from a cache, because a stale read could start a second Job. Memory is the exception.
	Client client.Client
	// API is the same connection, for kubectl's code and for requests that are not about an object.
	API    kubernetes.Interface
	Events events.EventRecorder
	Clock  clock.PassiveClock
	// Self is the manager's Pod.
	Self *corev1.Pod
	// JobPatience is how long the manager waits for the Job controller to create a Job's pod, before it creates the pod directly.
	JobPatience time.Duration
	Logs        probation.LogReader
	// PodLog may be nil. Kubelets and kube-proxy then get no cluster checks.
	PodLog   probation.PodLogReader
	Metrics  *metrics.Metrics
	Refusals nodejob.Refusals
	Balancer observe.Balancer
	// LeadingSince, if set, returns when this manager last became the leader.
	LeadingSince func() time.Time
	// Memory keeps the workers' objects between passes, if it has a way to watch them.
	Memory observe.Memory
	// Parallel may be nil. The requests for different nodes are then sent one after another.
	Parallel work.Parallel

	// ledSince is what LeadingSince returned in the last pass.
	ledSince      time.Time
	approver      approver.Approver
	lastAnnounced condition.Finding
	// waits has the reason for which each Work waited in the last pass, so that only a new reason is logged.
	waits map[workKey]string
	// lastNodes and lastOperations come from the last complete pass. The metrics keep showing them when a pass ends early.
	lastNodes      []*v1alpha1.NodeConfiguration
	lastOperations []*v1alpha1.Operation
}

// pass is what one run of the loop has found out so far.
type pass struct {
	*propose.Features
	// state is nil while the operator is idle or adopting.
	state    *schedule.State
	decision schedule.Decision
	// reports is nil until the nodes' statuses are stored.
	reports *status.Reports
	// kubeletCertificates is nil until the pass has asked for its Jobs.
	kubeletCertificates *kubeletcerts.Reading
	// nextBackup is when the next scheduled backup or upload is due, or zero.
	nextBackup time.Time
}

// Pass reads the cluster, collects the proposed work, schedules it, stores the decisions, and only then acts on them. It is safe
// to interrupt a pass at any point, because the next pass continues from what is stored.
func (l *Loop) Pass(ctx context.Context) (again time.Duration, err error) {
	p := &pass{}
	defer func() { err = errors.Join(err, l.finish(ctx, p, err)) }()
	p.Features, err = l.observe(ctx)
	if err != nil {
		return 0, err
	}
	p.Cluster.Jobs.CreatePods(ctx, l.JobPatience)
	p.state, err = p.assess(ctx)
	if err != nil {
		return 0, err
	}

	// From here on, an error in one step does not keep the other steps from running.
	proposals, errPropose := p.Work(ctx, p.state)
	errStart := l.schedule(ctx, p, proposals)
	errOperations := p.Operations.Save(ctx)
	var errNodes error
	p.reports, errNodes = status.SaveNodes(ctx, p.Cluster, p.Services, p.state != nil)
	errRun := p.run(ctx)
	errTidy := p.tidy(ctx, errNodes == nil)
	errApprove := l.approver.Run(ctx, p.Cluster)
	again = p.capAtNextDueTime(p.again())
	if l.approver.Waiting() {
		again = min(again, whileWaiting)
	}
	return again, errors.Join(errNodes, errPropose, errStart, errOperations, errRun, errTidy, errApprove)
}

func (l *Loop) observe(ctx context.Context) (*propose.Features, error) {
	now := l.Clock.Now()
	if l.LeadingSince != nil && !l.LeadingSince().Equal(l.ledSince) {
		l.ledSince = l.LeadingSince()
		l.Memory.Forget() // The watches may not have shown the last writes of the other manager yet.
	}
	snapshot, err := observe.Read(ctx, observe.Source{
		Reader: l.Client, Namespace: l.Self.Namespace, Now: now, Logs: l.Logs, PodLog: l.PodLog, Balancer: &l.Balancer,
		Memory: &l.Memory, Parallel: l.Parallel,
	})
	if err != nil {
		return nil, err
	}
	writer := l.Memory.Remembering(l.Client)
	jobs := runner.New(snapshot.JobObjects, writer, JobTemplate(l.Self), l.Refusals, now)
	jobs.Parallel = l.Parallel
	shared := &nodeconfiguration.Pass{Snapshot: snapshot, Client: writer, Events: l.Events, Jobs: jobs, LeadingSince: l.ledSince}
	shared.User = "system:serviceaccount:" + l.Self.Namespace + ":" + l.Self.Spec.ServiceAccountName
	features, err := propose.Collect(ctx, shared, l.API)
	if err != nil {
		return nil, err
	}
	return features, jobs.CheckSlots(ctx)
}

// assess returns nil while the operator is idle, and until it has adopted the cluster.
func (p *pass) assess(ctx context.Context) (*schedule.State, error) {
	if p.Cluster.Idle() != nil {
		return nil, nil
	}
	if adopted, err := p.Cluster.Adopt(ctx); !adopted || err != nil {
		return nil, err
	}
	return p.Assess(ctx)
}

// run creates and deletes Jobs to match the stored attempts. A write that has begun is finished even if the operator is now idle.
func (p *pass) run(ctx context.Context) error {
	cluster := p.Cluster
	cluster.Jobs.Continue(slices.Concat(p.Attempts(), p.Operations.StoredAttempts())...)
	watched := slices.Concat(p.decision.Watched, cluster.Watched)
	var errRescue error
	for _, n := range cluster.Nodes {
		if p.state != nil {
			errRescue = errors.Join(errRescue, n.RunRescueJob(ctx))
		}
		if cluster.Idle() == nil && !n.Unsaved {
			n.Inspect(!p.decision.Restarts && slices.Contains(watched, n.Object.Name), p.LastWrite())
		}
	}
	var err error
	p.kubeletCertificates, err = kubeletcerts.Start(ctx, cluster)
	return errors.Join(err, errRescue, cluster.ConfirmTrials(ctx), p.Services.Act(ctx, p.decision.Restarts),
		cluster.HoldEndpoint(ctx), cluster.Jobs.Sync(ctx))
}

// tidy makes the writes that no Job depends on. saved is false if a node's record or status could not be stored.
func (p *pass) tidy(ctx context.Context, saved bool) error {
	cluster := p.Cluster
	errs := []error{cluster.DeleteLeftovers(ctx)}
	if p.state != nil && saved && p.reports.StaticPods.Ready() && p.state.Withheld(work.Work{Purpose: work.WriteBack}) == nil {
		errs = append(errs, cluster.WriteBack(ctx), p.Services.WriteBack(ctx))
	}
	if cluster.Config != nil {
		var err error
		p.reports.Upgrade, err = p.Operations.EnsureUpgrade(ctx)
		ready := saved && p.reports.Whole(cluster, p.Services, nil).Ready()
		errs = append(errs, err, p.Operations.AutoRenew(ctx), p.Operations.AutoDefragment(ctx), cluster.RecordSpecs(ctx, ready))
		p.nextBackup, err = p.Operations.AutoBackup(ctx)
		errs = append(errs, err, p.Operations.RestartAfterRestore(ctx))
	}
	if cluster.Config != nil && saved {
		errs = append(errs, cluster.NoteJoined(ctx))
	}
	return errors.Join(append(errs, p.Services.Save(ctx), p.kubeletCertificates.Save(ctx), p.Operations.Tidy(ctx))...)
}

// finish writes the cluster's status and the metrics, however the pass has ended.
func (l *Loop) finish(ctx context.Context, p *pass, failure error) error {
	if p.reports == nil {
		config, err := status.Interrupted(ctx, l.Client, failure)
		if config != nil {
			l.Metrics.Observe(l.Clock.Now(), config, l.lastNodes, l.lastOperations)
		}
		return err
	}
	var err error
	if p.Cluster.Config == nil {
		l.announceWithoutStatus(p.reports.StaticPods)
	} else {
		err = status.SaveCluster(ctx, p.Cluster, p.reports.Nodes, p.reports.Whole(p.Cluster, p.Services, failure))
	}
	l.lastNodes = slices.Concat(p.Cluster.NodeConfigs(), p.Cluster.Others)
	l.lastOperations = p.Operations.Unfinished()
	l.Metrics.Observe(p.Cluster.Now, p.Cluster.Config, l.lastNodes, l.lastOperations)
	return err
}

// announceWithoutStatus reports a problem in the log and in an Event on the manager's Pod. It is used while there is no
// ClusterConfiguration whose status could show the problem.
func (l *Loop) announceWithoutStatus(report condition.Report) {
	if why := report.Headline(); why != nil && *why != l.lastAnnounced {
		l.lastAnnounced = *why
		condition.Announce(l.Events, l.Self, *why)
	}
}

func (p *pass) again() time.Duration {
	cluster := p.Cluster
	switch {
	case cluster.Moved:
		return afterStep
	case cluster.Jobs.Busy(), p.Services.Busy(), p.Operations.Running() != "", len(p.decision.Watched)+len(cluster.Watched) > 0,
		status.Sum(cluster, p.reports.Nodes).Has(v1alpha1.ReasonProbation):
		return WhileBusy
	case p.Operations.Queued(), p.Services.AwaitsCertificate(), slices.ContainsFunc(cluster.Nodes, (*nodeconfiguration.Node).AheadOfMirrors),
		cluster.Idle() == nil && slices.ContainsFunc(p.reports.Nodes, func(r condition.Report) bool { return !r.Ready() }):
		return whileWaiting
	case p.Services.Manages():
		return withWorkers
	}
	return whileIdle
}

// capAtNextDueTime shortens a wait so that it ends when the next window opens or the next backup is due, because no event would
// wake the loop then.
func (p *pass) capAtNextDueTime(wait time.Duration) time.Duration {
	for _, due := range []time.Time{p.Cluster.Window.Opens, p.nextBackup} {
		if !due.IsZero() {
			wait = min(wait, due.Sub(p.Cluster.Now))
		}
	}
	return wait
}

// ManagerContainer returns the container of a manager's Pod that runs the operator.
func ManagerContainer(self *corev1.Pod) corev1.Container {
	at := slices.IndexFunc(self.Spec.Containers, func(c corev1.Container) bool { return c.Name == "manager" })
	return self.Spec.Containers[max(0, at)]
}

// JobTemplate returns what every Job takes from the manager's Pod.
func JobTemplate(manager *corev1.Pod) nodejob.Template {
	own := ManagerContainer(manager)
	return nodejob.Template{
		Namespace: manager.Namespace, Image: own.Image, PullPolicy: own.ImagePullPolicy, PullSecrets: manager.Spec.ImagePullSecrets,
	}
}
