package nodeconfiguration

import (
	"fmt"
	"strconv"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// These limits say how old an inspection may get. Inspections have to be repeated, because mirror pods do not show the hold
// file, a stray manifest or etcd's members.
const (
	idleAge     = time.Hour
	troubledAge = time.Minute
	// recentAge is for a node that is about to be written to.
	recentAge = 30 * time.Second
	// witnessAge is for a node whose inspection has to prove that its API server is up. It counts from when the inspection was
	// requested, because an outage of the API can delay the collection of the result.
	witnessAge = time.Minute
	// A Job that took longer than slowJob may have run at any time since it was requested.
	slowJob = 2 * time.Minute
)

// mirrorsDigest changes whenever the kubelet runs a different manifest. Nothing else about the manifest is taken from a mirror
// pod, because admission may have changed it.
func (n *Node) mirrorsDigest() string {
	var hashes []string
	for _, component := range v1alpha1.Components() {
		hashes = append(hashes, n.hash(component))
	}
	return digest.Of(hashes...)
}

// Known reports whether the node's manifests have been read since they last changed.
func (n *Node) Known() bool {
	return n.record.Inspection != nil && n.record.MirrorsDigest == n.mirrorsDigest() && n.Writing() == nil
}

// InspectedAt returns when the node's last inspection was requested.
func (n *Node) InspectedAt() time.Time { return n.record.Requested }

func (n *Node) age() time.Duration {
	if n.record.Collected.Sub(n.record.Requested) > slowJob {
		return n.Now.Sub(n.record.Requested)
	}
	return n.Now.Sub(n.record.Collected)
}

// recent reports whether the inspection is new enough to start a write. It must also have been requested after lastWrite, the
// last write on any node that may have changed etcd's health.
func (n *Node) recent(lastWrite time.Time) bool {
	return n.age() < recentAge && !n.record.Requested.Before(lastWrite.Truncate(time.Second))
}

func (n *Node) inspection() runner.Inspection {
	return runner.Inspection{string(n.Object.UID), n.mirrorsDigest(), strconv.Itoa(n.record.Inspections)}
}

func (n *Node) collectInspection() {
	found, err := n.Jobs.Inspected(n.inspection())
	if found == nil && err == nil || n.Writing() != nil || n.recordError != nil {
		return
	}
	r, requested := &n.record, n.Jobs.Get(n.inspection().Job(0)).Requested
	if err != nil {
		r.invalidate()
		r.Requested = requested
		r.Collected = n.Now
		r.Unreadable = err.Error()
		return
	}
	n.accept(found, requested)
}

func (n *Node) accept(found *plan.Inspection, requested time.Time) {
	r := &n.record
	r.Requested = requested
	r.Collected = n.Now
	r.Inspections++
	n.noteKubeadm(found)
	n.noteLoaded(found)
	if r.MirrorsDigest != n.mirrorsDigest() {
		r.MirrorsSince = n.Now
	}
	r.Inspection = found
	r.MirrorsDigest = n.mirrorsDigest()
	r.Unreadable = ""
	r.BackupsChanged = false
}

// Inspect starts or continues an inspection, if one is due. watched is true for a node that the rollout is waiting for.
func (n *Node) Inspect(watched bool, lastWrite time.Time) {
	if n.Writing() != nil || !Ready(n.Object) || n.recordError != nil {
		return
	}
	due := !n.Known() || n.age() > idleAge || n.hasProblem() && n.age() > troubledAge || (watched || n.AheadOfMirrors()) && !n.recent(lastWrite)
	due = due || n.record.BackupsChanged || n.rescueMayHaveActed() || n.justPastDeadline() && n.age() > recentAge/3
	if n.record.Unreadable != "" {
		due = n.age() > recentAge
	}
	if !due && n.Jobs.Get(n.inspection().Job(0)) == nil {
		return
	}
	n.Jobs.Inspect(n.inspection(), n.Object, n.record.Paths)
}

func (n *Node) hasProblem() bool {
	for _, a := range n.components {
		if a.manifest.Problem != "" || a.fileProblem || n.record.Inspection.Kubeadm != "" || a.Health != schedule.Healthy ||
			n.trial(a.Name).Running() {
			return true
		}
	}
	// Only an inspection shows it when the kubelet has gone back to the node's own API server.
	return n.rescue.finding != nil || n.Inspection().Rescue != nil && n.Inspection().Rescue.APIServer != ""
}

// inspectionNote says what the node's inspection is waiting for.
func (n *Node) inspectionNote() string {
	if n.record.Unreadable != "" {
		return fmt.Sprintf("inspecting %s again, because the last result could not be used: %s", n.Object.Name, n.record.Unreadable)
	}
	return fmt.Sprintf("inspecting the manifests on node %s%s", n.Object.Name, n.Jobs.Trouble(n.inspection().Job(0)))
}

// inspectingFinding is the finding for a node whose manifests are not known.
func (n *Node) inspectingFinding() condition.Finding {
	message := n.inspectionNote()
	if n.record.Unreadable == "" && n.Jobs.Trouble(n.inspection().Job(0)) == "" {
		message += work.NoActionYet
	}
	return condition.Finding{Reason: v1alpha1.ReasonInspecting, Message: message}
}

// InspectionStuck reports whether the node's inspection has failed, or has taken so long that other nodes should not wait for
// it.
func (n *Node) InspectionStuck() bool {
	job := n.Jobs.Get(n.inspection().Job(0))
	return n.recordError != nil || n.record.Unreadable != "" || job != nil && n.Now.Sub(job.Requested) > slowJob
}
