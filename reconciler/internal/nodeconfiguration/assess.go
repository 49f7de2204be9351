package nodeconfiguration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// maxSettingsBytes lets the settings of all components, and an inspection, fit into the node's record.
const maxSettingsBytes = 96 << 10

// assessment is one component's manifest, as last read, held against the specs.
type assessment struct {
	schedule.Component
	// Change is empty if there is nothing to write. Summary says what it is.
	Change, Summary string
	// Undo is true if the change takes back one that failed its probation.
	Undo                     bool
	Unvalidated, Unrehearsed bool
	// wait is the scheduler's reason for not starting the change.
	wait *condition.Finding

	step     work.Step
	unwell   string
	manifest plan.Manifest
	target   effective.Target
	// compared is false if blocked came before drift and args could be worked out.
	compared   bool
	args       []v1alpha1.EffectiveArg
	drift      []v1alpha1.Drift
	handEdited bool
	// names are those that its certificates are to get, with that validity.
	names    effective.SANs
	validity time.Duration
	// files are the digests of those of the target's files that exist.
	files       map[string]string
	fileProblem bool
	laggards    effective.Laggards
	warnings    []string
	// candidate is what would be written, and proposed the name of that change, also where it is blocked.
	candidate effective.Step
	proposed  string
	// clusterRevision is that of the cluster's block alone.
	clusterRevision string
	// blocked is why no Job is started for it.
	blocked *condition.Finding
	// rehearsalJob is the name of its rehearsal, while that is to come.
	rehearsalJob string
	// checkedAsLeader is true if some node has passed the cluster checks with this revision while it held the lease.
	checkedAsLeader bool
	// rehearsesChecks is true if its rehearsal is to run the cluster checks.
	rehearsesChecks bool
	// trial is nil unless the change is to go on trial.
	trial *plan.TrialTerms
	// probationEnd says what has yet to happen before its last change counts as good.
	probationEnd string
}

func (a *assessment) inputDigest() string {
	return digest.Of(digest.JSON(a.target), a.manifest.Digest, digest.JSON(a.files))
}

// restarts is false for no change, and for one that only adds names to a certificate.
func (a *assessment) restarts() bool { return a.Undo || a.Change != "" && len(a.candidate.Drift) > 0 }

// Shared is what the assessment of each node takes from the whole cluster.
type Shared struct {
	Config   *v1alpha1.ClusterConfiguration
	Kubeadm  *kubeadm.Config
	Sources  effective.Sources
	Keyrings effective.Keyrings
	// Nodes are all control-plane nodes, with the results that this pass has collected.
	Nodes []*Node
}

func (n *Node) assessment(component v1alpha1.Component) *assessment {
	return n.components[slices.IndexFunc(n.components, func(a *assessment) bool { return a.Name == component })]
}

// Manifests returns the node as last inspected, with digests for its secrets.
func (n *Node) Manifests(config *kubeadm.Config) effective.Node {
	manifests := effective.NewNode(n.Object.Name, n.record.Inspection.Pods(), config)
	manifests.Certificates = n.Certificates()
	return manifests
}

// Assess compares the node with the specs.
func (n *Node) Assess(ctx context.Context, shared Shared) {
	n.balancing = shared.balancing()
	if n.Config == nil || n.record.Inspection == nil {
		return
	}
	cluster, config := &shared.Config.Spec, shared.Kubeadm
	manifests := n.Manifests(config)
	n.callStarted(ctx)
	for _, component := range v1alpha1.Components() {
		manifest := n.record.Inspection.Manifests[component]
		if manifest.File == "" {
			if config.Facts.External(component) {
				continue
			}
			manifest.Problem = "it has no manifest"
		}
		a := &assessment{step: n.step(component), manifest: manifest, target: manifests.Target(component, &cluster.ControlPlane, &n.Config.Spec.ControlPlane)}
		a.Name = component
		a.OtherVersion = otherVersion(component, manifest, config)
		a.Health, a.unwell = n.health(component, manifest)
		a.Probed = n.probed(component)
		if n.status.Component(component) == nil {
			n.status.Components = append(n.status.Components, v1alpha1.ComponentStatus{Name: component})
		}
		n.noteRendered(component, config)
		n.compare(a, manifests, shared)
		a.Revision = a.target.Revision()
		a.clusterRevision = effective.Target{Component: component, Settings: *cluster.For(component), SANs: effective.MergeSANs(component, &cluster.ControlPlane)}.Revision()
		if a.compared {
			n.trackAdopted(a, manifests, shared.Config)
			n.propose(a, cluster.Rollout.DriftPolicy)
			n.proposeNames(a, cluster.Rollout.DriftPolicy, config.CertificateValidity)
		}
		n.noticeReversal(a, shared)
		n.followTrial(a, cluster.Rollout)
		n.stopAfterTrial(a, cluster.Rollout)
		if a.restarts() && len(a.laggards.WriteDropped) > 0 { // no waiver lifts this
			a.blocked = a.keyFinding()
			a.Change = ""
		}
		if a.restarts() {
			n.guard(a, manifests, shared.Config)
		}
		if a.restarts() {
			n.validate(ctx, a)
		}
		if a.restarts() {
			a.trial = n.trialTerms(a, shared)
			a.rehearsesChecks = component == v1alpha1.ComponentAPIServer && shared.isFirstToGet(n, a)
			n.judgeRehearsal(ctx, a, cluster.Rollout)
		}
		a.JustLed = n.justLed(a)
		a.JustChanged = n.isAhead(a, shared)
		a.checkedAsLeader = shared.checkedAsLeader(component, a.Revision)
		n.conclude(a, cluster.Rollout)
		n.noteProbation(a)
		n.components = append(n.components, a)
	}
}

