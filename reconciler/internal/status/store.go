// Package status writes the statuses of the control plane. Every pass ends by writing them, even after an error.
package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// timeout limits a status write. It also applies after the pass itself has run out of time.
const timeout = 5 * time.Second

// store writes the ClusterConfiguration's status, if it differs from the stored status.
//
// It writes the status even if the spec was edited during the pass. The status names the generation that it describes, so it is
// still true. Otherwise a stream of edits could keep the status from ever being written.
func store(ctx context.Context, c client.Client, read *v1alpha1.ClusterConfiguration, status v1alpha1.ClusterConfigurationStatus) error {
	if equality.Semantic.DeepEqual(status, read.Status) {
		return nil
	}
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	object := read.DeepCopy()
	object.Status = status
	err := c.Status().Update(ctx, object)
	if apierrors.IsConflict(err) {
		object = &v1alpha1.ClusterConfiguration{}
		errGet := c.Get(ctx, client.ObjectKeyFromObject(read), object)
		if errGet == nil && object.UID == read.UID && equality.Semantic.DeepEqual(object.Status, read.Status) {
			object.Status = status
			err = c.Status().Update(ctx, object)
		}
	}
	if err != nil {
		return fmt.Errorf("update the status of the ClusterConfiguration: %w", err)
	}
	read.Status = status
	return nil
}

// withGracePeriod gives a pass that has run out of time a little more, so that it can write the status. A pass that was cancelled
// gets no more time, because its manager is no longer the leader.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		ctx = context.WithoutCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// Interrupted sets the conditions after a pass that ended before it knew the state of the cluster. The rest of the status stays
// as it was. It returns the ClusterConfiguration, or nil if that cannot be read.
func Interrupted(ctx context.Context, c client.Client, cause error) (*v1alpha1.ClusterConfiguration, error) {
	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	config := &v1alpha1.ClusterConfiguration{}
	if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.ClusterName}, config); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	status := config.Status.DeepCopy()
	status.FirstRevision = clusterconfiguration.FirstRevision(config, status.FirstRevision)
	for _, why := range failures(cause) {
		condition.Set(&status.Conditions, config.Generation, v1alpha1.ConditionReady, metav1.ConditionFalse, why)
		condition.Set(&status.Conditions, config.Generation, v1alpha1.ConditionProgressing, metav1.ConditionTrue, why)
		condition.Set(&status.Conditions, config.Generation, v1alpha1.ConditionInSync, metav1.ConditionUnknown, why)
		condition.Set(&status.Conditions, config.Generation, v1alpha1.ConditionAvailable, metav1.ConditionUnknown, why)
	}
	return config, store(ctx, c, config, *status)
}
