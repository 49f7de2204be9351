package reconciler

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const mebibyte = 1 << 20

// memberWorld has a healthy etcd with a quota of 1000 MiB, which the first node leads.
func memberWorld(t *testing.T, nodes int) (*world, *plan.EtcdHealth) {
	w, _ := restorableWorld(t, nodes)
	health := w.nodes[0].etcd
	health.Members[0].Leader = true
	for _, k := range w.nodes {
		k.disk.quota = 1000 * mebibyte
	}
	return w, health
}

func (w *world) setDatabases(size, inUse int64) {
	members := w.nodes[0].etcd.Members
	for i := range members {
		members[i].Size, members[i].InUse = size*mebibyte, inUse*mebibyte
	}
	w.settleAfter(time.Hour)
}

func TestEtcdIsDefragmentedInAWindowWithTheLeaderLast(t *testing.T) {
	w, _ := memberWorld(t, 2)
	w.setDatabases(799, 750)
	w.requireBackupWarning()
	requireEqual(t, "the first member", v1alpha1.EtcdMemberStatus{
		Name: "cp-1", Node: "cp-1", Healthy: true, Version: "3.6.5", Leader: true, Size: 799 * mebibyte, SizeInUse: 750 * mebibyte, Quota: 1000 * mebibyte,
	}, w.config().Status.Etcd.Members[0])
	w.set("etcd: {autoDefragment: true}")
	w.requireEtcdJobs()

	opens := w.windowIn(3 * time.Hour)
	w.setDatabases(800, 300)
	requireWords(t, fmt.Sprint(w.config().Status.Etcd.Warnings), "cp-2 has reached 80% of its quota of 1000 MiB", "kubectl kubeadm etcd defragment")
	w.requireEtcdJobs()
	w.settleAt(opens)
	w.requirePhase(w.onlyOperation("auto-defragment-"), succeeded)
	w.requireEtcdJobs("cp-2/defragmentEtcd", "cp-1/defragmentEtcd")

	// The databases have not shrunk, but that must not start one Operation after another.
	w.settleAfter(30 * time.Minute)
	w.requireEtcdJobs()
}

func TestMemberIsReplacedOnlyWithTheApprovalThatStatusShows(t *testing.T) {
	w, _ := memberWorld(t, 3)
	w.operate("r", "replaceEtcdMember: {node: cp-1}, approvals: [{task: r.replace.cp-1}]")
	w.requireEtcdJobs("cp-1/replaceEtcdMember", "cp-2/Save", "cp-2/Verify")
	approval := w.requirePhase("r", waiting, "the replacement of the etcd member on cp-1 is waiting for your approval").Approval
	w.patchOperation("r", approvalOf(approval))
	request := w.requireEtcdJobs("cp-1/replaceEtcdMember")[0].request.Restore
	requireEqual(t, "the other members", []string{"https://127.0.1.2:2379", "https://127.0.1.3:2379"}, request.Via)
	w.patchOperation("r", "paused: true")
	w.requirePhase("r", running, "can no longer be paused or aborted")
	w.patchOperation("r", "paused: false")

	w.nodes[0].disk.restores = []plan.Restore{{ID: request.ID, Operation: "r", ReplacesMember: true, Outcome: plan.Replaced}}
	w.settleAfter(time.Minute)
	w.requirePhase("r", succeeded)
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestMemberOfADeadNodeCanBeRemovedButNotReplaced(t *testing.T) {
	w, health := memberWorld(t, 3)
	w.nodes[0].setReady(corev1.ConditionUnknown)
	health.Members[0].Healthy = false
	health.Members = append(health.Members, plan.EtcdMember{Name: "forgotten", Healthy: true})
	w.settleAfter(time.Hour)
	w.requireBackupWarning("the etcd member forgotten has no control-plane Node", "kubectl kubeadm etcd remove forgotten")
	w.requireRefusedRestore("replaceEtcdMember: {node: cp-1}", "no Job can reach the node", "node etcd replace", "etcd remove cp-1")
	w.operate("unknown", "replaceEtcdMember: {node: forgotten}")
	w.requirePhase("unknown", v1alpha1.PhaseInvalid, "there is no control-plane node named forgotten")

	w.operate("r", "removeEtcdMember: {node: cp-1}")
	w.requireEtcdJobs("cp-2/removeEtcdMember", "cp-2/Save", "cp-2/Verify")
	w.patchOperation("r", approvalOf(w.requirePhase("r", waiting, "the removal of the etcd member cp-1").Approval))
	requireEqual(t, "the member", &plan.Peer{Name: "cp-1", URL: "https://127.0.1.1:2380"}, w.requireEtcdJobs("cp-2/removeEtcdMember")[0].request.Member)
	w.requirePhase("r", succeeded, "kubectl delete node cp-1")
}

func TestOnlyMemberIsNeitherReplacedNorRemoved(t *testing.T) {
	w, _ := memberWorld(t, 1)
	for _, verb := range []string{"replace", "remove"} {
		w.operate(verb, verb+"EtcdMember: {node: cp-1}")
		w.requirePhase(verb, v1alpha1.PhaseInvalid, "cp-1 is the only control-plane node")
	}
}
