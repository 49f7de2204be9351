package nodeconfiguration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Pods returns the manifests as last inspected, and the mirror pod for each that was not.
func (n *Node) Pods() map[v1alpha1.Component]*corev1.Pod {
	pods := maps.Clone(n.Mirrors)
	if n.record.Inspection != nil {
		maps.Copy(pods, n.record.Inspection.Pods())
	}
	return pods
}

func (n *Node) image(component v1alpha1.Component) string {
	return staticpod.Image(n.record.Inspection.Manifests[component].Pod, string(component))
}

// EtcdMembers returns those that the node's own member knew of at the last inspection.
func (n *Node) EtcdMembers() []plan.EtcdMember {
	if n.record.Inspection == nil || n.record.Inspection.Etcd == nil {
		return nil
	}
	return n.record.Inspection.Etcd.Members
}

// BeforeUpgrade says what an upgrade of a component has to wait for, so that it changes nothing but the version. The error
// is for one that it cannot change at all.
func (n *Node) BeforeUpgrade(component v1alpha1.Component) (string, error) {
	if len(n.components) == 0 || !n.Known() {
		return "the node is inspected first", nil
	}
	switch a := n.assessment(component); {
	case a.blocked != nil:
		return "", errors.New(a.blocked.Message)
	case a.Change != "":
		return fmt.Sprintf("a change of the spec has to roll out first (%s): `kubectl kubeadm status` says what that waits for", a.Summary), nil
	}
	return "", nil
}

// UpgradeDrift returns what an upgrade would change in a component that matches the specs.
func (n *Node) UpgradeDrift(component v1alpha1.Component, to effective.Upgrade) (effective.Step, error) {
	a := n.assessment(component)
	target := a.target
	target.Upgrade = &to
	return target.Step(a.manifest.Pod, a.files)
}

// TemporaryError is an error of the API that may be gone at the next attempt.
type TemporaryError struct{ error }

// UpgradeRequest returns the plan for an upgrade of a component that matches the specs, or for its rehearsal, all but the ID.
func (n *Node) UpgradeRequest(ctx context.Context, command v1alpha1.Command, to effective.Upgrade, policy v1alpha1.Rollout, rehearse bool) (plan.Request, error) {
	a := n.assessment(command.UpgradeComponent.Component.Component())
	request := a.request(policy)
	request.Target.Upgrade = &to
	request.Target.SANs = nil
	request.Change = effective.Change(a.Revision, to.Image)
	request.Waived = policy.Waived(request.Change)
	step, err := n.UpgradeDrift(a.Name, to)
	if err != nil {
		return request, err
	}
	if faults, _ := n.newFaults(ctx, a.manifest.Pod, step.Pod); n.unanswered {
		return request, TemporaryError{errors.New("the API server has not judged a dry run of its Pod: it may be overloaded, or an admission webhook may be down")}
	} else if len(faults) > 0 {
		return request, errors.New("it would not be a valid Pod: " + strings.Join(faults, "; "))
	}
	if rehearse {
		request.Rehearsal, err = n.rehearsalOf(ctx, a.Name, step.Pod)
		return request, err
	}
	if a.Name.CarriesAPI() {
		request.Guard = n.Jobs.Template.Guard()
	}
	request.Checks = plan.ChecksFor(policy, n.Namespace, request.Change)
	request.Checks.NewMinor = a.Name != v1alpha1.ComponentEtcd &&
		kubeadm.Number(kubeadm.ImageVersion(n.image(a.Name))).Minor() != kubeadm.Number(to.Version).Minor()
	return request, nil
}
