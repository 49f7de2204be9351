package reconciler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// restorableWorld has a healthy etcd whose members know each other, and one backup on its last node. It returns the backup's name.
func restorableWorld(t *testing.T, nodes int) (*world, string) {
	w := newWorld(t, nodes)
	health := &plan.EtcdHealth{}
	for i, k := range w.nodes {
		health.Members = append(health.Members, plan.EtcdMember{Name: k.name, Healthy: true, Version: "3.6.5"})
		k.etcd = health
		k.addFlag(etcd, fmt.Sprintf("--initial-advertise-peer-urls=https://127.0.1.%d:2380", i+1))
		k.sync()
	}
	last := w.nodes[nodes-1]
	name := last.verifyBackup(&plan.BackupRequest{Name: last.saveBackup("").Name}).Name
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	return w, name
}

func restoreOf(name, more string) string { return "restoreEtcd: {backup: " + name + ", " + more + "}" }

func approvalOf(approval *v1alpha1.TaskApproval) string {
	return fmt.Sprintf("approvals: [{task: %s, value: '%s'}]", approval.Task, approval.Value)
}

// assumeRestoreStarted gives the first node a restore pod, without the cost of running an Operation. It returns the restore's ID.
func (w *world) assumeRestoreStarted(operation string) string {
	k := w.nodes[0]
	k.disk.started = &plan.RestoreRequest{ID: digest.Of(operation), Operation: operation, Backup: k.disk.backups[0]}
	return k.disk.started.ID
}

// endRestorePods makes each node that has a restore pod record an outcome.
func (w *world) endRestorePods(outcome plan.RestoreOutcome, message string) (operation string) {
	var list corev1.NodeList
	must(w.t, admin.List(w.ctx, &list))
	for _, k := range w.nodes {
		if request := k.disk.started; request != nil {
			k.disk.started = nil
			k.disk.restores = append(k.disk.restores, plan.Restore{
				ID: request.ID, Operation: request.Operation, Backup: request.Backup.Name, BackupTime: request.Backup.Time.Time,
				Time: w.clock.Now().Truncate(time.Second), Revision: observe.Revision(list.ResourceVersion), Outcome: outcome, Message: message,
			})
			operation = request.Operation
		}
	}
	return operation
}

// finishRestore does to the API what a restore does: it erases the restore's Operation and the leftovers. Every other object
// stands for one that was in the backup. The manager has not run yet when it returns.
func (w *world) finishRestore() {
	operation := w.endRestorePods(plan.Restored, "")
	w.remove(newOperation(w.t, operation, ""))
	for _, kind := range []client.Object{&v1alpha1.RuntimeTaskGroup{}, &v1alpha1.RuntimeTask{}} {
		must(w.t, admin.DeleteAllOf(w.ctx, kind, client.MatchingLabels{v1alpha1.OperationLabel: operation}))
	}
	for resource, version := range map[string]metav1.TypeMeta{
		"jobs": {APIVersion: "batch/v1", Kind: "Job"}, "pods": {APIVersion: "v1", Kind: "Pod"},
		"secrets": {APIVersion: "v1", Kind: "Secret"}, "configmaps": {APIVersion: "v1", Kind: "ConfigMap"},
	} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: version}
		must(w.t, admin.List(w.ctx, list, client.InNamespace(namespace)))
		for _, object := range list.Items {
			if backup.Leftovers[resource].MatchString(object.Name) {
				object.TypeMeta = version
				w.remove(&object)
			}
		}
	}
}

// requireRefusedRestore checks that a restore fails before it has started a writer, and then aborts it.
func (w *world) requireRefusedRestore(spec string, words ...string) {
	w.t.Helper()
	name := fmt.Sprint("refused-", len(w.events))
	w.operate(name, spec)
	w.requirePhase(name, failed, words...)
	w.requireWrites()
	w.patchOperation(name, "abort: true")
	w.etcdJobs = nil
}

