// Package etcd is what the writer does with a node's etcd member, apart from changing its manifest.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// OtherMember returns the host and port of another member that serves. own is the container of the node's member.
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

// HandOverLead has the node's member, if there is one, give the lead to another. A failure is only reported.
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
		n.Say("etcd may still lead here: %v", err)
	}
}

// RefuseEarlierMinor returns an error if a restored manifest has an earlier minor version than the one that ran last. A
// node cannot tell whether all other members have left that version too, after which it can no longer open the data.
func RefuseEarlierMinor(n *local.Node, last, restored *corev1.Pod) error {
	runs := kubeadm.ImageVersion(staticpod.Image(last, string(v1alpha1.ComponentEtcd)))
	kept := kubeadm.ImageVersion(staticpod.Image(restored, string(v1alpha1.ComponentEtcd)))
	if kept == "" || kubeadm.Number(kept).Minor() >= kubeadm.Number(runs).Minor() {
		return nil
	}
	wayBack := "a snapshot from before the upgrade, which is in " + snapshotsDir + " on the first control-plane node"
	if found := snapshots(n, snapshotGlob); len(found) > 0 {
		wayBack += "; the newest here is " + path.Base(found[len(found)-1])
	}
	return fmt.Errorf("etcd %s cannot open the data of %s once every member has that minor. While another still runs the earlier one, "+
		"copy the revision back with `cp`. After that the way back is %s", kept, runs, wayBack)
}
