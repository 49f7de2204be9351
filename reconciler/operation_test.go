package reconciler

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	pending, running, paused, failed     = v1alpha1.PhasePending, v1alpha1.PhaseRunning, v1alpha1.PhasePaused, v1alpha1.PhaseFailed
	succeeded, aborted, invalid, waiting = v1alpha1.PhaseSucceeded, v1alpha1.PhaseAborted, v1alpha1.PhaseInvalid, v1alpha1.PhaseAwaitingApproval

	restartSchedulers = "restart: {components: [kube-scheduler]}"
	aMinute           = "template: {commands: [{wait: {duration: 1m}}]}"
)

func workflow(groups ...string) string {
	return "custom: {workflow: [{" + strings.Join(groups, "}, {") + "}]}"
}

// newOperation builds an Operation. spec is a YAML map in flow style, without the outer braces.
func newOperation(t testing.TB, name, spec string) *v1alpha1.Operation {
	object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &object.Spec))
	return object
}

func (w *world) operate(name, spec string) {
	w.t.Helper()
	must(w.t, admin.Create(w.ctx, newOperation(w.t, name, spec)))
	w.settle()
}

func patch(object client.Object, spec string) error {
	data, err := yaml.YAMLToJSON([]byte("{spec: {" + spec + "}}"))
	if err != nil {
		return err
	}
	return admin.Patch(context.Background(), object, client.RawPatch(types.MergePatchType, data))
}

func (w *world) patchOperation(name, spec string) {
	w.t.Helper()
	must(w.t, patch(newOperation(w.t, name, ""), spec))
	w.settle()
}

func (w *world) requirePhase(name string, phase v1alpha1.Phase, words ...string) v1alpha1.OperationStatus {
	w.t.Helper()
	object := &v1alpha1.Operation{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Name: name}, object))
	ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady)
	if object.Status.Phase != phase || ready.ObservedGeneration != object.Generation || (ready.Status == metav1.ConditionTrue) != (phase == succeeded) ||
		(object.Status.CompletionTime != nil) != phase.Finished() {
		w.t.Fatalf("want Operation %s to be %s, have %+v", name, phase, object.Status)
	}
	requireWords(w.t, ready.Message, words...)
	return object.Status
}

// tasksIn names the tasks that are in a phase.
func (w *world) tasksIn(phase v1alpha1.Phase) (names []string) {
	var tasks v1alpha1.RuntimeTaskList
	must(w.t, admin.List(w.ctx, &tasks))
	for _, task := range tasks.Items {
		if task.Status.Phase == phase {
			names = append(names, task.Name)
		}
	}
	return names
}

func (w *world) addWorker(name string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": "a"}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	must(w.t, admin.Create(w.ctx, node))
}

func (k *kubelet) failWrites(words string) {
	k.answer = func(request plan.Request) []byte {
		return k.encode(plan.Result{Version: plan.Version, ID: request.ID, Outcome: v1alpha1.OutcomeRolledBack, Message: words})
	}
}

func TestGroupsRunInOrderAsTheirStrategySays(t *testing.T) {
	w := adoptedWorld(t, 1)
	for _, name := range []string{"w-1", "w-2", "w-3"} {
		w.addWorker(name)
	}
	const pool = "nodeSelector: {matchLabels: {pool: a}}, "
	w.operate("o", workflow("name: z, nodeFilter: Tail, "+pool+aMinute, "name: pairs, strategy: Parallel, maxUnavailable: 2, "+pool+aMinute,
		"name: none, nodeFilter: Tail, nodeSelector: {matchExpressions: [{key: pool, operator: DoesNotExist}]}, "+aMinute,
		"name: all, strategy: Parallel, "+aMinute, "name: head, nodeFilter: Head, "+aMinute))
	w.addWorker("w-0") // The Operation has already selected its nodes, so it ignores this one.
	for _, want := range []string{"o.z.w-2", "o.z.w-3", "o.pairs.w-1 o.pairs.w-2", "o.pairs.w-3", "o.all.cp-1 o.all.w-1 o.all.w-2 o.all.w-3", "o.head.cp-1"} {
		requireEqual(t, "running", strings.Fields(want), w.tasksIn(running))
		w.requirePhase("o", running, "waiting for 1m")
		w.settleAfter(time.Minute)
	}
	requireEqual(t, "counts", v1alpha1.ChildCounts{Total: 5, Succeeded: 5}, w.requirePhase("o", succeeded).Counts)
}

