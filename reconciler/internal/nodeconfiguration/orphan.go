package nodeconfiguration

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// Orphan deals with a NodeConfiguration that has no control-plane node. It is removed only if it says nothing.
func (p *Pass) Orphan(ctx context.Context, object *v1alpha1.NodeConfiguration) error {
	why := fmt.Sprintf("node %s lacks the label %s, and only control-plane nodes are managed", object.Name, RoleLabel)
	switch err := p.Client.Get(ctx, client.ObjectKey{Name: object.Name}, &corev1.Node{}); {
	case apierrors.IsNotFound(err) && equality.Semantic.DeepEqual(object.Spec, v1alpha1.NodeConfigurationSpec{}):
		return client.IgnoreNotFound(p.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: &object.ResourceVersion}))
	case apierrors.IsNotFound(err):
		why = fmt.Sprintf("there is no Node %s; the spec is kept for when one joins under that name", object.Name)
	case err != nil:
		return fmt.Errorf("read Node %s: %w", object.Name, err)
	}
	status := v1alpha1.NodeConfigurationStatus{Conditions: object.Status.DeepCopy().Conditions}
	return p.saveStatus(ctx, object, status, condition.Blind(condition.Finding{Reason: v1alpha1.ReasonNoControlPlaneNode, Message: why}))
}
