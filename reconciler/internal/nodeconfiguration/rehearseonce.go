package nodeconfiguration

import (
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// A full rehearsal starts an API server and an etcd, and its result is the same on every node that has the same image and the same
// settings. So one node rehearses in full, and the others only pull the image and check the flags and the files.

// rehearsingFor returns the node whose full rehearsal also counts for a change on n, or "". That node's rehearsal may still be
// running. This is safe, because the scheduler starts no ordinary change until every rehearsal has ended.
func (s Shared) rehearsingFor(n *Node, a *assessment) string {
	if a.Name != v1alpha1.ComponentAPIServer || n.image(v1alpha1.ComponentEtcd) == "" || a.handEdited || a.Health == schedule.Broken ||
		slices.ContainsFunc(a.candidate.Drift, mayDependOnNode) {
		return ""
	}
	for _, twin := range s.earlierWithRevision(n, a) {
		last, its := twin.record.of(a.Name).Rehearsed, twin.assessment(a.Name)
		hasPassed := last != nil && last.Revision == a.Revision && last.Passed && last.InFull
		isRehearsing := its.Unrehearsed && its.rehearsedBy == "" && twin.state() == work.Node{}
		if !its.handEdited && twin.image(a.Name) == n.image(a.Name) && (hasPassed || isRehearsing) {
			return twin.Object.Name
		}
	}
	return ""
}

// mayDependOnNode is false only for a flag whose value names no file and no URL.
func mayDependOnNode(d v1alpha1.Drift) bool {
	return !strings.HasPrefix(d.Field, "--") || d.Desired != nil && strings.Contains(*d.Desired, "/")
}
