package reconciler

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

// lead makes the node's controller manager the leader for the given time. After that it crashes if crash is true.
func (k *kubelet) lead(held time.Duration, crash bool) {
	w := k.w
	since := w.clock.Now()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: string(controllerManager)}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new(k.name + "_0b7c5d1e"), AcquireTime: new(metav1.NewMicroTime(since)), RenewTime: new(metav1.NewMicroTime(since.Add(held))),
	}}
	w.remove(lease)
	must(w.t, admin.Create(w.ctx, lease))
	mirror := &corev1.Pod{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Namespace: "kube-system", Name: string(controllerManager) + "-" + k.name}, mirror))
	if status := &mirror.Status.ContainerStatuses[0]; crash {
		ended := metav1.NewTime(since.Add(held + time.Second))
		status.State.Running.StartedAt = ended
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: metav1.NewTime(since.Add(-time.Minute)), FinishedAt: ended}
	}
	must(w.t, admin.Status().Update(w.ctx, mirror))
	w.settle()
}

func TestAControllerManagerThatCrashesAsLeaderIsRolledBackEverywhere(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.probation = true
	before := w.nodeConfig("cp-1").Status.Component(controllerManager).AppliedRevision
	w.setFlags(controllerManager, "--cidr-allocator-type=Wrong")
	w.requireWrites(everywhere(controllerManager)...)
	w.requireReady(v1alpha1.ReasonProbation, "has been the leader for")

	// A rollback needs no approval, and ignores a pause.
	w.edit(func(spec *clusterSpec) { spec.Rollout.Mode, spec.Rollout.Paused = v1alpha1.ModeControlled, true })
	w.nodes[1].lead(2*time.Second, true)
	w.requireWrites(everywhere(controllerManager)...)
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "soon after it became the leader on cp-2", "keeps the rejected one as backup")
	for _, k := range w.nodes {
		status := w.nodeConfig(k.name).Status.Component(controllerManager)
		if k.has(controllerManager, "--cidr-allocator-type=Wrong") || status.AppliedRevision != before || status.OnProbation {
			t.Errorf("%s: %+v", k.name, status)
		}
	}
	w.edit(func(spec *clusterSpec) { spec.Rollout.Mode, spec.Rollout.Paused = v1alpha1.ModeAuto, false })
	w.requireWrites()

	w.setFlags(controllerManager, "--cidr-allocator-type=RangeAllocator")
	w.requireWrites("cp-2/kube-controller-manager", "cp-1/kube-controller-manager", "cp-3/kube-controller-manager")
	w.nodes[2].lead(probation.LeadTime, false)
	w.requireReady(v1alpha1.ReasonConverged)
	w.nodes[0].lead(time.Second, true)
	w.requireWrites()
}

func TestAManagerKilledAtAnyWriteRollsALeaderBackOnce(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.probation = true
	before := w.digests()
	w.stopAtEachWrite()
	w.setFlags(controllerManager, "--cidr-allocator-type=Wrong")
	w.requireWrites(everywhere(controllerManager)[:2]...)
	w.requireReady(v1alpha1.ReasonProbation)

	w.nodes[1].lead(2*time.Second, true)
	w.requireWrites(everywhere(controllerManager)[:2]...)
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "soon after it became the leader on cp-2")
	requireEqual(t, "the manifests", before, w.digests())

	w.setFlags(controllerManager, "--cidr-allocator-type=RangeAllocator")
	w.nodes[0].lead(probation.LeadTime, false)
	w.requireWrites("cp-2/kube-controller-manager", "cp-1/kube-controller-manager")
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireStops(6)
}

func TestAManagerKilledAtAnyWriteRollsAnAPIServerBackOnce(t *testing.T) {
	const flag = "--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt"
	w := adoptedWorld(t, 2)
	w.probation = true
	w.logs = func(address string) probation.Verdict {
		if address == "127.0.1.1:6443" && w.nodes[0].has(apiServer, flag) {
			return probation.Verdict{Failure: "no pod logs: x509"}
		}
		return probation.Verdict{Passed: true}
	}
	before := w.digests()
	w.stopAtEachWrite()
	w.setFlags(apiServer, flag)
	w.settleAfter(21 * time.Second)
	w.requireWrites("cp-1/kube-apiserver", "cp-1/kube-apiserver")
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "no pod logs: x509")
	requireEqual(t, "the manifests", before, w.digests())
	w.requireStops(2)
}

func TestAProbationDelaysNothingWhileAnotherNodeIsTheLeader(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.probation = true
	w.nodes[0].lead(time.Hour, false)
	w.editNode("cp-2", func(spec *nodeSpec) { spec.ControllerManager.ExtraArgs = args("--cidr-allocator-type=Wrong") })
	w.requireWrites("cp-2/kube-controller-manager")
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "on probation", true, w.nodeConfig("cp-2").Status.Component(controllerManager).OnProbation)

	w.settleAfter(24 * time.Hour)
	w.nodes[1].lead(0, true)
	w.requireWrites("cp-2/kube-controller-manager")
	w.requireReady(string(v1alpha1.OutcomeRolledBack))
}

func TestAnAPIServerThatLosesPodLogsIsRolledBackBeforeTheNext(t *testing.T) {
	const flag = "--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt"
	w := adoptedWorld(t, 2)
	w.probation = true
	w.logs = func(address string) probation.Verdict {
		if address == "127.0.1.1:6443" && w.nodes[0].has(apiServer, flag) {
			return probation.Verdict{Failure: "no pod logs: x509"}
		}
		return probation.Verdict{Passed: true}
	}
	w.setFlags(apiServer, flag)
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonProbation, "until the operator has read a pod's log through it")
	w.settleAfter(21 * time.Second)
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "no pod logs: x509")
	requireEqual(t, "the flag is there", false, w.nodes[0].has(apiServer, flag))

	// If logs could not be read before the change either, the change is not rolled back.
	w.logs = func(string) probation.Verdict { return probation.Verdict{Failure: "no pod logs"} }
	w.setFlags(apiServer, "--v=2")
	w.requireWrites("cp-1/kube-apiserver", "cp-2/kube-apiserver")
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestAnInvalidSpecDoesNotHoldUpTheEndOfAProbation(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.probation = true
	w.setFlags(controllerManager, "--cidr-allocator-type=Wrong")
	w.set("controllerManager: {files: [{path: /etc/kubernetes/a/b, configMapKeyRef: {name: missing, key: b}}]}")
	w.nodes[1].lead(2*time.Second, true)
	for _, k := range w.nodes {
		requireEqual(t, "the flag on "+k.name, false, k.has(controllerManager, "--cidr-allocator-type=Wrong"))
	}
}
