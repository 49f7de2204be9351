package nodeconfiguration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// The limits of the status schema.
const (
	maxArgs     = 512
	maxDrift    = 64
	maxWarnings = 16
	maxText     = 1024
)

// Report says what keeps the node from being Ready.
func (n *Node) Report() condition.Report {
	r := condition.Report{Sync: condition.InSync}
	switch {
	case !Ready(n.Object) && n.Writing() == nil && n.Recovering():
		r = condition.Unknown(condition.Finding{Reason: v1alpha1.ReasonStarting, Message: fmt.Sprintf(
			"node %s is not Ready while its kubelet reconnects to the restarted API server", n.Object.Name) + work.NoActionYet})
	case !Ready(n.Object) && !n.Recovering():
		r = condition.Unknown(condition.Finding{Reason: v1alpha1.ReasonNodeNotReady, Message: fmt.Sprintf(
			"node %s is not Ready, so the operator cannot run a Job on it. %s. "+
				"To continue without the node, add it to spec.rollout.excludeNodes", n.Object.Name, n.WhenUnreachable())})
		if w := n.Writing(); w != nil {
			r.Findings[0].Message = fmt.Sprintf("node %s is not Ready, and Job %s, which writes to it (%s), has no result yet. "+
				"Nothing else starts until you fix the node, or delete its Node object if the machine is gone for good",
				n.Object.Name, w.Job, cmp.Or(w.Command, string(w.Component)))
		}
	case n.recordError != nil:
		r = condition.Unknown(condition.Finding{Reason: v1alpha1.ReasonUnmanaged, Message: n.recordError.Error()})
	case n.Writing() != nil:
		r = condition.Unknown(n.writingFinding())
	case !n.Known() || n.Config == nil:
		r = condition.Unknown(n.inspectingFinding())
	}
	current := r.Ready()
	r.Findings = append(r.Findings, n.trialFindings()...)
	for _, a := range n.components {
		step, attempt := a.step, n.status.Component(a.Name).LastAttempt
		// Do not report a lost result before the node has been inspected, because the inspection may show that the write succeeded.
		if work.Stops(attempt) && (a.compared || attempt.Revision == a.Revision) &&
			(current || attempt.Outcome != v1alpha1.OutcomeUnknown) {
			r.Findings = append(r.Findings, n.outcomeFinding(a.Name, attempt))
		}
		if !current {
			continue
		}
		if a.blocked != nil {
			r.Findings = append(r.Findings, *a.blocked)
		}
		if a.wait != nil {
			wait := *a.wait
			if trouble := n.Jobs.Trouble(a.rehearsalJob); wait.Reason == v1alpha1.ReasonRehearsing && trouble != "" {
				wait.Message += trouble
				// Do not suggest skipping the rehearsal if its Job cannot be created, because the writer's Job would be
				// refused too.
				if n.Jobs.Refusal(a.rehearsalJob) == nil {
					wait.Message += ". " + a.skipHint()
				}
			}
			r.Findings = append(r.Findings, wait)
		}
		if a.probationEnd != "" {
			message := step.String() + " was changed, and is on probation until " + a.probationEnd +
				work.NoAction + ": the operator rolls the change back if it fails"
			r.Findings = append(r.Findings, condition.Finding{Reason: v1alpha1.ReasonProbation, Message: message})
		}
		if keys := a.keyFinding(); keys != nil && a.blocked == nil {
			r.Findings = append(r.Findings, *keys)
		}
		healthProblem := condition.Finding{Reason: v1alpha1.ReasonUnhealthy, Message: step.String() + " " + a.healthProblem}
		if a.Health == schedule.Unknown {
			healthProblem.Reason = v1alpha1.ReasonStarting
		}
		// If the manifest cannot be read, report only that. It is the cause, and says more than the poor health that follows
		// from it.
		if a.Health != schedule.Healthy && a.manifest.Pod != nil {
			r.Findings = append(r.Findings, healthProblem)
		}
		r.Sync = r.Sync.And(a.sync(healthProblem))
	}
	if current && n.rescue.finding != nil {
		r.Findings = append(r.Findings, *n.rescue.finding)
	}
	return r
}

func (a *assessment) sync(healthProblem condition.Finding) condition.Sync {
	switch {
	case !a.compared && a.Undo:
		message := a.step.String() + " has to be rolled back, because " + a.Summary
		return condition.Sync{Status: metav1.ConditionUnknown, Finding: condition.Finding{Reason: v1alpha1.ReasonQueued, Message: message}}
	case !a.compared:
		return condition.Sync{Status: metav1.ConditionUnknown, Finding: *a.blocked}
	case len(a.laggards.CannotRead) > 0 && len(a.drift) == 0 && a.keyFinding() != nil:
		return condition.Sync{
			Status: metav1.ConditionFalse, Finding: condition.Finding{Reason: v1alpha1.ReasonDrifted, Message: a.keyFinding().Message},
		}
	case len(a.drift) > 0:
		return condition.Drifted(a.step.String(), a.drift, a.blocked == nil && a.Change == "")
	case a.Health == schedule.Unknown:
		return condition.Sync{Status: metav1.ConditionUnknown, Finding: healthProblem}
	}
	return condition.InSync
}