func TestControlledWaitsForEachApprovalAndLetsOtherChangesRun(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.operate("o", "mode: Controlled, "+restartSchedulers)
	w.patchOperation("o", "approvals: [{task: o.restart.cp-2}]")
	w.requirePhase("o", waiting, "{task: o.restart.cp-1}")
	w.editNode("cp-1", func(spec *nodeSpec) { spec.ControllerManager.ExtraArgs = args("--v=2") })
	w.requireWrites("cp-1/kube-controller-manager")
	w.patchOperation("o", "approvals: [{task: o.restart.cp-1}]")
	w.requirePhase("o", waiting, "{task: o.restart.cp-2}")
	w.patchOperation("o", "mode: Auto")
	w.requirePhase("o", succeeded)
	w.requireWrites(everywhere(scheduler)[:2]...)
}

func TestAFailedCommandStopsTheOperationUntilItIsRetriedOrSkipped(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.nodes[0].failWrites("no luck")
	w.operate("o", "restart: {components: [kube-scheduler, kube-controller-manager]}")
	w.requirePhase("o", failed, "restartComponent kube-controller-manager on cp-1 failed: no luck",
		"{task: o.restart.cp-1, attempt: 1, action: Retry}")
	w.patchOperation("o", "recovery: [{task: o.restart.cp-1, attempt: 1, action: Retry}]")
	w.requirePhase("o", failed, "attempt: 2")
	w.requireWrites("cp-1/kube-controller-manager", "cp-1/kube-controller-manager")
	w.requireReady(v1alpha1.ReasonConverged)

	// If the spec is fixed at the same time as the recovery entry is added, the fix is rolled out before the Operation continues.
	w.nodes[0].answer = nil
	must(t, patch(newOperation(t, "o", ""), "recovery: [{task: o.restart.cp-1, attempt: 1, action: Retry}, {task: o.restart.cp-1, attempt: 2, action: Skip}]"))
	w.editNode("cp-2", func(spec *nodeSpec) { spec.Etcd.Local.ExtraArgs = args("--log-level=warn") })
	w.requirePhase("o", succeeded, "skipped")
	w.requireWrites("cp-2/etcd", "cp-1/kube-scheduler", "cp-2/kube-controller-manager", "cp-2/kube-scheduler")
}

func TestOneOperationRunsAtATimeAndOnlyARepairGoesAheadOfIt(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.operate("a", workflow("name: g, nodeFilter: Head, template: {commands: [{wait: {duration: 1h}}]}"))
	w.operate("b", restartSchedulers)
	w.requirePhase("b", pending, "Operation a is running")
	w.setFlags(controllerManager, "--v=2")
	w.requireReady(v1alpha1.ReasonQueued, "Operation a is running")
	w.requireWrites()
	w.nodes[1].crashing[controllerManager] = true
	w.settleAfter(time.Second)
	w.settleAfter(3 * time.Minute)
	w.requireWrites("cp-2/kube-controller-manager")

	w.patchOperation("a", "paused: true")
	w.requirePhase("a", paused)
	w.requireWrites("cp-1/kube-controller-manager", "cp-1/kube-scheduler", "cp-2/kube-scheduler")
	w.patchOperation("a", "paused: false")
	w.requirePhase("a", running)
	w.settleAfter(time.Hour)
	w.requirePhase("a", succeeded)
}

func TestARestartHasTheSamePreconditionsAsARollout(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.nodes[2].setReady(corev1.ConditionUnknown)
	w.operate("dry", "mode: DryRun, "+restartSchedulers)
	w.requirePhase("dry", failed, "a real run would wait here", "cp-3 is not Ready")
	w.operate("check", workflow("name: g, template: {commands: [{preflight: {}}]}"))
	w.requirePhase("check", failed, "preflight on cp-1 failed", "cp-3 is not Ready")
	w.operate("o", "restart: {components: [etcd]}")
	w.requirePhase("o", running, "cp-3 is not Ready")

	w.nodes[0].etcd = &plan.EtcdHealth{Alarms: []string{"NOSPACE"}}
	w.nodes[2].setReady(corev1.ConditionTrue)
	w.settleAfter(time.Minute)
	w.requirePhase("o", running, "NOSPACE")
	w.nodes[0].etcd = nil
	must(t, os.MkdirAll(w.nodes[1].root+plan.HoldFile, 0o700))
	w.settleAfter(time.Minute)
	w.requirePhase("o", running, "restartComponent etcd on cp-2", plan.HoldFile)
	w.requireWrites("cp-1/etcd")
	must(t, os.Remove(w.nodes[1].root+plan.HoldFile))
	w.settleAfter(time.Minute)
	w.requirePhase("o", succeeded)
	w.requireWrites("cp-2/etcd", "cp-3/etcd")
}

