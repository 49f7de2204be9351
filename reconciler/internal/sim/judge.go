package sim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// The promises that are checked after every event.
const (
	oneWrite        = "at most one control-plane node has a write open"
	quorumKept      = "we never take away a quorum or the last API server that could have been kept"
	noRepeat        = "a failed revision is not written again without retry"
	honestReady     = "Ready is never true of a difference that the manager has seen"
	dataReadable    = "every API server can read all stored data"
	noSecretShown   = "no secret is in status, Events or logs"
	noChangeUnasked = "no change starts on a node that is held, paused, excluded or not approved, or outside a window"
	wholeFiles      = "every manifest is whole and matches its files"
)

// kubeletComponent lets a kubelet's failures be tracked like those of a static pod.
const kubeletComponent v1alpha1.Component = "kubelet"

// judge holds what the checks remember about the whole cluster. The checks rely on what really happens, not on what status says.
type judge struct {
	// decisions maps the name of each writer Job to the decision that started it.
	decisions map[string]*decision
	// failures are the decisions whose change has failed.
	failures []*decision
	// repeatAllowed says, for each component, when the user last did something that allows a failed revision to be written again.
	repeatAllowed map[v1alpha1.Component]time.Time
	// storedUnder are the encryption keys under which data is stored.
	storedUnder []string
	// restored is the last restore that has succeeded, and unaccepted is true until the user has accepted it. restoredBy names the
	// Operations of all such restores.
	restored   plan.Restore
	unaccepted bool
	restoredBy []string

	// These times show whether the cluster is at rest. worked is when a writer or a rehearsal was last active, restarted is when
	// a component or a kubelet last started, and written is when a manager last wrote to the API. kubeletChecked is when a dry
	// run last read a kubelet.
	worked, restarted, written, kubeletChecked time.Time
	lastWrite                                  string
	// recovered is when a recovery pod last said what it was doing.
	recovered time.Time
	// clockWentBack is the last time that a clock which had been ahead was corrected.
	clockWentBack time.Time
	clockJumped   bool
	// rolledBack is true once a node has rolled a change back.
	rolledBack bool
}

// decision is a manager's decision to start a writer.
type decision struct {
	request *plan.Request
	// at is the start of the pass that stored the writer's request.
	at time.Time
	// cluster is the etcd cluster that stored the request.
	cluster *etcdCluster
	// rollout and paused are the rollout settings and the paused nodes that this pass must have read. rollout is nil if the user
	// acted during the pass, because it is then unknown which settings the pass read.
	rollout *v1alpha1.Rollout
	paused  []string
	// installed lists the components whose manifests the writer has replaced.
	installed []v1alpha1.Component
	// workedBefore is true if the cluster check that this component can break passed before the change.
	workedBefore bool
	// kept is true once the writer has kept its change.
	kept bool
	// failed is the earliest time at which the manager could have known that the change had failed.
	failed time.Time
}

func newJudge() judge {
	return judge{decisions: map[string]*decision{}, repeatAllowed: map[v1alpha1.Component]time.Time{}, storedUnder: []string{plainText}}
}

// subject returns the component that the writer changes, and the revision that it writes. The revision is empty for a command and
// for a rollback.
func (d *decision) subject() (component v1alpha1.Component, revision string) {
	switch r := d.request; {
	case r.Command != nil || r.Undo != nil:
		return r.Target.Component, ""
	case r.Kubelet != nil:
		return kubeletComponent, digest.JSON(r.Kubelet.Config)
	default:
		return r.Target.Component, r.Target.Revision()
	}
}

// allowRepeat allows the operator to write a failed revision of the component again.
func (w *world) allowRepeat(component v1alpha1.Component) {
	w.judge.repeatAllowed[component] = time.Now()
}

func (w *world) allowAllRepeats() {
	for _, component := range append(v1alpha1.Components(), kubeletComponent) {
		w.allowRepeat(component)
	}
}

// noteDeleted is called when the user deletes an object. The operator remembers failures in node records and NodeConfigurations,
// so after one of those is deleted it may repeat a failed revision.
func (w *world) noteDeleted(object client.Object) {
	switch object.(type) {
	case *corev1.Secret, *v1alpha1.NodeConfiguration:
		if w.judge.decisions[object.GetName()] == nil {
			w.allowAllRepeats()
		}
	}
}