// Save stores the node record and then the status, each only if it has changed. cluster is nil while the operator is idle.
func (n *Node) Save(ctx context.Context, cluster *v1alpha1.ControlPlane, report condition.Report) error {
	if err := n.saveRecord(ctx); err != nil || n.Config == nil {
		return err
	}
	n.status.NodeUID = n.Object.UID
	n.status.Effective = v1alpha1.ControlPlane{}
	for _, component := range v1alpha1.Components() {
		if cluster == nil {
			break
		}
		*n.status.Effective.For(component) = Shown(component, effective.Merge(*cluster.For(component), *n.Config.Spec.For(component)))
		effective.MergeSANs(component, cluster, &n.Config.Spec.ControlPlane).Into(&n.status.Effective)
	}
	if cluster != nil {
		ShowServices(cluster, n.Pools.For(n.Object.Labels), n.Config.Spec).Into(&n.status, n.Config)
	}
	n.describeCertificates()
	n.describeRescue()
	for _, a := range n.components {
		n.describe(a)
	}
	if status := n.status; complete(&status, n.Config, report) {
		if err := n.StoreStatus(ctx, n.Config, &status); err != nil {
			return err
		}
	}
	for _, announcement := range n.announcements {
		condition.Announce(n.Events, n.Config, announcement)
	}
	return nil
}

// Status returns the status that Save will store. The caller may edit the parts about the kubelet and kube-proxy, and Save
// stores them as they are.
func (n *Node) Status() *v1alpha1.NodeConfigurationStatus { return &n.status }

// Shown returns the settings to show in status.effective. It leaves out invalid settings, because the API server would
// otherwise refuse the very status that reports them.
func Shown(component v1alpha1.Component, s v1alpha1.Settings) v1alpha1.Settings {
	if checkMerged(component, s) != nil {
		return v1alpha1.Settings{}
	}
	return effective.Redact(s)
}

// complete adds the conditions to an object's next status, and reports whether that status differs from the stored one.
func complete(status *v1alpha1.NodeConfigurationStatus, object *v1alpha1.NodeConfiguration, report condition.Report) (changed bool) {
	status.ObservedGeneration = object.Generation
	status.KubeletCertificates = object.Status.KubeletCertificates // The package kubeletcerts writes this field.
	report.Apply(&status.Conditions, object.Generation, "every component is healthy and matches the specs")
	return !condition.Unchanged(&object.Status, status)
}

// StoreStatus updates an object's status. If that fails, the object in memory keeps its old status.
func (p *Pass) StoreStatus(ctx context.Context, object *v1alpha1.NodeConfiguration, status *v1alpha1.NodeConfigurationStatus) error {
	stored := object.Status
	object.Status = *status
	if err := p.Client.Status().Update(ctx, object); err != nil {
		object.Status = stored
		return fmt.Errorf("update the status of NodeConfiguration %s: %w", object.Name, err)
	}
	return nil
}

func (n *Node) describe(a *assessment) {
	status, remembered := n.status.Component(a.Name), n.record.of(a.Name)
	status.OnProbation = remembered.Probation != nil && !remembered.Probation.Undone
	status.TrialDeadline = nil
	if trial := n.trial(a.Name); trial.Running() {
		status.TrialDeadline = new(metav1.NewTime(trial.Deadline.Truncate(time.Second)))
	}
	if remembered.Rehearsed != nil {
		status.LastRehearsal = new(remembered.Rehearsed.Rehearsal)
	}
	known := status.Warnings
	status.Warnings = nil
	for _, warning := range a.warnings[:min(len(a.warnings), maxWarnings)] {
		status.Warnings = append(status.Warnings, warning)
		if !slices.Contains(known, warning) {
			n.announcements = append(n.announcements, condition.Finding{
				Reason: v1alpha1.ReasonCaution, Message: a.step.String() + ": " + warning,
			})
		}
	}
	status.DesiredRevision = a.Revision
	status.Change = a.proposed
	status.Image = plan.Shorten(staticpod.Image(a.manifest.Pod, string(a.Name)), maxText)
	status.Args = nil
	status.Drift = nil
	for _, arg := range a.args[:min(len(a.args), maxArgs)] {
		status.Args = append(status.Args, v1alpha1.EffectiveArg{
			Name: plan.Shorten(arg.Name, maxText), Value: plan.Shorten(arg.Value, maxText), Origin: arg.Origin,
		})
	}
	shorten := func(text *string) *string {
		if text == nil {
			return nil
		}
		return new(plan.Shorten(*text, maxText))
	}
	for _, d := range a.drift[:min(len(a.drift), maxDrift)] {
		status.Drift = append(status.Drift, v1alpha1.Drift{
			Field: plan.Shorten(d.Field, maxText), Actual: shorten(d.Actual), Desired: shorten(d.Desired),
		})
	}
}
