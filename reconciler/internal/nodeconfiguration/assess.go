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
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// maxSettingsBytes is small enough for the settings of all components and an inspection to fit into the node record.
const maxSettingsBytes = 96 << 10

// assessment is the result of comparing one component's manifest, as last inspected, with the specs.
type assessment struct {
	schedule.Component
	// Change is the name of the change, or empty if there is nothing to write. Summary describes the change, or for a rollback
	// says why it is needed.
	Change, Summary string
	// Undo is true if the change rolls back an earlier change that failed its probation.
	Undo                     bool
	Unvalidated, Unrehearsed bool
	// wait is the scheduler's reason for not starting the change.
	wait *condition.Finding

	step          work.Step
	healthProblem string
	manifest      plan.Manifest
	target        effective.Target
	// compared is false if the component was blocked before drift and args could be worked out.
	compared   bool
	args       []v1alpha1.EffectiveArg
	drift      []v1alpha1.Drift
	handEdited bool
	// missingSANs are the names to add to the component's certificates. The new certificates get the given validity.
	missingSANs effective.SANs
	validity    time.Duration
	// files has the digest of each of the target's delivered files that exists on the node.
	files       map[string]string
	fileProblem bool
	laggards    effective.Laggards
	warnings    []string
	// encryptionStep says which step of a change of the encryption key is next, or is empty.
	encryptionStep string
	// candidate is what would be written, and proposed is the name of that change. Both are set even if the change is blocked.
	candidate effective.Step
	proposed  string
	// clusterRevision is the revision of the cluster's settings alone, without those of the node.
	clusterRevision string
	// blocked says why no Job is started for the component.
	blocked *condition.Finding
	// rehearsalJob is the name of the rehearsal's Job, until the rehearsal has a result.
	rehearsalJob string
	// checkedAsLeader is true if some node has passed the cluster checks with this revision while it held the lease.
	checkedAsLeader bool
	// rehearsesChecks is true if the rehearsal also runs the cluster checks.
	rehearsesChecks bool
	// rehearsedBy names the node that rehearses the same change in full, or is empty if this node has to.
	rehearsedBy string
	// trial is nil unless the change will go on trial.
	trial *plan.TrialTerms
	// probationEnd says what still has to happen before the last change has passed its probation.
	probationEnd string
}

func (a *assessment) inputDigest() string {
	return digest.Of(digest.JSON(a.target), a.manifest.Digest, digest.JSON(a.files))
}

// restarts reports whether the component will be restarted. A change that only adds names to a certificate does not restart
// it.
func (a *assessment) restarts() bool { return a.Undo || a.Change != "" && len(a.candidate.Drift) > 0 }

// Shared holds the cluster-wide inputs of each node's assessment.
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