// block keeps any Job from the component. With stop set, the rest of the rollout waits too.
func (a *assessment) block(stop bool, reason, format string, args ...any) {
	a.Failed = stop
	a.Change = ""
	a.blocked = &condition.Finding{Reason: reason, Message: a.step.String() + " " + fmt.Sprintf(format, args...)}
}

// compare works out the target's files, the drift and the command line.
func (n *Node) compare(a *assessment, manifests effective.Node, shared Shared) {
	cluster, own := &shared.Config.Spec.ControlPlane, &n.Config.Spec.ControlPlane
	if err := n.unmanaged(a, manifests); err != nil {
		a.block(false, v1alpha1.ReasonUnmanaged, "is left alone: %v", err)
		return
	}
	err := errors.Join(checkMerged(a.Name, a.target.Settings), effective.CheckSharing(a.Name, cluster, own))
	if err == nil {
		a.target, err = a.target.Resolve(shared.Sources)
	}
	if _, missing := errors.AsType[*effective.MissingSourceError](err); missing {
		a.block(true, v1alpha1.ReasonMissingSource, "is not changed: %v. Create it in namespace %s", err, n.Namespace)
		return
	}
	if err == nil {
		a.target, a.laggards, err = a.target.FirstPass(a.manifest.Pod, *own.For(a.Name), shared.Keyrings)
	}
	if err == nil {
		a.files, err = n.record.Inspection.Files.Digests(a.target)
		a.fileProblem = err != nil
		a.target.Loaded = n.unloaded(a)
	}
	if err == nil {
		a.candidate, err = a.target.Step(a.manifest.Pod, a.files)
	}
	if err == nil {
		a.names, err = a.target.MissingSANs(manifests.Certificates)
	}
	if err == nil {
		a.args, err = effective.Args(a.target, a.manifest.Pod, *cluster.For(a.Name), *own.For(a.Name))
	}
	if err != nil {
		a.block(true, v1alpha1.ReasonInvalidSpec, "cannot take spec.%s, and nothing was written: %v", a.Name.SpecField(), err)
		return
	}
	a.compared = true
	a.drift = a.candidate.Drift
	a.warnings = guard.Warnings(a.target, a.candidate.Pod)
}

// propose works out how much of the drift is to be written, and names that change.
func (n *Node) propose(a *assessment, policy v1alpha1.DriftPolicy) {
	status, remembered := n.status.Component(a.Name), n.record.of(a.Name)
	if remembered.Applied == nil && status.AppliedRevision == a.Revision {
		remembered.Applied = &a.target.Settings // the record was lost, as it is by reinstalling
	}
	pending, from := a.drift, status.AppliedRevision
	var err error
	if remembered.Applied != nil && len(pending) > 0 {
		last := a.target
		last.Settings = *remembered.Applied
		last.Loaded = nil
		back, _ := last.Step(a.manifest.Pod, a.files)
		// A file that the specs no longer name is not inspected.
		if edits := slices.DeleteFunc(back.Drift, func(d v1alpha1.Drift) bool {
			return slices.ContainsFunc(last.Settings.Files, func(f v1alpha1.File) bool {
				return d.Field == staticpod.FileField(f.Path) && !slices.Contains(effective.FilePaths(a.target.Settings), f.Path)
			})
		}); len(edits) > 0 {
			// A consent is for one step, and this one starts from the hand edit.
			a.handEdited = true
			from = digest.Of(from, digest.JSON(edits))
		}
		if policy == v1alpha1.DriftReport {
			a.target.Since = remembered.Applied
			a.candidate, err = a.target.Step(a.manifest.Pod, a.files)
			pending = a.candidate.Drift
		}
	}
	var conflict *effective.ConflictError
	switch {
	case policy == v1alpha1.DriftReport && remembered.Applied == nil && status.AppliedRevision != "" && len(pending) > 0:
		a.block(true, v1alpha1.ReasonConflict, "is not changed, since the record of what was last applied is lost, and hand edits cannot be told "+
			"from changes of the spec (%s). Set the spec back for a moment, or spec.rollout.driftPolicy to Correct", effective.Describe(pending))
	case errors.As(err, &conflict):
		a.block(true, v1alpha1.ReasonConflict, "is not changed, since %v. Make the two agree, or set spec.rollout.driftPolicy to Correct", err)
	case err != nil:
		a.block(true, v1alpha1.ReasonConflict, "cannot take the spec's change beside its hand edits: %v", err)
	case remembered.Verified == a.inputDigest():
		a.candidate.Drift = nil
		if a.target.Since == nil {
			a.drift = nil
		}
	case len(pending) > 0:
		a.Change = effective.Change(from, a.Revision)
		a.Summary = plan.Shorten(effective.Describe(pending), 1000)
		a.proposed = a.Change
	}
}

