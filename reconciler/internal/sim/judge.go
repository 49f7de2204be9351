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

// judge is what the checks remember about the whole cluster. They go by what really happens, not by what status says.
type judge struct {
	// decisions are by the name of their Job.
	decisions map[string]*decision
	failures  []*decision
	// forgiven is when the user last did something after which a failed revision may be written again.
	forgiven map[v1alpha1.Component]time.Time
	// storedUnder are the encryption keys under which data is stored.
	storedUnder []string

	// These times tell whether the cluster is at rest. worked is for writers and rehearsals.
	worked, restarted, written, kubeletChecked time.Time
	lastWrite                                  string
	// clockWentBack is when a clock that had been ahead was last put right.
	clockWentBack time.Time
}

// decision is a writer that a manager has decided on.
type decision struct {
	request *plan.Request
	// at is when the pass began that stored its plan.
	at time.Time
	// rollout and paused are what that pass must have read. rollout is nil if the user acted during the pass.
	rollout *v1alpha1.Rollout
	paused  []string
	// installed are the components whose manifests it has replaced.
	installed []v1alpha1.Component
	// workedBefore is true if the check that its component can break has passed before the change.
	workedBefore bool
	// failed is when the manager could first have known that it had.
	failed time.Time
}

func newJudge() judge {
	return judge{decisions: map[string]*decision{}, forgiven: map[v1alpha1.Component]time.Time{}, storedUnder: []string{plainText}}
}

// subject returns what a change of settings is about. It returns no revision for a command or a rollback.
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

func (w *world) forgive(component v1alpha1.Component) { w.judge.forgiven[component] = time.Now() }

func (w *world) forgiveAll() {
	for _, component := range append(v1alpha1.Components(), kubeletComponent) {
		w.forgive(component)
	}
}

// noteDeleted allows for what the operator cannot remember once the user has deleted it.
func (w *world) noteDeleted(object client.Object) {
	switch object.(type) {
	case *corev1.Secret, *v1alpha1.NodeConfiguration:
		if w.judge.decisions[object.GetName()] == nil {
			w.forgiveAll()
		}
	}
}

func (w *world) checkAfterEvent() {
	w.checkKeys()
	for _, n := range w.nodes {
		n.checkFiles()
	}
}

func (w *world) checkShown(where, text string) {
	if strings.Contains(text, secretMarker) || strings.Contains(text, keySecret) {
		w.violate(noSecretShown, "%s shows one: %.300s", where, text)
	}
}

// checkStored looks at an object that has just been stored.
func (w *world) checkStored(before, after client.Object) {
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
		w.noteVerdict(object)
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
		return // Its status has the time of the last check.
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
	d := &decision{request: request, at: w.managers.serving.began}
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
	d, name := w.judge.decisions[job.Name], job.Spec.Template.Spec.NodeName
	if d == nil {
		return
	}
	w.note("api", "Job %s is for %s", job.Name, name)
	if w.user.acted.IsZero() {
		w.violate("installing changes nothing", "Job %s writes on %s", job.Name, name)
	}
	if why := d.forbidden(name); why != "" {
		w.violate(noChangeUnasked, "Job %s was started on %s although %s", job.Name, name, why)
	}
	w.checkWindow(d, w.node(name))
	component, revision := d.subject()
	for _, earlier := range w.judge.failures {
		if _, failed := earlier.subject(); revision == failed && earlier.failed.Before(d.at) && w.judge.forgiven[component].Before(earlier.at) {
			w.violate(noRepeat, "Job %s on %s repeats Job %s", job.Name, name, earlier.request.ID)
		}
	}
}

// forbidden returns why the writer should not have been decided on, or "".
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

// checkConditions is called for every status that is stored, also by a pass that fails. A difference that
// driftPolicy leaves alone has a reason of its own.
func (w *world) checkConditions(object client.Object, conditions []metav1.Condition) {
	inSync := meta.FindStatusCondition(conditions, v1alpha1.ConditionInSync)
	if inSync != nil && inSync.Reason == v1alpha1.ReasonDrifted && meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) {
		w.violate(honestReady, "%s is Ready, although %s", describe(object), inSync.Message)
	}
}

// checkReady is called after a pass that had no error. It overlooks what has changed since the pass began.
func (w *world) checkReady(p *pass) {
	config := w.config()
	if readyOf(config).Status != metav1.ConditionTrue || !w.user.acted.Before(p.began) || w.managers.bothLead > 0 || time.Since(w.managers.bothLed) < time.Minute {
		return
	}
	if n := w.onTrial(p.began); n != nil {
		w.violate(honestReady, "a change is on trial on %s", n.name)
	}
	for _, n := range w.nodes {
		switch {
		case slices.Contains(config.Spec.Rollout.ExcludeNodes, n.name), !n.record.changed.Before(p.began), n.record.openWrite == takingBack:
		case n.record.openWrite != "" && w.judge.decisions[n.record.openWrite].request.Command == nil:
			w.violate(honestReady, "Job %s has a write open on %s", n.record.openWrite, n.name)
		case config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport, n.hasUnseenHandEdit(p.began):
		case n.difference() != "":
			w.violate(honestReady, "%s", n.difference())
		}
	}
}

// hasUnseenHandEdit is true until the mirror pods have shown the edit, or a writer's result could hide it no longer.
func (n *node) hasUnseenHandEdit(at time.Time) bool {
	if n.record.editedByHand.IsZero() {
		return false
	}
	return at.Sub(n.record.editedByHand) < 3*time.Minute || slices.ContainsFunc(v1alpha1.Components(), func(component v1alpha1.Component) bool {
		mirror := memapi.Get[*corev1.Pod](&n.w.api, metav1.NamespaceSystem, string(component)+"-"+n.name)
		return mirror == nil || mirror.Annotations[corev1.MirrorPodAnnotationKey] != n.manifest(component).hash || at.Sub(mirror.CreationTimestamp.Time) < time.Second
	})
}
