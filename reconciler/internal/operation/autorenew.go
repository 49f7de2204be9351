package operation

import (
	"context"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// autoRenewName is the time layout for the name of an automatic renewal. The name records the time by the manager's clock, so
// that it can be compared with other times from that clock. creationTimestamp comes from the API server's clock.
const autoRenewName = "auto-renew-20060102-150405"

// autoRenewPause is how long AutoRenew waits before it replaces a renewal that was aborted or skipped.
const autoRenewPause = 24 * time.Hour

// autoRenewTime returns when AutoRenew created an Operation. It returns false if somebody else created the Operation.
func autoRenewTime(object *v1alpha1.Operation) (time.Time, bool) {
	return madeAt(autoRenewName, object)
}

// AutoRenew creates an Operation if a certificate is due for renewal and no Operation has been created for it yet.
func (all *Operations) AutoRenew(ctx context.Context) error {
	if all.Idle() != nil || !all.Config.Spec.Certificates.AutoRenew || schedule.Forbids(all.Config.Spec.Rollout, work.NewOperation) != nil {
		return nil
	}
	due := all.RenewalDue()
	if due.IsZero() || slices.ContainsFunc(all.open, func(o *operation) bool {
		return o.object.Spec.RenewCertificates != nil && (!o.dryRun() || all.Config.Spec.Rollout.Mode == v1alpha1.ModeDryRun)
	}) {
		return nil
	}
	for _, earlier := range all.finished {
		made, automatic := autoRenewTime(earlier)
		if automatic && !made.Before(due.Truncate(time.Second)) && all.Now.Sub(made) < autoRenewPause &&
			(earlier.Spec.Mode == v1alpha1.ModeDryRun) == (all.Config.Spec.Rollout.Mode == v1alpha1.ModeDryRun) {
			return nil
		}
	}
	return all.create(ctx, all.Now.UTC().Format(autoRenewName),
		v1alpha1.OperationSpec{RenewCertificates: &v1alpha1.RenewCertificatesOperation{}, Mode: all.Config.Spec.Rollout.Mode})
}