func (w *world) checkAfterEvent() {
	w.checkKeys()
	w.checkTrust()
	for _, n := range w.nodes {
		n.checkFiles()
	}
}

// checkShown checks that a text which users can read contains no secret.
func (w *world) checkShown(where, text string) {
	if strings.Contains(text, secretMarker) || strings.Contains(text, keySecret) || strings.Contains(text, "PRIVATE KEY") {
		w.violate(noSecretShown, "%s contains a secret: %.300s", where, text)
	}
}

// checkStored checks an object that has just been stored.
func (w *world) checkStored(before, after client.Object) {
	w.checkAccepted(after)
	switch object := after.(type) {
	case *corev1.Secret:
		if before == nil && object.Labels[jobLabel] == "writer" {
			w.noteDecision(requestIn(object))
		}
	case *batchv1.Job:
		if before == nil {
			w.checkShown(describe(object), string(must(json.Marshal(object.Spec))))
			w.checkNewJob(object)
		}
	case *corev1.Pod:
		w.noteCheckResult(object)
		for _, status := range object.Status.ContainerStatuses {
			w.checkShown(describe(object), cmp.Or(status.State.Terminated, &corev1.ContainerStateTerminated{}).Message)
		}
	case *v1alpha1.ClusterConfiguration:
		w.checkShown(describe(object), string(must(json.Marshal(object.Status))))
		w.noteReady(before, object)
		w.checkConditions(object, object.Status.Conditions)
	case *v1alpha1.NodeConfiguration:
		w.checkShown(describe(object), string(must(json.Marshal(object.Status))))
		w.checkConditions(object, object.Status.Conditions)
	case *v1alpha1.RuntimeTask:
		w.checkShown(describe(object), string(must(json.Marshal(object.Status))))
		if before != nil {
			w.checkTask(before.(*v1alpha1.RuntimeTask), object)
		}
	}
}

const jobLabel = "kubeadm-operator.dev/job"

// noteWrite remembers the last API write that was not for an inspection.
func (w *world) noteWrite(m *manager, call memapi.Call) {
	labels := call.Object.GetLabels()
	_, isRecord := labels["kubeadm-operator.dev/node-record"]
	if labels[jobLabel] == "inspect" || labels[jobLabel] == "dry-run" || isRecord {
		return
	}
	if _, isNode := call.Object.(*v1alpha1.NodeConfiguration); isNode && time.Since(w.judge.kubeletChecked) < time.Minute {
		return // This write only stores the time of the kubelet's last check in status.
	}
	w.judge.written = time.Now()
	w.judge.lastWrite = call.Verb + " " + describe(call.Object)
	if labels[jobLabel] != "" {
		w.judge.worked = time.Now()
	}
	if _, isPod := call.Object.(*corev1.Pod); labels[jobLabel] == "writer" && !isPod {
		w.note(m.name, "%s", w.judge.lastWrite)
	}
}

func (w *world) noteDecision(request *plan.Request) {
	d := &decision{request: request, at: w.managers.serving.began, cluster: w.etcd.live}
	w.judge.decisions[request.ID] = d
	if w.user.acted.Before(d.at) {
		d.rollout = &w.config().Spec.Rollout
	}
	for config := range memapi.All[*v1alpha1.NodeConfiguration](&w.api) {
		if config.Spec.Paused {
			d.paused = append(d.paused, config.Name)
		}
	}
}

func (w *world) checkNewJob(job *batchv1.Job) {
	d := w.judge.decisions[job.Name]
	name := job.Spec.Template.Spec.NodeName
	if d == nil {
		return
	}
	w.note("api", "Job %s was created for %s", job.Name, name)
	if w.user.acted.IsZero() {
		w.violate("installing changes nothing", "Job %s writes on %s before the user has changed anything", job.Name, name)
	}
	if why := d.forbidden(name); why != "" {
		w.violate(noChangeUnasked, "Job %s was started on %s although %s", job.Name, name, why)
	}
	w.checkWindow(d, w.node(name))
	w.checkLimit(d, w.node(name))
	component, revision := d.subject()
	for _, earlier := range w.judge.failures {
		_, failed := earlier.subject()
		if revision == failed && earlier.failed.Before(d.at) && w.judge.repeatAllowed[component].Before(earlier.at) {
			w.violate(noRepeat, "Job %s on %s writes the revision that failed in Job %s", job.Name, name, earlier.request.ID)
		}
	}
}

