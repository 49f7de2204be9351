package nodeconfiguration

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// maxSettingsBytes lets the settings of all components, and an inspection, fit into the node's record.
const maxSettingsBytes = 96 << 10

// assessment is one component's manifest, as last read, held against the specs.
type assessment struct {
	rollout.Component
	unwell   string
	manifest plan.Manifest
	target   effective.Target
	// compared is false if blocked came before drift and args could be worked out.
	compared   bool
	args       []v1alpha1.EffectiveArg
	drift      []v1alpha1.Drift
	handEdited bool
	// blocked is why no Job is started for it.
	blocked *condition.Finding
}

func (a *assessment) question() string { return digest.Of(digest.JSON(a.target), a.manifest.Digest) }

func (n *Node) assessment(component v1alpha1.Component) *assessment {
	return n.components[slices.IndexFunc(n.components, func(a *assessment) bool { return a.Name == component })]
}

// Manifests returns the node as last inspected, with digests for its secrets.
func (n *Node) Manifests(config *kubeadm.Config) effective.Node {
	return effective.NewNode(n.Object.Name, n.record.Inspection.Pods(), config)
}

// Assess compares the node with the specs. joined is for a node that came after the operator, and has nothing of
// its own to lose.
func (n *Node) Assess(cluster *v1alpha1.ClusterConfigurationSpec, config *kubeadm.Config, joined bool) {
	if n.Config == nil || n.record.Inspection == nil {
		return
	}
	manifests := n.Manifests(config)
	for _, component := range v1alpha1.Components() {
		manifest := n.record.Inspection.Manifests[component]
		if manifest.File == "" {
			if component == v1alpha1.ComponentEtcd && config.Facts.ExternalEtcd != nil {
				continue
			}
			manifest.Problem = "it has no manifest"
		}
		a := &assessment{manifest: manifest, target: manifests.Target(component, &cluster.ControlPlane, &n.Config.Spec.ControlPlane)}
		a.Name, a.Revision = component, effective.Revision(component, a.target.Settings)
		a.Health, a.unwell = n.health(component, manifest)
		if n.status.Component(component) == nil {
			n.status.Components = append(n.status.Components, v1alpha1.ComponentStatus{Name: component})
		}
		n.compare(a, manifests, cluster, joined)
		n.conclude(a, cluster.Rollout)
		n.components = append(n.components, a)
	}
}

func (n *Node) compare(a *assessment, manifests effective.Node, cluster *v1alpha1.ClusterConfigurationSpec, joined bool) {
	block := func(reason, format string, args ...any) {
		a.blocked = &condition.Finding{Reason: reason, Message: n.step(a.Name).String() + " " + fmt.Sprintf(format, args...)}
	}
	if err := n.unmanaged(a, manifests); err != nil {
		block(v1alpha1.ReasonUnmanaged, "is left alone: %v", err)
		return
	}
	pod, status, remembered := a.manifest.Pod, n.status.Component(a.Name), n.record.of(a.Name)
	err := checkMerged(a.Name, a.target.Settings)
	if err == nil {
		_, a.drift, err = a.target.Render(pod)
	}
	if err == nil {
		a.args, err = effective.Args(a.target, pod, *cluster.For(a.Name), *n.Config.Spec.For(a.Name))
	}
	if err != nil {
		a.Failed = true
		block(v1alpha1.ReasonInvalidSpec, "cannot take spec.%s, and nothing was written: %v", a.Name.SpecField(), err)
		return
	}
	a.compared = true

	if remembered.Applied == nil && status.AppliedRevision == a.Revision {
		remembered.Applied = &a.target.Settings // the record was lost, as it is by reinstalling
	}
	pending, from := a.drift, status.AppliedRevision
	if remembered.Applied != nil && len(pending) > 0 {
		last := a.target
		last.Settings = *remembered.Applied
		if _, edits, _ := last.Render(pod); len(edits) > 0 {
			// An approval is for one step, and this one starts from the hand edit.
			a.handEdited, from = true, digest.Of(from, digest.JSON(edits))
		}
		if cluster.Rollout.DriftPolicy == v1alpha1.DriftReport {
			a.target.Since = remembered.Applied
			_, pending, err = a.target.Render(pod)
		}
	}
	if remembered.Verified == a.question() {
		if pending = nil; a.target.Since == nil {
			a.drift = nil
		}
	}

	var conflict *effective.ConflictError
	var unadopted []string
	if status.AppliedRevision == "" && !joined {
		unadopted = unadoptedFields(a, manifests)
	}
	switch {
	case errors.As(err, &conflict):
		a.Failed = true
		block(v1alpha1.ReasonConflict, "is not changed, since %v. Make the two agree, or set spec.rollout.driftPolicy to Correct", err)
	case err != nil:
		a.Failed = true
		block(v1alpha1.ReasonConflict, "cannot take the spec's change beside its hand edits: %v", err)
	case len(unadopted) > 0:
		block(v1alpha1.ReasonAdoptedRemoval, "would lose %s, which it had before the operator came and no spec mentions. "+
			"Set or remove each in spec.%s; the NodeConfiguration's status shows the values", strings.Join(unadopted, ", "), a.Name.SpecField())
	case len(pending) > 0:
		a.Change, a.Summary = effective.Change(from, a.Revision), plan.Shorten(effective.Describe(pending), 1000)
	}
}

