package nodeservice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	// configDigestAnnotation is set on the DaemonSet's pod template so that the pods are replaced when the config changes.
	// kube-proxy does not notice a new config by itself.
	configDigestAnnotation = "kubeadm-operator.dev/config"
	// podUptimeSeconds is how many seconds a new pod has to run before the next one is replaced. kubeadm gives kube-proxy no probe.
	podUptimeSeconds = 10
)

// previousConfig is stored in an annotation of the DaemonSet during a change. It has what is needed to continue or roll back
// that change.
type previousConfig struct {
	Version      int    `json:"version"`
	Text         string `json:"text"`
	ConfigDigest string `json:"stamp,omitempty"`
	// Failure is set once the change is being rolled back.
	Failure string `json:"failure,omitempty"`
	// Checking says which run of the cluster check is due, if any. MinReadySeconds is the value that the DaemonSet gets after
	// the checks.
	Checking        check.Moment `json:"checking,omitempty"`
	MinReadySeconds int32        `json:"minReadySeconds,omitempty"`
	// Checks are the check results, once they are known.
	Checks *v1alpha1.CheckResults `json:"checks,omitempty"`
}

// configChange is a change to the DaemonSet's config. It is rehearsed in a Job, written into the ConfigMap, rolled out by the
// DaemonSet controller, and rolled back if that rollout gets stuck. It takes no writer slot, because it may last for hours.
type configChange struct {
	assessed bool
	desired  partial.Values
	text     []byte
	// obstacle says why the change does not start. rehearsalJob is the name of the rehearsal's Job while one is due.
	obstacle     *condition.Finding
	rehearsalJob string
	starts       bool
}

func (d *daemonSet) begun() bool {
	return d.object != nil && d.object.Annotations[upgrade.PreviousConfig] != ""
}

func (d *daemonSet) block(reason, format string, args ...any) {
	d.obstacle = &condition.Finding{Reason: reason, Message: daemonSetName + " " + fmt.Sprintf(format, args...)}
}

// compare works out the drift, and records any known reason not to make the change. It reports whether there is a change to
// make.
func (d *daemonSet) compare() (pending bool) {
	status, policy := &d.Proxy, d.Config.Spec.Rollout
	var err error
	d.desired, err = proxy.Schema.Merge(d.Config.Spec.Proxy.Config)
	d.assessed = true
	// With static pods the DaemonSet serves only nodes that have just joined. Changing its config is then a write-back, so it
	// depends on spec.updateKubeadmConfig.
	if err == nil && !d.begun() &&
		(len(d.desired)+len(d.config.replaced) == 0 || d.static() && !ptr.Deref(d.Config.Spec.UpdateKubeadmConfig, true)) {
		*status = v1alpha1.AgentStatus{}
		return false
	}
	var drift []v1alpha1.Drift
	if err == nil && d.object == nil {
		err = errNoDaemonSet
	} else if err == nil {
		d.text, drift, err = d.config.with(d.desired)
	}
	status.Change = ""
	if err != nil {
		d.block(v1alpha1.ReasonInvalidSpec, "cannot use the settings in spec.proxy, so nothing was written: %v", err)
		return false
	}
	var shown plan.Result
	shown.SetDrift(drift)
	status.DesiredRevision = d.desired.Revision()
	status.Drift = shown.Drift
	supersede(status, false, policy)
	switch {
	case d.begun():
		return false
	case len(drift) == 0:
		status.AppliedRevision = status.DesiredRevision
		supersede(status, true, policy)
		return false
	case policy.DriftPolicy == v1alpha1.DriftReport && status.AppliedRevision == status.DesiredRevision:
		return false
	}
	status.Change = effective.Change(status.AppliedRevision, status.DesiredRevision)
	objections := proxy.Objections(proxy.Risks(d.config.values(), d.desired, nil, d.Kubeadm.Facts.PodSubnet), drift)
	if err := guard.Refuse(objections, status.Change, policy.Waived(status.Change)); err != nil {
		d.block(v1alpha1.ReasonGuarded, "was not changed, because a guard refuses the change: %v", err)
	}
	return d.obstacle == nil && !work.Stops(status.LastAttempt)
}

func (d *daemonSet) image() string {
	return staticpod.Image(&corev1.Pod{Spec: d.object.Spec.Template.Spec}, proxy.Name)
}

// inputDigest changes with everything that a rehearsal of the config depends on.
func (d *daemonSet) inputDigest() string {
	return digest.Of(string(d.text), d.image(), d.Config.Spec.Rollout.Retry)
}

func (d *daemonSet) rehearsal(job string) work.Attempt {
	return work.Attempt{
		Step: work.Step{Command: daemonSetName}, Purpose: work.Rehearsal, Job: job, Limit: d.Config.Spec.Rollout.Timeout.Duration,
	}
}

