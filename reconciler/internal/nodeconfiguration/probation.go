package nodeconfiguration

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	// longestProbation bounds how long Ready waits for a verdict.
	longestProbation = 2 * time.Minute
	// logPatience is how long logs have to stay unreadable, since a kubelet may be restarting.
	logPatience = 20 * time.Second
)

// probationChecks names, for each component that has a probation, the check that the manager repeats during it.
var probationChecks = map[v1alpha1.Component]string{v1alpha1.ComponentAPIServer: check.Logs, v1alpha1.ComponentControllerManager: check.Leases}

// onProbation is an applied revision that the controller may still take back.
type onProbation struct {
	Revision string `json:"revision"`
	// Change is the name by which a waiver refers to it. It is empty if it is taken back for another reason than a check.
	Change string    `json:"change,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Manifest is the digest of the one that was written. With any other in place, there is nothing to take back.
	Manifest string `json:"manifest,omitempty"`
	// Previous is the kept revision to go back to, and Before and BeforeRevision are its settings.
	Previous       int                `json:"previous,omitempty"`
	Before         *v1alpha1.Settings `json:"before,omitempty"`
	BeforeRevision string             `json:"beforeRevision,omitempty"`
	// Failing is when logs were first unreadable.
	Failing time.Time `json:"failing,omitzero"`
	Failure string    `json:"failure,omitempty"`
	// UndoJob is the writer that takes it back, and Undone is true once that has ended, well or not.
	UndoJob string `json:"undoJob,omitempty"`
	Undone  bool   `json:"undone,omitempty"`

	// led is true, for one pass, if another revision is seen to lead.
	led bool
}

func (p *onProbation) open() bool   { return p != nil && p.Failure == "" }
func (p *onProbation) failed() bool { return p != nil && p.Failure != "" }

// beginProbation notes, before a write, whether a probation is to follow it.
func (n *Node) beginProbation(ctx context.Context, a *assessment, job string, waived []string) {
	remembered := n.record.of(a.Name)
	remembered.Upcoming = nil
	if a.Undo {
		remembered.Probation.UndoJob = job
		return
	}
	c, err := staticpod.Container(a.candidate.Pod, string(a.Name))
	// Do not roll a repair back, because the old manifest was broken.
	if err != nil || a.Health != schedule.Healthy || !a.restarts() || slices.Contains(waived, probationChecks[a.Name]) {
		return
	}
	elects, err := strconv.ParseBool(staticpod.FlagValue(c, "leader-elect"))
	if a.Name == v1alpha1.ComponentControllerManager && (elects || err != nil) || a.Name == v1alpha1.ComponentAPIServer && n.readLogs(ctx).Passed {
		remembered.Upcoming = &onProbation{Revision: a.Revision, Before: remembered.Applied, BeforeRevision: n.status.Component(a.Name).AppliedRevision, Change: a.Change}
	}
}

// collectProbation starts a probation once its change is applied. It turns a writer's word for an undo into the
// change's outcome.
func (n *Node) collectProbation(status *v1alpha1.ComponentStatus, result *plan.Result) {
	remembered := n.record.of(status.Name)
	p := cmp.Or(remembered.Probation, &onProbation{Failure: "it failed its probation"}) // the record may be lost
	// An attempt that an earlier release began has no purpose.
	undo := status.LastAttempt.Purpose == v1alpha1.PurposeRollback || p.UndoJob == status.LastAttempt.Job
	switch {
	case undo && result.Outcome == v1alpha1.OutcomeApplied:
		result.Outcome = v1alpha1.OutcomeRolledBack
		if name := probationChecks[status.Name]; p.Change != "" {
			result.Checks = &v1alpha1.CheckResults{Failed: []v1alpha1.CheckNote{{Name: name, Message: plan.Shorten(p.Failure, 1000)}}}
			result.Message += ". That fails the check " + name + ". " + check.HowToWaive(p.Change, name)
		}
		status.AppliedRevision = p.BeforeRevision
		remembered.Applied = p.Before
		p.Undone = true
	case undo && work.Failed(result.Outcome):
		result.Outcome = v1alpha1.OutcomeFailed
		result.Message = p.Failure + ". That could not be undone: " + result.Message
		p.Undone = true
	case result.Outcome == v1alpha1.OutcomeApplied && remembered.Writing != nil: // else it was collected before
		remembered.Probation = remembered.Upcoming
		remembered.Upcoming = nil
		if remembered.Probation != nil && result.Previous > 0 {
			remembered.Probation.Since = n.Now
			remembered.Probation.Previous = result.Previous
		} else {
			remembered.Probation = nil
		}
	}
}

// readLogs tells whether pod logs can be read through the node's API server.
func (n *Node) readLogs(ctx context.Context) probation.Verdict {
	if address := n.apiServerAddress(); address != "" {
		return n.LogsThrough(ctx, address)
	}
	return probation.Verdict{}
}

// apiServerAddress returns "" if that is not known.
func (n *Node) apiServerAddress() string {
	const apiServer = v1alpha1.ComponentAPIServer
	if n.record.Inspection == nil {
		return ""
	}
	manifests := effective.NewNode("", n.record.Inspection.Pods(), nil)
	if manifests.Pods[apiServer] == nil || manifests.Facts.NodeIP == "" {
		return ""
	}
	c, err := staticpod.Container(manifests.Pods[apiServer], string(apiServer))
	if err != nil || len(kubeadm.Listeners(apiServer, c)) == 0 {
		return ""
	}
	return net.JoinHostPort(manifests.Facts.NodeIP, strconv.Itoa(int(kubeadm.Listeners(apiServer, c)[0].Port)))
}

// JudgeProbations ends the probations that have passed, and marks those that have failed. A controller manager's
// verdict holds for every node with its revision, since only one can lead.
func (p *Pass) JudgeProbations(ctx context.Context, nodes []*Node) {
	const controllerManager = v1alpha1.ComponentControllerManager
	var waiting []*Node
	for _, n := range nodes {
		n.dropOvertakenProbations()
		n.judgeLogs(ctx)
		if n.record.of(controllerManager).Probation.open() {
			waiting = append(waiting, n)
		}
	}
	if len(waiting) == 0 {
		return
	}
	lease := p.controllerManagersLease(ctx)
	for _, leader := range nodes {
		verdict, revision := leader.leads(lease)
		for _, n := range waiting {
			switch remembered := n.record.of(controllerManager); {
			case remembered.Probation == nil:
			case remembered.Probation.Revision != revision:
				remembered.Probation.led = remembered.Probation.led || verdict.Passed
			case verdict.Passed:
				remembered.Probation = nil
			case verdict.Failure != "" && n == leader:
				remembered.Probation.Failure = verdict.Failure
			case verdict.Failure != "":
				remembered.Probation.Failure = verdict.Failure + ", on " + leader.Object.Name
			}
		}
	}
}

// controllerManagersLease returns nil if that cannot be read. Nobody is then known to lead.
func (p *Pass) controllerManagersLease(ctx context.Context) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{}
	if p.Reader.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(v1alpha1.ComponentControllerManager)}, lease) != nil {
		return nil
	}
	return lease
}

// leads judges the node's controller manager, and says which revision that is.
func (n *Node) leads(lease *coordinationv1.Lease) (verdict probation.Verdict, revision string) {
	const component = v1alpha1.ComponentControllerManager
	mirror, status := n.Mirrors[component], n.status.Component(component)
	if !n.Known() || mirror == nil || status == nil || n.lags(component, mirror, n.record.Inspection.Manifests[component].Pod) {
		return verdict, ""
	}
	c, err := staticpod.Container(mirror, string(component))
	at := slices.IndexFunc(mirror.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return err == nil && s.Name == c.Name })
	if at < 0 {
		return verdict, ""
	}
	return probation.Leader(lease, n.Object.Name, mirror.Status.ContainerStatuses[at]), status.AppliedRevision
}

func (n *Node) judgeLogs(ctx context.Context) {
	remembered := n.record.of(v1alpha1.ComponentAPIServer)
	p := remembered.Probation
	if !p.open() || n.Writing() != nil {
		return
	}
	switch verdict := n.readLogs(ctx); {
	case verdict.Passed, verdict.Failure == "" && n.Now.Sub(p.Since) > longestProbation:
		remembered.Probation = nil
	case verdict.Failure == "":
		p.Failing = time.Time{}
	case p.Failing.IsZero():
		p.Failing = n.Now
	case n.Now.Sub(p.Failing) >= logPatience:
		p.Failure = plan.Shorten(verdict.Failure, 600)
	}
}

// storedAsOpen reports whether the stored status still lacks a Job's result. That may have to be collected again.
func (n *Node) storedAsOpen(job string) bool {
	return n.Config != nil && slices.ContainsFunc(n.Config.Status.Components, func(c v1alpha1.ComponentStatus) bool {
		return c.LastAttempt != nil && c.LastAttempt.Job == job && c.LastAttempt.Outcome == ""
	})
}

func (n *Node) dropOvertakenProbations() {
	for component, remembered := range n.record.Components {
		if p := remembered.Probation; p != nil && n.Known() && !n.storedAsOpen(p.UndoJob) {
			if found := n.record.Inspection.Manifests[component].Digest; p.Manifest == "" {
				p.Manifest = found
			} else if p.Manifest != found || p.Undone && n.status.Component(component) != nil && n.status.Component(component).AppliedRevision != p.Revision {
				remembered.Probation = nil
			}
		}
	}
}

// noteProbation puts an undo in place of whatever else the component was to get, or says what its probation waits for.
func (n *Node) noteProbation(a *assessment) {
	switch p := n.record.of(a.Name).Probation; {
	case p.failed() && !p.Undone:
		a.Undo = true
		a.trial = nil
		a.Unrehearsed = false
		a.Unvalidated = false
		a.blocked = nil
		a.Change = effective.Change(p.Revision, p.BeforeRevision)
		a.Summary = "back, since " + p.Failure
		a.FailedRevision = p.Revision
	case !p.open():
	case a.Name == v1alpha1.ComponentAPIServer:
		a.OnProbation = true
		a.probationEnd = "pod logs have been read through it"
	case !p.led && n.Now.Sub(p.Since) < longestProbation:
		a.probationEnd = "a controller manager has held the lease for " + probation.LeadTime.String()
	}
}