func (n *Node) unmanaged(a *assessment, manifests effective.Node) error {
	if a.manifest.Problem != "" || a.manifest.Pod == nil {
		return errors.New(a.manifest.Problem)
	}
	if why, found := n.Config.Annotations[unadoptedAnnotation(a.Name)]; found {
		return fmt.Errorf("it could not be adopted (%s). Delete the NodeConfiguration to try again, "+
			"or its annotation %s to let the specs overwrite it", why, unadoptedAnnotation(a.Name))
	}
	return manifests.Manageable(a.Name)
}

// checkMerged applies the limits of one layer to the sum of both, which status and the record have to hold.
func checkMerged(component v1alpha1.Component, merged v1alpha1.Settings) error {
	if data, err := json.Marshal(merged); err != nil || len(data) > maxSettingsBytes {
		return fmt.Errorf("the cluster's and the node's settings are more than %d KiB together", maxSettingsBytes>>10)
	}
	return effective.ValidateSettings(merged, field.NewPath(component.SpecField())).ToAggregate()
}

// unadoptedFields names what adoption would have kept, had a spec not been there before it.
func unadoptedFields(a *assessment, manifests effective.Node) []string {
	if len(a.drift) == 0 {
		return nil
	}
	own, mentioned := manifests.Departures(a.Name), effective.Fields(a.target.Settings)
	var fields []string
	for _, d := range a.drift {
		if slices.Contains(own, d.Field) && !slices.Contains(mentioned, d.Field) {
			fields = append(fields, d.Field)
		}
	}
	return fields
}

// conclude notes a revision that is seen to be applied, and whether the last failure still stands.
func (n *Node) conclude(a *assessment, policy v1alpha1.Rollout) {
	status := n.status.Component(a.Name)
	applied := n.Known() && a.blocked == nil && a.Change == ""
	if applied {
		status.AppliedRevision, n.record.of(a.Name).Applied = a.Revision, &a.target.Settings
	}
	if attempt := status.LastAttempt; attempt != nil && slices.Contains(failures, attempt.Outcome) {
		attempt.Superseded = attempt.Superseded || applied || attempt.Revision != a.Revision || attempt.Retry != policy.Retry
		a.Failed = a.Failed || !attempt.Superseded
	}
}

// State returns what the rollout needs to know of the node. lastWrite is when a write last ended on any node.
func (n *Node) State(lastWrite time.Time) rollout.Node {
	state := rollout.Node{Name: n.Object.Name, Ready: Ready(n.Object)}
	if len(n.components) == 0 {
		return state
	}
	state.Known, state.Recent = n.Known(), n.recent(lastWrite)
	state.Paused, state.Held, state.Etcd = n.Config.Spec.Paused, n.record.Inspection.Hold, n.record.Inspection.Etcd
	for _, a := range n.components {
		state.Components = append(state.Components, a.Component)
	}
	return state
}

// ServingCertificate is the digest of the node's API server's certificate, or "" if that is not known.
func (n *Node) ServingCertificate() string {
	if n.record.Inspection == nil {
		return ""
	}
	return n.record.Inspection.ServingCertificate
}

// Settled reports whether each of the node's components has held the specs' settings once.
func (n *Node) Settled() bool {
	return len(n.components) > 0 && !slices.ContainsFunc(n.status.Components, func(c v1alpha1.ComponentStatus) bool { return c.AppliedRevision == "" })
}