// Manifests returns the node's manifests as last inspected. Secret values in them are replaced by digests.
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
	n.probeStartedAPIServer(ctx)
	for _, component := range v1alpha1.Components() {
		manifest := n.record.Inspection.Manifests[component]
		if manifest.File == "" {
			if config.Facts.External(component) {
				continue
			}
			manifest.Problem = "its manifest was not found in /etc/kubernetes/manifests"
		}
		a := &assessment{
			step: n.step(component), manifest: manifest,
			target: manifests.Target(component, &cluster.ControlPlane, &n.Config.Spec.ControlPlane),
		}
		a.Name = component
		a.OtherVersion = otherVersion(component, manifest, config)
		a.Health, a.healthProblem = n.health(component, manifest)
		a.Probed = n.probed(component)
		if n.status.Component(component) == nil {
			n.status.Components = append(n.status.Components, v1alpha1.ComponentStatus{Name: component})
		}
		n.noteRendered(component, config)
		n.compare(a, manifests, shared)
		a.Revision = a.target.Revision()
		a.clusterRevision = effective.Target{
			Component: component, Settings: *cluster.For(component), SANs: effective.MergeSANs(component, &cluster.ControlPlane),
		}.Revision()
		if a.compared {
			n.trackAdopted(a, manifests, shared.Config)
			n.propose(a, cluster.Rollout.DriftPolicy)
			n.proposeMissingSANs(a, cluster.Rollout.DriftPolicy, config.CertificateValidity)
		}
		n.noticeRescue(a)
		n.noticeReversal(a, shared)
		n.followTrial(a, cluster.Rollout)
		n.stopAfterTrial(a, cluster.Rollout)
		if a.restarts() && len(a.laggards.WriteDropped) > 0 {
			// spec.rollout.allowUnsafe cannot override this.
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
			a.rehearsedBy = shared.rehearsingFor(n, a)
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

// block prevents any Job from being started for the component. If stop is true, the rest of the rollout waits too.
func (a *assessment) block(stop bool, reason, format string, args ...any) {
	a.Failed = stop
	a.Change = ""
	a.blocked = &condition.Finding{Reason: reason, Message: a.step.String() + " " + fmt.Sprintf(format, args...)}
}

// compare works out the target's files, the drift and the command line.
func (n *Node) compare(a *assessment, manifests effective.Node, shared Shared) {
	cluster, own := &shared.Config.Spec.ControlPlane, &n.Config.Spec.ControlPlane
	if err := n.unmanaged(a, manifests); err != nil {
		a.block(false, v1alpha1.ReasonUnmanaged, "is unmanaged, so the operator does not change it: %v", err)
		return
	}
	err := errors.Join(checkMerged(a.Name, a.target.Settings), effective.CheckSharing(a.Name, cluster, own))
	if err == nil {
		a.target, err = a.target.Resolve(shared.Sources)
	}
	if _, missing := errors.AsType[*effective.MissingSourceError](err); missing {
		a.block(true, v1alpha1.ReasonMissingSource, "cannot be changed: %v. Create it in namespace %s", err, n.Namespace)
		return
	}
	// FirstPass may replace the encryption config with a temporary one.
	specified := a.target.Contents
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
		a.missingSANs, err = a.target.MissingSANs(manifests.Certificates)
	}
	if err == nil {
		a.args, err = effective.Args(a.target, a.manifest.Pod, *cluster.For(a.Name), *own.For(a.Name))
	}
	if err != nil {
		a.block(true, v1alpha1.ReasonInvalidSpec, "cannot use the settings in spec.%s, so nothing was written: %v. Correct the spec",
			a.Name.SpecField(), err)
		return
	}
	a.compared = true
	a.drift = a.candidate.Drift
	a.warnings = guard.Warnings(a.target, a.candidate.Pod)
	if a.Name == v1alpha1.ComponentAPIServer {
		path, _ := encryption.ConfigPath(a.candidate.Pod)
		a.encryptionStep = encryptionStep(n.Keyrings()[0], specified[path].Data, a.laggards)
	}
}

// propose works out which part of the drift will be written, and names that change.
func (n *Node) propose(a *assessment, policy v1alpha1.DriftPolicy) {
	status, remembered := n.status.Component(a.Name), n.record.of(a.Name)
	if remembered.Applied == nil && status.AppliedRevision == a.Revision {
		// The node record was lost, which happens when the operator is reinstalled.
		remembered.Applied = &a.target.Settings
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
			// An approval or a waiver covers one exact step. This step starts from the hand edit, so it gets a different name.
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
		a.block(true, v1alpha1.ReasonConflict, "cannot be changed: the operator has lost its record of the settings that it last applied, "+
			"so it cannot tell whether the differences (%s) are hand edits or changes to the spec. Restore the previous spec for a moment, "+
			"or set spec.rollout.driftPolicy to Correct, which overwrites hand edits", effective.Describe(pending))
	case errors.As(err, &conflict):
		a.block(true, v1alpha1.ReasonConflict, "cannot be changed, because %v. Give the spec and the manifest the same value, "+
			"or set spec.rollout.driftPolicy to Correct, which overwrites hand edits", err)
	case err != nil:
		a.block(true, v1alpha1.ReasonConflict, "cannot be changed, because the new settings cannot be combined "+
			"with the hand edits of its manifest: %v. Undo the hand edits, "+
			"or set spec.rollout.driftPolicy to Correct, which overwrites them", err)
	case remembered.Verified == a.inputDigest():
		a.candidate.Drift = nil
		if a.target.Since == nil {
			a.drift = nil
		}
	case len(pending) > 0:
		a.Change = effective.Change(from, a.Revision)
		a.Summary = a.summarise(pending)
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
		return fmt.Errorf("it could not be adopted (%s). To try the adoption again, delete the NodeConfiguration. "+
			"To overwrite the manifest with the specs instead, remove the NodeConfiguration's annotation %s", why, unadoptedAnnotation(a.Name))
	}
	return nil
}

// checkMerged checks the merged settings against the limits of a single layer, because status and the node record have to hold
// them.
func checkMerged(component v1alpha1.Component, merged v1alpha1.Settings) error {
	counted := merged
	// Files do not count, because the node record holds only their digests, and they have limits of their own.
	counted.Files = nil
	if data, err := json.Marshal(counted); err != nil || len(data) > maxSettingsBytes {
		return fmt.Errorf("the cluster's and the node's settings together are larger than the limit of %d KiB", maxSettingsBytes>>10)
	}
	return effective.ValidateSettings(merged, field.NewPath(component.SpecField())).ToAggregate()
}

// conclude records the revision as applied if the manifest matches it, and decides whether the last failure still stops the
// rollout.
func (n *Node) conclude(a *assessment, policy v1alpha1.Rollout) {
	status := n.status.Component(a.Name)
	applied := n.Known() && a.blocked == nil && a.Change == ""
	if applied {
		status.AppliedRevision = a.Revision
		n.record.of(a.Name).Applied = &a.target.Settings
		n.record.of(a.Name).Adopted.keepOnly(effective.Fields(a.target.Settings))
	}
	if attempt := status.LastAttempt; attempt != nil && work.Failed(attempt.Outcome) {
		// Two failures still count although the manifest matches the spec: a rollback that was refused, which leaves the
		// failed revision in place, and a change that had to stay although it failed a check. A different revision counts only
		// if a.compared is true, because a revision means nothing if the target's files could not be read.
		applied = applied && !n.record.of(a.Name).Probation.failed() && len(work.FailedChecks(attempt)) == 0
		// Under driftPolicy Report, a hand edit may be what rolled the change back.
		applied = applied && !a.handEdited
		attempt.Superseded = attempt.Superseded || work.WaivedSince(attempt, policy.WaivedChecks(a.proposed))
		attempt.Superseded = attempt.Superseded || applied || a.compared && attempt.Revision != a.Revision || attempt.Retry != policy.Retry
		a.Failed = a.Failed || !attempt.Superseded
	}
	// The node record remembers the failure too, so that deleting the NodeConfiguration does not let a failed revision
	// continue to the next node.
	if tried := n.record.of(a.Name).Tried; tried != nil && tried.Failed {
		if attempt := status.LastAttempt; attempt != nil && attempt.Superseded || tried.Retry != policy.Retry ||
			tried.Cluster != a.clusterRevision {
			tried.Failed = false
		} else {
			a.FailedRevision = tried.Revision
		}
	}
}

// State returns what the scheduler needs to know about the node. lastWrite is when the last write on any node ended.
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