func TestARestoreVerifiesChecksAndSavesAndThenWaitsForItsOwnApproval(t *testing.T) {
	w, name := restorableWorld(t, 2)
	w.operate("r", restoreOf(name, "")+", approvals: [{task: r.restore.cp-2}, {task: r.prepare.cp-1}]")
	w.requireEtcdJobs("cp-2/Fetch", "cp-2/Verify", "cp-1/Check", "cp-2/Check", "cp-2/Save", "cp-2/Verify")
	backups := w.requireBackups("cp-2", "cp-2")
	requireEqual(t, "the new backup", backup.BeforeRestore, backup.SuffixOf(backups[0].Name))
	approval := w.requirePhase("r", waiting, "deleted after "+backups[1].Time.UTC().Format(time.RFC3339)+" will be lost",
		"Backup "+backups[0].Name+" on cp-2 has the cluster as it was", "kubectl kubeadm operation approve r").Approval
	w.requireShown([]string{"Operation/r"}, shownAsWaiting)
	w.requireWrites("cp-2/")

	w.stopAtEachWrite()
	w.patchOperation("r", approvalOf(approval))
	for _, job := range w.requireEtcdJobs("cp-1/Start", "cp-2/Start") {
		r := job.request.Restore
		requireEqual(t, "the request for "+job.node,
			fmt.Sprintln(approval.Value, name, job.node == "cp-2", "/var/lib/etcd [node job --restore]",
				"{cp-2 https://127.0.1.2:2380} [{cp-1 https://127.0.1.1:2380}]"),
			fmt.Sprintln(r.ID, r.Backup.Name, r.Coordinates, r.DataDir, r.Pod.Spec.Containers[0].Args, r.Coordinator, r.Followers))
	}
	w.requireStops(2)
	w.stops = nil

	w.nodes[0].setReady(corev1.ConditionUnknown)
	w.patchOperation("r", "abort: true, paused: true, approvals: null")
	requireEqual(t, "the approval in the status", nil, w.requirePhase("r", running, "can no longer be paused or aborted").Approval)
	w.requireEtcdJobs()
}

func TestARestoreIsRefusedUnlessEveryMemberCanBeStoppedOrIsGone(t *testing.T) {
	w, name := restorableWorld(t, 2)
	health := w.nodes[0].etcd
	w.requireRefusedRestore(restoreOf(name, "goneNodes: [cp-1]"), "cp-1 is named as gone, but its etcd member still answers")
	w.set("rollout: {excludeNodes: [cp-1]}")
	w.requireRefusedRestore(restoreOf(name, ""), "node cp-1 is in spec.rollout.excludeNodes")
	w.set("rollout: {excludeNodes: null}")

	w.nodes[0].setReady(corev1.ConditionUnknown)
	health.Members[0].Healthy = false
	health.Members = append(health.Members, plan.EtcdMember{Name: "cp-0"})
	w.settleAfter(time.Minute)
	w.requireRefusedRestore(restoreOf(name, ""), "node cp-1 is not Ready", "spec.restoreEtcd.goneNodes")
	w.requireRefusedRestore(restoreOf(name, "goneNodes: [cp-1]"), "etcd has the member cp-0, which no control-plane node is known to run")

	w.operate("r", restoreOf(name, "goneNodes: [cp-0, cp-1]"))
	approval := w.requirePhase("r", waiting, "no longer be members of etcd: cp-0, cp-1").Approval
	w.etcdJobs = nil
	w.patchOperation("r", approvalOf(approval))
	requireEqual(t, "the followers", nil, w.requireEtcdJobs("cp-2/Start")[0].request.Restore.Followers)
}

// After a restore the members join one by one, and the coordinator's node may be inspected while it is still alone.
func TestStatusListsTheMembersThatTheNewestInspectionSaw(t *testing.T) {
	w, _ := restorableWorld(t, 2)
	w.set("rollout: {paused: true}")
	w.nodes[0].etcd = &plan.EtcdHealth{Members: w.nodes[1].etcd.Members[:1]}
	for i, k := range w.nodes {
		w.settleAfter(10 * time.Second)
		k.addFlag(scheduler, "--v=2") // A changed manifest has this node inspected again.
		k.sync()
		w.settle()
		requireEqual(t, "the number of members", i+1, len(w.config().Status.Etcd.Members))
	}
}

