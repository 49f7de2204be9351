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
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Pods returns the manifests as last inspected. For a component whose manifest was not inspected, it returns the mirror pod.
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

// EtcdMembers returns the etcd members that the node's own member listed at the last inspection.
func (n *Node) EtcdMembers() []plan.EtcdMember {
	if n.record.Inspection == nil || n.record.Inspection.Etcd == nil {
		return nil
	}
	return n.record.Inspection.Etcd.Members
}

// BeforeUpgrade says what the upgrade of a component has to wait for, so that the upgrade changes nothing but the version. It
// returns an error if the component cannot be changed at all.
func (n *Node) BeforeUpgrade(component v1alpha1.Component) (string, error) {
	if len(n.components) == 0 || !n.Known() {
		return "the operator has to inspect the node first" + work.NoActionYet, nil
	}
	switch a := n.assessment(component); {
	case a.blocked != nil:
		return "", errors.New(a.blocked.Message)
	case a.Change != "":
		first := "a change to the spec has to roll out first"
		if a.Undo {
			first = "an earlier change has to be rolled back first"
		}
		return fmt.Sprintf("%s (%s). `kubectl kubeadm status` shows what that is waiting for", first, a.Summary), nil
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

// TemporaryError is an API error that may not occur again at the next attempt.
type TemporaryError struct{ error }

// Temporary marks an error as a TemporaryError.
func Temporary(err error) error { return TemporaryError{err} }

// UpgradeRequest returns the request to upgrade a component that matches the specs, or to rehearse that upgrade. The request's
// ID is not set.
func (n *Node) UpgradeRequest(
	ctx context.Context, command v1alpha1.Command, to effective.Upgrade, policy v1alpha1.Rollout, rehearse bool,
) (plan.Request, error) {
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
	if faults, _ := n.newValidationErrors(ctx, a.manifest.Pod, step.Pod); n.dryRunUnanswered {
		return request, TemporaryError{errors.New(schedule.NotValidated)}
	} else if len(faults) > 0 {
		return request, errors.New("the upgraded manifest would not be a valid Pod: " + strings.Join(faults, "; "))
	}
	if rehearse {
		request.Rehearsal, err = n.rehearsalOf(ctx, a.Name, step.Pod, "")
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