// forbidden returns the reason why the manager should not have started this writer on the node, or "" if there is none.
func (d *decision) forbidden(node string) string {
	switch r := d.request; {
	case d.rollout == nil:
	case slices.Contains(d.rollout.ExcludeNodes, node):
		return "the node is excluded"
	case r.Undo != nil:
	case slices.Contains(d.paused, node):
		return "the node is paused"
	case r.Command != nil: // An Operation has its own pause and approvals.
	case d.rollout.Paused:
		return "the rollout is paused"
	case d.rollout.Mode == v1alpha1.ModeControlled && !slices.Contains(d.rollout.Approvals, v1alpha1.Approval{Node: node, Change: r.Change}):
		return "the change has no approval"
	}
	return ""
}

func readyOf(config *v1alpha1.ClusterConfiguration) metav1.Condition {
	if config == nil {
		return metav1.Condition{}
	}
	return *cmp.Or(meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

func (w *world) noteReady(before client.Object, after *v1alpha1.ClusterConfiguration) {
	earlier, _ := before.(*v1alpha1.ClusterConfiguration)
	if ready := readyOf(after); ready.Message != readyOf(earlier).Message {
		w.note("status", "Ready=%s %s: %s", ready.Status, ready.Reason, ready.Message)
	}
}

// checkConditions checks that no status is both Ready and Drifted. It is called for every status that is stored, even by a pass
// that fails. Drift that driftPolicy only reports has a different reason, and so does not count here.
func (w *world) checkConditions(object client.Object, conditions []metav1.Condition) {
	inSync := meta.FindStatusCondition(conditions, v1alpha1.ConditionInSync)
	if inSync != nil && inSync.Reason == v1alpha1.ReasonDrifted && meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) {
		w.violate(honestReady, "%s is Ready, although %s", describe(object), inSync.Message)
	}
}

// checkReady compares the cluster's Ready condition with the nodes, after a pass that had no error. It ignores whatever has
// changed since the pass began, because the pass may not have seen that.
func (w *world) checkReady(p *pass) {
	config := w.config()
	if readyOf(config).Status != metav1.ConditionTrue || !w.user.acted.Before(p.began) ||
		w.managers.bothLead > 0 || time.Since(w.managers.bothLed) < time.Minute {
		return
	}
	if n := w.onTrial(p.began); n != nil {
		w.violate(honestReady, "a change is on trial on %s", n.name)
	}
	for _, n := range w.nodes {
		switch {
		case slices.Contains(config.Spec.Rollout.ExcludeNodes, n.name):
		case !n.history.changed.Before(p.began), n.history.openWrite == trialRollback:
		case n.worker && n.history.openWrite != "" && w.tally["restore phase: Starting"] > 0 && len(n.writers()) == 0:
			// A restore has deleted the writer's Job, and status has reported the outcome Unknown.
		case n.history.openWrite != "" && w.judge.decisions[n.history.openWrite].request.Command == nil:
			w.violate(honestReady, "Job %s has a write open on %s", n.history.openWrite, n.name)
		case config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport, n.hasUnseenHandEdit(p.began):
		case n.difference() != "":
			w.violate(honestReady, "%s", n.difference())
		}
	}
}

// hasUnseenHandEdit reports whether the manager may not know about a hand edit yet. That is so for three minutes, in which a
// writer's result can hide the edit, and after that until the mirror pods show the edit.
func (n *node) hasUnseenHandEdit(at time.Time) bool {
	if n.history.editedByHand.IsZero() {
		return false
	}
	if at.Sub(n.history.editedByHand) < 3*time.Minute {
		return true
	}
	return slices.ContainsFunc(v1alpha1.Components(), func(component v1alpha1.Component) bool {
		mirror := memapi.Get[*corev1.Pod](&n.w.api, metav1.NamespaceSystem, string(component)+"-"+n.name)
		return mirror == nil || mirror.Annotations[corev1.MirrorPodAnnotationKey] != n.manifest(component).hash ||
			at.Sub(mirror.CreationTimestamp.Time) < time.Second
	})
}