func TestARestoreWaitsForAKubeletThatReconnectsAfterAChange(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.setFlags(apiServer, "--v=2")
	w.nodes[0].setReady(corev1.ConditionUnknown)
	w.operate("r", restoreOf(name, ""))
	w.requirePhase("r", running, "node cp-1 is not Ready while its kubelet reconnects")
	w.settleAfter(10 * time.Minute)
	w.requirePhase("r", failed, "node cp-1 is not Ready, so its etcd member cannot be stopped")
}

func TestARestoreLooksAtTheNodesAgainAfterItsApproval(t *testing.T) {
	w, name := restorableWorld(t, 2)
	w.operate("r", restoreOf(name, ""))
	approval := w.requirePhase("r", waiting).Approval
	w.etcdJobs = nil
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.patchOperation("r", approvalOf(approval))
	w.requirePhase("r", failed, "node cp-2 is not Ready")

	w.nodes[1].setReady(corev1.ConditionTrue)
	w.patchOperation("r", "recovery: [{task: r.prepare.cp-1, attempt: 1, action: Skip}]")
	w.requirePhase("r", failed, "the start of the restore pod on another node was skipped")
	w.requireEtcdJobs()
}

func TestARestoreSaysWhichOfItsStepsWereSkipped(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.operate("absent", restoreOf("etcd-20200101-000000", "")+", recovery: [{task: absent.verify.cp-1, attempt: 1, action: Skip}]")
	w.requireEvent("no control-plane node that takes part has backup etcd-20200101-000000")
	w.requirePhase("absent", failed, "the backup has not been fetched")
	w.requireEtcdJobs()

	w.nodes[0].disk.failing = map[string]string{"Verify": "no space left", "Save": "no space left"}
	w.operate("r", restoreOf(name, ""))
	w.requirePhase("r", failed, "restoreEtcd Fetch on cp-1 failed: no space left")
	w.patchOperation("r", "recovery: [{task: r.verify.cp-1, attempt: 1, action: Skip}, {task: r.backup.cp-1, attempt: 1, action: Skip}]")
	w.requirePhase("r", waiting, "That backup has NOT passed its verification", "There is NO verified backup of the present data")
}

func TestTheStepsOfARestoreDoNotRunInACustomWorkflow(t *testing.T) {
	w, _ := restorableWorld(t, 1)
	for _, step := range []string{"Fetch", "Check", "Start", "RestartServices"} {
		name := strings.ToLower(step)
		w.operate(name, workflow("name: g, template: {commands: [{restoreEtcd: {step: "+step+"}}]}"))
		w.requirePhase(name, failed, "this command runs only")
	}
	w.requireEtcdJobs()
}

func TestADryRunOfARestoreFetchesFromS3AndStopsNothing(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.putS3Credentials()
	key := w.useS3("keep: 1").String()
	w.nodes[0].disk.backups = nil
	w.settleAfter(2 * time.Hour)
	w.requireBackups("s3")
	w.requireRefusedRestore(restoreOf(name, ""), "names the private key in spec.restoreEtcd.identitySecret")
	w.requireRefusedRestore(restoreOf(name, "identitySecret: key"), `secrets "key" not found`)

	w.putSecret("key", map[string]string{"key.txt": key})
	w.operate("dry", "mode: DryRun, "+restoreOf(name, "identitySecret: key"))
	w.requirePhase("dry", succeeded, "every check has passed")
	jobs := w.requireEtcdJobs("cp-1/Fetch", "cp-1/Verify", "cp-1/Check")
	requireWords(t, jobs[0].request.Backup.Identity, key)
	requireEqual(t, "the verification's limit, which would delete backups", 0, jobs[1].request.Backup.Keep)
	requireEqual(t, "the check's restore pod", nil, jobs[2].request.Restore.Pod)
	w.requireWrites()
	w.requireNotShown(key, secretAccessKey)
}

