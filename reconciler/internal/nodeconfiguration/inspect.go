package nodeconfiguration

import (
	"fmt"
	"strconv"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
)

// How old an inspection may get. Mirror pods show neither the hold file, nor a stray manifest, nor etcd's members.
const (
	idleAge     = time.Hour
	troubledAge = time.Minute
	// recentAge is for a node that is about to be written to.
	recentAge = 30 * time.Second
	// witnessAge counts from the request, because an outage of the API keeps an answer from being collected.
	witnessAge = time.Minute
	// A Job that took longer than this may have run at any time since it was asked for.
	slowJob = 2 * time.Minute
)

// mirrorsDigest changes whenever the kubelet runs another manifest. That is all that a mirror pod is trusted to tell, since
// admission may have changed anything else in it.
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

func (n *Node) age() time.Duration {
	if n.record.Collected.Sub(n.record.Requested) > slowJob {
		return n.Now.Sub(n.record.Requested)
	}
	return n.Now.Sub(n.record.Collected)
}

// recent also asks for an inspection from after the last write anywhere that may have changed etcd's health.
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
}

// Inspect starts or goes on with an inspection, if one is due. watched is for a node that the rollout waits on.
func (n *Node) Inspect(watched bool, lastWrite time.Time) {
	if n.Writing() != nil || !Ready(n.Object) || n.recordError != nil {
		return
	}
	due := !n.Known() || n.age() > idleAge || n.troubled() && n.age() > troubledAge || (watched || n.AheadOfMirrors()) && !n.recent(lastWrite)
	due = due || n.endsTrial() && n.age() > recentAge/3
	if n.record.Unreadable != "" {
		due = n.age() > recentAge
	}
	if !due && n.Jobs.Get(n.inspection().Job(0)) == nil {
		return
	}
	n.Jobs.Inspect(n.inspection(), n.Object, n.record.Paths)
}

func (n *Node) troubled() bool {
	for _, a := range n.components {
		if a.manifest.Problem != "" || a.fileProblem || n.record.Inspection.Kubeadm != "" || a.Health != schedule.Healthy || n.trial(a.Name).Running() {
			return true
		}
	}
	return false
}

// inspectionNote says what the node's inspection is waiting for.
func (n *Node) inspectionNote() string {
	if n.record.Unreadable != "" {
		return fmt.Sprintf("the inspection of %s is repeated, since %s", n.Object.Name, n.record.Unreadable)
	}
	return fmt.Sprintf("reading the manifests of %s%s", n.Object.Name, n.Jobs.Trouble(n.inspection().Job(0)))
}

// InspectionStuck reports whether the node's inspection has been failing or waiting for so long that others should
// not wait for it.
func (n *Node) InspectionStuck() bool {
	job := n.Jobs.Get(n.inspection().Job(0))
	return n.recordError != nil || n.record.Unreadable != "" || job != nil && n.Now.Sub(job.Requested) > slowJob
}