func (d *daemonSet) assess(ctx context.Context) {
	if !d.compare() {
		return
	}
	status := &d.Proxy
	subject := d.inputDigest()
	if job := "check-proxy-" + subject; status.LastCheck == nil || status.LastCheck.Subject != subject {
		result := d.Jobs.Result(ctx, d.rehearsal(job))
		if result == nil {
			d.rehearsalJob = job
			message := fmt.Sprintf("rehearsing %s (%s)%s", daemonSetName, effective.Describe(status.Drift), d.Jobs.Trouble(job))
			d.obstacle = &condition.Finding{Reason: v1alpha1.ReasonRehearsing, Message: message}
			return
		}
		status.LastCheck = checkOf(subject, result, d.Now)
	}
	if refusal := status.LastCheck.Refusal; refusal != "" {
		d.block(string(v1alpha1.OutcomeRefused), "failed its rehearsal, so nothing was written: %s. %s", refusal,
			work.HowToRetry("proxy.config"))
	}
}

func (d *daemonSet) propose(ctx context.Context) ([]work.Proposal, error) {
	status := &d.Proxy
	if status.Change == "" || d.obstacle != nil || work.Stops(status.LastAttempt) {
		return nil, nil
	}
	nodes, err := d.KnownNodes(ctx)
	if err != nil {
		return nil, err
	}
	w := work.Work{
		Step: work.Step{Command: daemonSetName}, Purpose: work.Change,
		Change: status.Change, Revision: status.DesiredRevision, Summary: effective.Describe(status.Drift),
		Harmless: d.static() && d.object.Status.DesiredNumberScheduled == 0,
		Repair:   d.broken(),
	}
	if d.static() && d.staticPodsBehind() {
		w.Obstacle = &condition.Finding{Reason: v1alpha1.ReasonQueued, Message: "the static kube-proxy pods are changed first" + work.NoAction}
	}
	if upgrade.RollingOut(d.object) {
		// The two rollouts must not overlap, because both would be judged by the health of the same pods.
		w.After = "an upgrade is rolling out a new kube-proxy image first. If no upgrade is running, remove the DaemonSet's annotation " +
			upgrade.PreviousImage
	}
	if down := slices.IndexFunc(nodes, func(node *corev1.Node) bool {
		return !nodeconfiguration.Ready(node) && !labelled(node) && d.covers(node)
	}); down >= 0 {
		w.Unsafe = "the DaemonSet's rollout would get stuck at node " + nodes[down].Name +
			", which is not Ready. Fix that node, or delete its Node object"
	}
	return []work.Proposal{{
		Work: w,
		Start: func(context.Context) error {
			d.starts = true
			return nil
		},
		Wait: func(why condition.Finding) { d.obstacle = new(w.Waiting(why)) },
	}}, nil
}

// staticPodsBehind reports whether any static kube-proxy does not have the new config yet.
func (d *daemonSet) staticPodsBehind() bool {
	return slices.ContainsFunc(d.services, func(s *service) bool {
		return s.specField == "proxy" && (!d.Excludes(s.object.Name) || s.writing()) && (s.pending() || !s.report().Ready())
	})
}

func (d *daemonSet) act(ctx context.Context) error {
	switch status := &d.Proxy; {
	case !d.assessed:
	case d.begun():
		return d.follow(ctx)
	case d.rehearsalJob != "":
		return d.rehearse(ctx)
	case d.starts:
		return d.begin(ctx)
	case d.obstacle == nil && status.DesiredRevision != "" && len(status.Drift) == 0:
		return d.config.keepOnly(ctx, d.desired)
	}
	return nil
}

func (d *daemonSet) rehearse(ctx context.Context) error {
	at := slices.IndexFunc(d.Nodes, func(n *nodeconfiguration.Node) bool {
		return nodeconfiguration.Ready(n.Object) && !d.Excludes(n.Object.Name)
	})
	if at < 0 {
		return nil
	}
	attempt := d.rehearsal(d.rehearsalJob)
	attempt.Node = d.Nodes[at].Object.Name
	attempt.NodeUID = d.Nodes[at].Object.UID
	return d.Jobs.Run(ctx, attempt, func() (plan.Request, error) {
		candidate := &plan.Proxy{Try: true, Files: effective.Contents{proxy.ConfigFile: {Data: d.text, Public: true}}}
		return plan.Request{DryRun: true, Image: d.image(), Proxy: candidate}, nil
	})
}

func (d *daemonSet) report() condition.Report {
	r, status := condition.Report{Sync: condition.InSync}, &d.Proxy
	switch {
	case !d.assessed:
		return r
	case d.begun() || d.starts:
		progress := cmp.Or(cmp.Or(status.LastAttempt, &v1alpha1.Attempt{}).Message, "the rollout is starting")
		return condition.Unknown(condition.Finding{
			Reason:  v1alpha1.ReasonWriting,
			Message: "changing " + daemonSetName + ": " + progress,
		})
	case status.Change != "":
		r.Sync = condition.Drifted(daemonSetName, status.Drift, false)
	case d.obstacle != nil:
		return condition.Unknown(*d.obstacle)
	case len(status.Drift) > 0:
		r.Sync = condition.Drifted(daemonSetName, status.Drift, d.Config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport)
	}
	if d.obstacle != nil {
		r.Findings = append(r.Findings, *d.obstacle)
	}
	if work.Stops(status.LastAttempt) {
		r.Findings = append(r.Findings, d.outcomeFinding())
	}
	return r
}