func TestARestoreThatTheNodesUndoIsAbortedAndItsApprovalDoesNotWorkAgain(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.operate("r", restoreOf(name, ""))
	approval := w.requirePhase("r", waiting).Approval

	// While the restore waits, a scheduled backup must not delete the backup that it needs.
	w.clock.Step(6 * time.Hour)
	w.set("etcd: {backup: {schedule: '@every 6h', keep: 1}}")
	requireEqual(t, "the oldest backup", name, w.requireBackups("cp-1", "cp-1", "cp-1")[2].Name)

	w.patchOperation("r", approvalOf(approval))
	w.requirePhase("r", running, "the restore pod has started")
	w.endRestorePods(plan.NotRestored, "the restored etcd did not start")
	w.settleAfter(time.Minute)
	w.requirePhase("r", aborted, "the restore failed on cp-1, because the restored etcd did not start", "nothing was lost")
	requireEqual(t, "the last restore", nil, w.config().Status.Etcd.Restore)
	w.requireReady(v1alpha1.ReasonConverged)

	// Git creates the Operation again, with the approval of the first attempt.
	w.remove(newOperation(t, "r", ""))
	w.operate("r", restoreOf(name, "")+", "+approvalOf(approval))
	requireEqual(t, "the approval's value is new", true, w.requirePhase("r", waiting).Approval.Value != approval.Value)
	requireEqual(t, "the restore pod", nil, w.nodes[0].disk.started)
}

func TestAfterARestoreTheOperatorHoldsItsWritesUntilTheSpecsAreAccepted(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.join("w-1", kubeletConfig).setReady(corev1.ConditionUnknown)
	w.join("w-2", kubeletConfig)
	w.join("w-3", kubeletConfig)
	id := w.assumeRestoreStarted("r")
	// These stand for what the backup has: an Operation that had not finished, and an older spec.
	must(t, admin.Create(w.ctx, newOperation(t, "came-back", restartSchedulers)))
	must(t, patch(w.config(), "scheduler: {extraArgs: [{name: v, value: '2'}]}, rollout: {excludeNodes: [w-3]}, "+everySixHours))
	w.finishRestore()
	w.settle()
	w.requireReady(v1alpha1.ReasonRestored, "restored from backup "+name, fmt.Sprintf("acceptRestore to %q", id))
	w.requireShown(bothConfigurations, shownAsWaiting, "kubectl kubeadm etcd accept")
	w.plugin("diff").want(1, "kube-scheduler on cp-1: restarts", "--v: (absent) → 2") // The message names this command.
	w.requirePhase("came-back", aborted, "came back with a restore of etcd")
	restore := w.config().Status.Etcd.Restore
	requireEqual(t, "the restore", fmt.Sprintln(id, "r", name, false),
		fmt.Sprintln(restore.ID, restore.Operation, restore.Backup, restore.Accepted))

	// A worker that is down keeps no other worker waiting, and is skipped in the end.
	w.requireEtcdJobs("w-2/RestartServices")
	w.settleAfter(time.Hour)
	w.requirePhase(w.onlyOperation("after-restore-"), succeeded, "skipped")
	w.requireEvent("w-1", "skipped, because the node is not Ready")
	w.requireEvent("w-3", "skipped, because the node is excluded")

	w.operate("r", restoreOf(name, "")+", "+approvalOf(&v1alpha1.TaskApproval{Task: "r.restore.cp-1", Value: id}))
	w.requirePhase("r", succeeded, "has already restored backup "+name, "nothing was done")
	w.operate("new", "restart: {components: [kube-controller-manager]}")
	w.set("rollout: {acceptRestore: another}")
	w.requirePhase("new", pending, "until you accept those specs")
	w.requireWrites("w-2/")
	w.requireEtcdJobs()
	requireEqual(t, "rehearsals", nil, w.rehearsals)
	requireEqual(t, "the older spec was written back to kubeadm", false, strings.Contains(w.kubeadmText(), `"2"`))

	w.set("rollout: {acceptRestore: '" + id + "'}")
	w.requireWrites("cp-1/kube-scheduler", "cp-1/kube-controller-manager")
	w.set("rollout: {acceptRestore: null}") // Git removes the field again.
	w.requireReady(v1alpha1.ReasonConverged)
	w.plugin("diff").want(0, "Nothing would change")
	w.settleAfter(5 * time.Hour)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
}

