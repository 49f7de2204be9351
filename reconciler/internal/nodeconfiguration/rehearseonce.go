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

// rehearsingFor returns the node whose full rehearsal also counts for a change on n, or "". Changes wait until every rehearsal
// that can run has ended, so that one does not have to have ended yet.
func (s Shared) rehearsingFor(n *Node, a *assessment) string {
	if a.handEdited || a.Health == schedule.Broken || slices.ContainsFunc(a.candidate.Drift, mayDependOnNode) {
		return ""
	}
	for _, twin := range s.twinsBefore(n, a) {
		last, its := twin.record.of(a.Name).Rehearsed, twin.assessment(a.Name)
		hasPassed := last != nil && last.Revision == a.Revision && last.Passed && !last.Partial
		if hasPassed || its.Unrehearsed && its.rehearsedBy == "" && twin.state() == (work.Node{}) {
			return twin.Object.Name
		}
	}
	return ""
}

// mayDependOnNode is false only for a flag whose value names no file and no URL.
func mayDependOnNode(d v1alpha1.Drift) bool {
	return !strings.HasPrefix(d.Field, "--") || d.Desired != nil && strings.Contains(*d.Desired, "/")
}

// twinsBefore returns the nodes that come before n, and whose API servers have the same image and are to have the same settings.
func (s Shared) twinsBefore(n *Node, a *assessment) (twins []*Node) {
	if a.Name != v1alpha1.ComponentAPIServer {
		return nil
	}
	included := s.included()
	for _, earlier := range included[:max(0, slices.Index(included, n))] {
		isSame := func(its *assessment) bool { return its.Name == a.Name && its.Revision == a.Revision }
		if slices.ContainsFunc(earlier.components, isSame) && earlier.image(a.Name) == n.image(a.Name) {
			twins = append(twins, earlier)
		}
	}
	return twins
}
