package rescue

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// startLimit is how long the Job that installs the pod waits for it, so that the next inspection finds it ready.
const startLimit = 30 * time.Second

var manifestFile = staticpods.OwnPodFile(plan.RescuePodName)

// installedDigest returns "" if the node has no manifest of the rescue pod.
func installedDigest(n *local.Node) string {
	return plan.RescueDigest(n.ReadManifest(manifestFile).Pod)
}

// Install starts, replaces or removes the rescue pod. It is safe to repeat, so it stores nothing in the journal.
func Install(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
	if n.Held() {
		return plan.NewResult(request.ID, v1alpha1.OutcomeHeld, local.HeldMessage)
	}
	wanted := request.Rescue.Pod
	unlock, err := n.Lock(ctx)
	if err != nil {
		return transaction.Refused(request.ID, err)
	}
	// A first install also clears the node, because a record from before `kubeadm reset` would describe another cluster.
	if wanted == nil || !n.Exists(manifestFile) {
		err = Remove(n)
	}
	if err == nil && wanted != nil && installedDigest(n) != plan.RescueDigest(wanted) {
		err = staticpods.WriteOwnPod(n, plan.RescuePodName, wanted.Spec)
	}
	unlock()
	if err != nil {
		return transaction.Refused(request.ID, err)
	}
	if wanted == nil {
		return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, "removed the rescue pod")
	}
	n.Poll(ctx, startLimit, func() bool {
		manifests, _ := n.Scan() // Without manifests the pod does not become ready.
		report := Report(n, manifests)
		return report == nil || report.Ready
	})
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, "started the rescue pod")
}

// Remove removes the rescue pod and all that it has put on the node. A kubelet that uses another API server goes back to the
// node's own when it next starts. The caller must hold the node's lock.
func Remove(n *local.Node) error {
	if r, err := readRecord(n); err == nil {
		if err := endDetour(n, r.Detour); err != nil {
			return err
		}
	}
	if err := errors.Join(removeBootstrapFile(n), n.Remove(manifestFile)); err != nil {
		return err
	}
	return errors.Join(n.Remove(recordFile), n.RemoveAll(path.Dir(plan.RescueProgram)))
}

// Report returns nil if the node has no rescue pod. It writes nothing.
func Report(n *local.Node, manifests local.Manifests) *plan.RescueReport {
	if !n.Exists(manifestFile) {
		return nil
	}
	report := &plan.RescueReport{Pod: installedDigest(n)}
	r, err := readRecord(n)
	if err != nil {
		report.Warning = plan.Shorten(err.Error(), longestText)
		return report
	}
	report.Running = r.Pod == report.Pod && n.Exists(path.Join(local.StateDir, podLock)) && n.IsLocked(podLock)
	report.Ready = report.Running && len(r.Verified[apiServer]) > 0 && (manifests[etcd] == nil || len(r.Verified[etcd]) > 0)
	report.Warning = r.Warning
	report.Actions = r.Actions
	if r.Detour != nil {
		report.APIServer = r.Detour.Other
	}
	return report
}

// keepProgram copies the pod's binary to the node, so that an administrator has the node commands without an API server.
func (p *pod) keepProgram() error {
	n := p.node
	if p.record.Pod == p.digest && n.Exists(plan.RescueProgram) {
		return nil
	}
	// The pod can work without the copy, so it counts as started either way.
	p.record.Pod = p.digest
	program, err := n.Disk.OpenFile(p.Program, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = program.Close() }()
	if err := errors.Join(n.MakeDir(path.Dir(plan.RescueProgram)), n.Remove(plan.RescueProgram)); err != nil {
		return err
	}
	info, err := program.Stat()
	if err != nil {
		return err
	}
	if err := n.CheckRoom(local.StateDir, info.Size(), "the copy"); err != nil {
		return err
	}
	staged := local.StagedNew(plan.RescueProgram)
	err = n.WriteLarge(staged, func(file io.WriteSeeker) error {
		_, err := io.Copy(file, program)
		return err
	})
	if err := errors.Join(err, n.Disk.Chmod(n.Path(staged), 0o700)); err != nil {
		return errors.Join(err, n.Remove(staged))
	}
	return n.Rename(staged, plan.RescueProgram)
}