func TestTheWrongBackupCanBeReplacedBeforeItIsAccepted(t *testing.T) {
	w, name := restorableWorld(t, 1)
	first := w.assumeRestoreStarted("first")
	w.finishRestore()
	w.settleAfter(12 * time.Hour)
	w.set(everySixHours)
	w.requireEtcdJobs()

	w.operate("second", restoreOf(name, ""))
	w.requirePhase("second", waiting, "will be lost")
	jobs := w.requireEtcdJobs("cp-1/Fetch", "cp-1/Verify", "cp-1/Check", "cp-1/Save", "cp-1/Verify")
	requireEqual(t, "the limit that would delete backups, before the older spec is accepted", 0, jobs[4].request.Backup.Keep)
	second := w.assumeRestoreStarted("second")
	must(t, patch(w.config(), "rollout: {acceptRestore: '"+first+"'}"))
	w.finishRestore()
	w.settle()
	w.requireReady(v1alpha1.ReasonRestored, second)
	requireEqual(t, "a cluster without workers has an Operation for them", false,
		slices.ContainsFunc(w.operations(), func(name string) bool { return strings.HasPrefix(name, "after-restore-") }))
}

func TestTheWorkersAreRestartedAlsoIfTheRestoreIsAcceptedBeforeItIsReported(t *testing.T) {
	w, _ := restorableWorld(t, 1)
	worker := w.join("w-1", kubeletConfig)
	id := w.assumeRestoreStarted("r")
	w.finishRestore()
	worker.stalled = true
	w.set("rollout: {acceptRestore: '" + id + "'}") // Git has the value, because it is also that of the approval.
	operation := w.onlyOperation("after-restore-")
	w.settleAfter(2 * time.Minute)
	w.requirePhase(operation, running)
	worker.stalled = false
	w.settle()
	w.requirePhase(operation, succeeded)
	w.requireEtcdJobs("w-1/RestartServices")

	// Neither deleting that Operation nor installing the operator again restarts the workers a second time.
	w.remove(newOperation(t, operation, ""))
	w.settle()
	w.uninstall()
	w.removeAll(&v1alpha1.NodeConfiguration{}, "")
	w.remove(w.config())
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the Operations", nil, w.operations())
}

func TestWhatCameBackWithARestoreIsRecognisedWhateverTheClocksSay(t *testing.T) {
	for name, offset := range map[string]time.Duration{"the clock is behind": -24 * time.Hour, "the clock is ahead": 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			w, _ := restorableWorld(t, 1)
			w.operate("came-back", restartSchedulers+", paused: true")
			id := w.assumeRestoreStarted("r")
			w.finishRestore()
			w.nodes[0].disk.restores[0].Time = w.clock.Now().Add(offset)
			// Git edits both old objects before the manager has run, which gives them new resource versions.
			must(t, patch(newOperation(t, "came-back", ""), "paused: false"))
			must(t, patch(w.config(), "scheduler: {extraArgs: [{name: v, value: '2'}]}"))
			w.operate("new", "restart: {components: [kube-controller-manager]}")
			w.requireReady(v1alpha1.ReasonRestored, id)
			w.requirePhase("came-back", aborted, "came back with a restore of etcd")
			w.requireWrites()

			w.set("rollout: {acceptRestore: '" + id + "'}")
			w.requirePhase("new", succeeded)
		})
	}
}

func TestARestoreOfAnEarlierClusterOnTheSameMachineIsIgnored(t *testing.T) {
	w := newWorld(t, 1)
	w.nodes[0].disk.restores = []plan.Restore{{ID: "earlier", Time: w.clock.Now(), Revision: 2e14, Outcome: plan.Restored}}
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	w.operate("new", restartSchedulers)
	w.requirePhase("new", succeeded)
}