func TestAJobFinishesAfterAnAbortOrTheDeletionOfItsOperationOrTask(t *testing.T) {
	w := adoptedWorld(t, 2)
	for name, end := range map[string]func(){
		"aborted": func() {
			w.patchOperation("aborted", "abort: true")
			w.requirePhase("aborted", running, "the Operation will be Aborted once its running Job has ended")
		},
		"deleted":  func() { w.remove(newOperation(t, "deleted", "")) },
		"tampered": func() { w.remove(&v1alpha1.RuntimeTask{ObjectMeta: metav1.ObjectMeta{Name: "tampered.restart.cp-1"}}) },
	} {
		w.nodes[0].stalled = true
		w.operate(name, restartSchedulers)
		end()
		w.editNode("cp-2", func(spec *nodeSpec) { spec.Scheduler.ExtraArgs = args("--log-flush-frequency=" + name) })
		w.requireReady(v1alpha1.ReasonWriting, "restarting kube-scheduler on cp-1")
		w.nodes[0].stalled = false
		w.settle()
		w.requireWrites(everywhere(scheduler)[:2]...)
	}
	w.requirePhase("aborted", aborted)

	w.nodes[0].stalled = true
	w.operate("lost", restartSchedulers)
	w.remove(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "cp-1"}})
	w.settle()
	w.requirePhase("lost", failed, "the Node was deleted or replaced")
	requireEqual(t, "Jobs", nil, w.writerJobs())
}

func TestAManagerKilledAtAnyWriteRepeatsNoCommand(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.stopAtEachWrite()
	const restart = "{restartComponent: {component: kube-scheduler}}"
	w.operate("o", workflow("name: a, template: {commands: [{drain: {}}, "+restart+", "+restart+", {uncordon: {}}]}",
		"name: b, strategy: Parallel, template: {commands: [{restartComponent: {component: etcd}}]}"))
	w.requirePhase("o", succeeded)
	slices.Sort(w.writes[min(4, len(w.writes)):]) // a Parallel group promises no order
	w.requireWrites("cp-1/kube-scheduler", "cp-1/kube-scheduler", "cp-2/kube-scheduler", "cp-2/kube-scheduler", "cp-1/etcd", "cp-2/etcd")
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireStops(6)
}

func TestAChangeToItsGroupsOrTasksMakesAnOperationInvalid(t *testing.T) {
	w := adoptedWorld(t, 1)
	task := func() *v1alpha1.RuntimeTask {
		task := &v1alpha1.RuntimeTask{}
		must(t, admin.Get(w.ctx, client.ObjectKey{Name: "o.later.cp-1"}, task))
		task.ObjectMeta = metav1.ObjectMeta{Name: task.Name, Labels: task.Labels, OwnerReferences: task.OwnerReferences}
		return task
	}
	group := func() client.Object {
		return &v1alpha1.RuntimeTaskGroup{ObjectMeta: metav1.ObjectMeta{Name: "o.later"}}
	}
	add := func(change func(*v1alpha1.RuntimeTask)) func() {
		return func() {
			object := task()
			change(object)
			must(t, admin.Create(w.ctx, object))
		}
	}
	for words, touch := range map[string]func(){
		"RuntimeTask o.later.cp-1 was edited":   func() { must(t, patch(task(), "commands: [{drain: {}}]")) },
		"RuntimeTaskGroup o.later was edited":   func() { must(t, patch(group(), "strategy: Parallel")) },
		"RuntimeTask o.later.cp-1 was deleted":  func() { w.remove(task()) },
		"RuntimeTaskGroup o.later was deleted.": func() { w.remove(group()) },
		"RuntimeTask labelled was added":        add(func(o *v1alpha1.RuntimeTask) { o.Name, o.OwnerReferences = "labelled", nil }),
		"RuntimeTask owned was added":           add(func(o *v1alpha1.RuntimeTask) { o.Name, o.Labels = "owned", nil }),
		"deleted and created again":             add(func(o *v1alpha1.RuntimeTask) { w.remove(o) }),
	} {
		// No garbage collector runs here, so each round also finds the groups and tasks of the previous round.
		w.operate("o", workflow("name: now, "+aMinute, "name: later, template: {commands: [{restartComponent: {component: etcd}}]}"))
		w.requirePhase("o", running)
		touch()
		w.settleAfter(time.Minute)
		requireEqual(t, "invalid children", 1, w.requirePhase("o", invalid, words).Counts.Invalid)
		w.remove(newOperation(t, "o", ""))
		w.remove(&v1alpha1.RuntimeTask{ObjectMeta: metav1.ObjectMeta{Name: "owned"}})
	}
	stray := &v1alpha1.RuntimeTask{ObjectMeta: metav1.ObjectMeta{Name: "stray"}}
	stray.Spec.NodeName, stray.Spec.Commands = "cp-1", []v1alpha1.Command{{RestartComponent: &v1alpha1.RestartComponentCommand{Component: etcd}}}
	must(t, admin.Create(w.ctx, stray))
	w.settle()
	requireEqual(t, "the task without an Operation is invalid", true, slices.Contains(w.tasksIn(invalid), "stray"))
	w.requireWrites()
}