func (n *Node) unmanaged(a *assessment, manifests effective.Node) error {
	if a.manifest.Problem != "" || a.manifest.Pod == nil {
		return errors.New(a.manifest.Problem)
	}
	if err := manifests.Manageable(a.Name); err != nil {
		return err
	}
	if why, found := n.Config.Annotations[unadoptedAnnotation(a.Name)]; found {
		return fmt.Errorf("it could not be adopted (%s). Delete the NodeConfiguration to try again, "+
			"or its annotation %s to let the specs overwrite it", why, unadoptedAnnotation(a.Name))
	}
	return nil
}

// checkMerged applies the limits of one layer to the sum of both, which status and the record have to hold.
func checkMerged(component v1alpha1.Component, merged v1alpha1.Settings) error {
	counted := merged
	counted.Files = nil // the record has only their digests, and they have limits of their own
	if data, err := json.Marshal(counted); err != nil || len(data) > maxSettingsBytes {
		return fmt.Errorf("the cluster's and the node's settings are more than %d KiB together", maxSettingsBytes>>10)
	}
	return effective.ValidateSettings(merged, field.NewPath(component.SpecField())).ToAggregate()
}

// conclude notes a revision that is seen to be applied, and whether the last failure still stands.
func (n *Node) conclude(a *assessment, policy v1alpha1.Rollout) {
	status := n.status.Component(a.Name)
	applied := n.Known() && a.blocked == nil && a.Change == ""
	if applied {
		status.AppliedRevision = a.Revision
		n.record.of(a.Name).Applied = &a.target.Settings
		n.record.of(a.Name).Adopted.keepOnly(effective.Fields(a.target.Settings))
	}
	if attempt := status.LastAttempt; attempt != nil && work.Failed(attempt.Outcome) {
		// The revision of a target whose files could not be had says nothing. And an undo that was refused leaves the
		// failed revision in place, which is no success. Nor is a change that has to stay although it failed a check.
		applied = applied && !n.record.of(a.Name).Probation.failed() && len(work.FailedChecks(attempt)) == 0
		applied = applied && !a.handEdited // Under driftPolicy Report, that may be what has taken the change back.
		attempt.Superseded = attempt.Superseded || work.WaivedSince(attempt, policy.WaivedChecks(a.proposed))
		attempt.Superseded = attempt.Superseded || applied || a.compared && attempt.Revision != a.Revision || attempt.Retry != policy.Retry
		a.Failed = a.Failed || !attempt.Superseded
	}
	// Deleting the NodeConfiguration must not send a failed revision on to the next node.
	if tried := n.record.of(a.Name).Tried; tried != nil && tried.Failed {
		if attempt := status.LastAttempt; attempt != nil && attempt.Superseded || tried.Retry != policy.Retry || tried.Cluster != a.clusterRevision {
			tried.Failed = false
		} else {
			a.FailedRevision = tried.Revision
		}
	}
}

// State returns what the scheduler needs to know of the node. lastWrite is when a write last ended on any node.
func (n *Node) State(lastWrite time.Time) schedule.Node {
	state := schedule.Node{Name: n.Object.Name, Node: n.state()}
	if len(n.components) == 0 {
		return state
	}
	state.Known = n.Known()
	state.Recent = n.recent(lastWrite)
	state.Late = n.Now.Sub(n.record.Requested) > witnessAge
	if n.InspectionStuck() {
		state.Stuck = n.inspectionNote()
	}
	state.Kubeadm = n.kubeadmRun()
	state.Etcd = n.record.Inspection.Etcd
	for _, a := range n.components {
		state.Components = append(state.Components, a.Component)
	}
	return state
}
