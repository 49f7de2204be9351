package upgrade

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
)

// Record brings what kubeadm keeps in the cluster to a release, through c, and says what it has done.
func Record(ctx context.Context, c client.Client, cluster *clusterconfiguration.Cluster, version v1alpha1.Version) (string, error) {
	release, err := kubeadm.ReleaseOf(string(version))
	if err != nil {
		return "", err
	}
	if release.KubeletClientBinding {
		if err := bindKubeletClient(ctx, c); err != nil {
			return "", fmt.Errorf("create the ClusterRoleBinding of the API server's client certificate: %w", err)
		}
	}
	return cluster.RecordVersion(ctx, c, version)
}

// bindKubeletClient is for the nodes that join later, whose certificates are in no group that has these rights.
func bindKubeletClient(ctx context.Context, c client.Client) error {
	binding := &rbacv1.ClusterRoleBinding{}
	binding.Name = "kubeadm:apiserver-kubelet-client"
	if err := c.Get(ctx, client.ObjectKeyFromObject(binding), binding); !apierrors.IsNotFound(err) {
		return err
	}
	binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:kubelet-api-admin"}
	binding.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "kube-apiserver-kubelet-client"}}
	// This creates it too, and unlike a create can be allowed for one name alone.
	return c.Update(ctx, binding)
}
