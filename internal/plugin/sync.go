package plugin

import (
	"cmp"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

// syncState says whether a component's settings on a node match the specs. It says nothing about health.
type syncState string

const (
	syncInSync      syncState = "in sync"
	syncPending     syncState = "change pending"
	syncWriting     syncState = "writing"
	syncOnProbation syncState = "on probation"
	syncOnTrial     syncState = "on trial"
	syncDrifted     syncState = "drifted"
	syncRefused     syncState = "refused"
	syncRolledBack  syncState = "rolled back"
	syncFailed      syncState = "failed"
	syncUnmanaged   syncState = "unmanaged"
	syncNotCompared syncState = "not compared"
	syncUnknown     syncState = "unknown"
)

// legacyName returns the state's name in the output field "components", whose values scripts depend on.
func (s syncState) legacyName() string {
	names := map[syncState]string{syncPending: "to change", syncUnmanaged: "blocked", syncNotCompared: "blocked", syncUnknown: "not known"}
	return cmp.Or(names[s], string(s))
}

const componentKubelet v1alpha1.Component = "kubelet"

// nodeServicesOf yields the status of the node's kubelet, and then of its kube-proxy.
func nodeServicesOf(node v1alpha1.NodeConfiguration) iter.Seq2[v1alpha1.Component, v1alpha1.AgentStatus] {
	return func(yield func(v1alpha1.Component, v1alpha1.AgentStatus) bool) {
		if yield(componentKubelet, node.Status.Kubelet.AgentStatus) {
			yield(proxy.Component, node.Status.Proxy.AgentStatus)
		}
	}
}

// rolloutTargets yields everything that a rollout can change, with its node: the static pods, the node services, and
// kube-proxy's DaemonSet, which approvals treat as a node of its own.
func (o *state) rolloutTargets() iter.Seq2[v1alpha1.NodeConfiguration, v1alpha1.ComponentStatus] {
	daemonSet := v1alpha1.NodeConfiguration{}
	daemonSet.Name = v1alpha1.ProxyDaemonSetNode
	daemonSet.Status.Proxy.AgentStatus = o.Cluster.Status.Proxy
	return func(yield func(v1alpha1.NodeConfiguration, v1alpha1.ComponentStatus) bool) {
		for _, node := range append(slices.Clone(o.Nodes), daemonSet) {
			components := slices.Clone(node.Status.Components)
			for name, service := range nodeServicesOf(node) {
				components = append(components, asComponent(name, service))
			}
			for _, c := range components {
				if !yield(node, c) {
					return
				}
			}
		}
	}
}

func asComponent(name v1alpha1.Component, service v1alpha1.AgentStatus) v1alpha1.ComponentStatus {
	return v1alpha1.ComponentStatus{Name: name, Change: service.Change, Drift: service.Drift, LastAttempt: service.LastAttempt}
}

func isWriting(c v1alpha1.ComponentStatus) bool {
	return c.LastAttempt != nil && c.LastAttempt.Outcome == ""
}

// notCompared reports whether the manager could not compare a static pod with the specs. Only a comparison fills in Args.
func notCompared(c v1alpha1.ComponentStatus) bool { return len(c.Args) == 0 }

// changeState returns the state of a component that has a change or drift, or "" if it has neither.
func changeState(c v1alpha1.ComponentStatus) syncState {
	var outcome v1alpha1.Outcome
	if c.LastAttempt != nil && !c.LastAttempt.Superseded {
		outcome = c.LastAttempt.Outcome
	}
	rehearsal := c.LastRehearsal
	switch {
	case isWriting(c):
		return syncWriting
	case outcome == v1alpha1.OutcomeRolledBack:
		return syncRolledBack
	case outcome == v1alpha1.OutcomeFailed:
		return syncFailed
	case outcome == v1alpha1.OutcomeRefused,
		c.Change != "" && rehearsal != nil && !rehearsal.Passed && rehearsal.Revision == c.DesiredRevision:
		return syncRefused
	case c.Change != "":
		return syncPending
	case len(c.Drift) > 0:
		return syncDrifted
	}
	return ""
}

// staticPodSync returns the state of one static pod. outdated is true if the node's whole status may be out of date.
func staticPodSync(node v1alpha1.NodeConfiguration, c v1alpha1.ComponentStatus, outdated bool) syncState {
	switch change := changeState(c); {
	case change != "":
		return change
	case notCompared(c) && hasReason(node, v1alpha1.ReasonUnmanaged):
		return syncUnmanaged
	case notCompared(c):
		return syncNotCompared
	case c.TrialDeadline != nil:
		return syncOnTrial
	case c.OnProbation:
		return syncOnProbation
	case outdated || !manifestsKnown(node):
		return syncUnknown
	}
	return syncInSync
}

func nodeServiceSync(node v1alpha1.NodeConfiguration, name v1alpha1.Component, service v1alpha1.AgentStatus, outdated bool) syncState {
	switch change := changeState(asComponent(name, service)); {
	case service.LastCheck != nil && service.LastCheck.Refusal != "":
		return syncRefused
	case change != "":
		return change
	case hasReason(node, v1alpha1.ReasonInvalidSpec) && !slices.ContainsFunc(node.Status.Components, notCompared):
		return syncNotCompared // No static pod explains the reason, so it is about the kubelet or kube-proxy.
	case outdated || service.AppliedRevision != service.DesiredRevision:
		return syncUnknown
	}
	return syncInSync
}

// manifestsKnown reports whether the manager's last comparison of the node's manifests still holds. One component is
// enough to make the node's InSync condition Unknown, and the other components are then still known.
func manifestsKnown(node v1alpha1.NodeConfiguration) bool {
	inSync := currentCondition(node.Status.Conditions, node.Generation, v1alpha1.ConditionInSync)
	if inSync.Status != metav1.ConditionUnknown {
		return true
	}
	switch inSync.Reason {
	case v1alpha1.ReasonStarting, v1alpha1.ReasonWriting, string(v1alpha1.OutcomeRefused):
		return true
	case v1alpha1.ReasonUnmanaged, v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonMissingSource, v1alpha1.ReasonQueued:
		// These reasons can be about one component, or about the whole node.
		return slices.ContainsFunc(node.Status.Components, notCompared)
	}
	return false
}

// hasReason reports whether any condition of the node has one of the reasons. Each condition shows only its most
// important reason, so Ready alone is not enough.
func hasReason(node v1alpha1.NodeConfiguration, reasons ...string) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c metav1.Condition) bool { return slices.Contains(reasons, c.Reason) })
}
