// Package etcd contains the writer's work on a node's etcd member, other than changing its manifest.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Member returns the container of the node's etcd member.
func Member(n *local.Node) (*corev1.Container, error) {
	manifests, err := n.Scan()
	if err != nil {
		return nil, err
	}
	pod := manifests.Pods()[v1alpha1.ComponentEtcd]
	if pod == nil {
		return nil, errors.New("this node has no etcd manifest that can be read. The operator does not back up or restore an external etcd")
	}
	return staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
}

// At returns a container with which a node's machine.Etcd reaches the member at another client URL.
func At(own *corev1.Container, clientURL string) *corev1.Container {
	other := own.DeepCopy()
	staticpod.SetFlag(other, "listen-client-urls", []string{clientURL})
	return other
}

// OtherMember returns the host and port of another healthy member. own is the container of this node's member.
func OtherMember(ctx context.Context, n *local.Node, own *corev1.Container) (string, error) {
	health, err := n.Etcd.Health(ctx, own)
	if err != nil {
		return "", err
	}
	for _, member := range health.Members {
		if _, address, _ := strings.Cut(member.URL, "://"); member.Healthy && !member.Local {
			return address, nil
		}
	}
	return "", errors.New("etcd has no other healthy member")
}

// HandOverLead asks the node's member, if there is one, to transfer leadership to another member. A failure is only logged.
func HandOverLead(ctx context.Context, n *local.Node) {
	manifests, _ := n.Scan() // A worker may have no manifests directory.
	pod := manifests.Pods()[v1alpha1.ComponentEtcd]
	if pod == nil {
		return
	}
	member, err := staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
	if err == nil {
		err = n.Etcd.StepDown(ctx, member)
	}
	if err != nil {
		n.Say("could not move etcd's leadership, so the member on this node may still be the leader: %v", err)
	}
}

// RefuseEarlierMinor returns an error if a restored manifest has an earlier minor version than the one that ran last. Once all
// members have been upgraded, the earlier version can no longer open the data, and a node cannot tell whether that has happened.
func RefuseEarlierMinor(n *local.Node, last, restored *corev1.Pod) error {
	runs := kubeadm.ImageVersion(staticpod.Image(last, string(v1alpha1.ComponentEtcd)))
	kept := kubeadm.ImageVersion(staticpod.Image(restored, string(v1alpha1.ComponentEtcd)))
	if kept == "" || kubeadm.Number(kept).Minor() >= kubeadm.Number(runs).Minor() {
		return nil
	}
	return fmt.Errorf("etcd %s cannot open the data of %s once every member runs the newer minor version. "+
		"If another member still runs the earlier version, copy the backup into %s with `cp`. "+
		"Otherwise the only way to return to the earlier version is to restore the backup of etcd that the upgrade took. "+
		"It is in %s on the first control-plane node, and `kubeadm-operator node etcd restore` restores it. "+
		"An earlier release of the operator left a plain snapshot in %s instead",
		kept, runs, local.ManifestsDir, plan.BackupsDir, snapshotsDir)
}