func TestAWorkflowThatCannotRunIsInvalidBeforeAnyCommandStarts(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.addWorker("w-1")
	const first = "name: a, nodeFilter: Head, template: {commands: [{restartComponent: {component: etcd}}]}"
	for name, c := range map[string][2]string{
		"typo":     {"nodeSelector: {matchLabels: {pool: b}}, " + aMinute, `group b: the selector "pool=b" matches no node`},
		"selector": {"nodeSelector: {matchExpressions: [{key: a, operator: In}]}, " + aMinute, "nodeSelector is not valid"},
		"worker":   {"template: {commands: [{snapshotEtcd: {}}]}", "snapshotEtcd runs only on control-plane nodes, and w-1 is not one"},
	} {
		w.operate(name, workflow(first, "name: b, "+c[0]))
		w.requirePhase(name, invalid, c[1])
	}
	w.requireWrites()
}

func TestOperationsAreValidatedAndCannotBeEdited(t *testing.T) {
	refused := func(err error, words string) {
		t.Helper()
		requireWords(t, fmt.Sprint(err), words)
	}
	for spec, words := range map[string]string{
		"":                                 "exactly one",
		"restart: {}, rewriteSecrets: {}":  "exactly one",
		"restart: {components: [kubelet]}": "kubelet",
		"backupEtcd: {}, restoreEtcd: {backup: etcd-20270102-060000}":          "exactly one",
		workflow("name: a, "+aMinute, "name: a, "+aMinute):                     "a name of its own",
		workflow("name: a, maxUnavailable: 2, " + aMinute):                     "needs the strategy Parallel",
		workflow("name: a, template: {commands: [{}]}"):                        "at least 1",
		workflow("name: a, template: {commands: [{drain: {}, uncordon: {}}]}"): "at most 1",
		workflow("name: a, template: {commands: [{wait: {duration: -1s}}]}"):   "must be a duration",
	} {
		refused(admin.Create(t.Context(), newOperation(t, "o", spec), client.DryRunAll), words)
	}
	refused(admin.Create(t.Context(), newOperation(t, "a.b", "restart: {}"), client.DryRunAll), "no dot")

	object := newOperation(t, "frozen", "abort: true, "+workflow("name: a, "+aMinute))
	must(t, admin.Create(t.Context(), object))
	defer func() { must(t, admin.Delete(t.Context(), object)) }()
	for spec, words := range map[string]string{
		workflow("name: b, " + aMinute): "cannot be edited", "custom: null, rewriteSecrets: {}": "cannot be edited",
		"mode: DryRun": "a dry run cannot", "abort: null": "cannot be taken back", "abort: false": "cannot be taken back",
	} {
		refused(patch(object.DeepCopy(), spec), words)
	}

	restore := newOperation(t, "restore", "restoreEtcd: {backup: etcd-20270102-060000}")
	must(t, admin.Create(t.Context(), restore))
	defer func() { must(t, admin.Delete(t.Context(), restore)) }()
	for _, spec := range []string{
		"restoreEtcd: {backup: etcd-20270102-120000}", "restoreEtcd: {goneNodes: [cp-2]}", "restoreEtcd: null, backupEtcd: {}",
	} {
		refused(patch(restore.DeepCopy(), spec), "cannot be edited")
	}
}

func TestFinishedOperationsArePrunedUnlessTheyMayBeInGit(t *testing.T) {
	w := adoptedWorld(t, 1)
	for i := range 12 {
		object := newOperation(t, fmt.Sprintf("o%02d", i), workflow("name: g, template: {commands: [{uncordon: {}}]}"))
		if i == 0 {
			object.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}
		}
		must(t, admin.Create(w.ctx, object))
	}
	w.settle()
	var left v1alpha1.OperationList
	must(t, admin.List(w.ctx, &left))
	requireEqual(t, "Operations", "11 o00 o02", fmt.Sprint(len(left.Items), " ", left.Items[0].Name, " ", left.Items[1].Name))
	requireEqual(t, "tasks", 10, len(w.tasksIn(succeeded)))
	requireEqual(t, "another pass changed something", false, w.turn())
}
