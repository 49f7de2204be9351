package status

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// Failure returns the first of a pass's errors that is not a conflict, or nil. A conflict does not count as a failure, because
// the next pass follows at once. apierrors.IsConflict is not enough here, because it looks at only one of several joined errors.
func Failure(err error) error {
	switch wrapper := err.(type) { //nolint:errorlint // This function does the unwrapping.
	case interface{ Unwrap() []error }:
		for _, part := range wrapper.Unwrap() {
			if failure := Failure(part); failure != nil {
				return failure
			}
		}
		return nil
	case interface{ Unwrap() error }:
		if inner := wrapper.Unwrap(); inner != nil && Failure(inner) == nil {
			return nil
		}
		return err
	}
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// failures returns the finding for the errors of a pass, or none.
func failures(err error) []condition.Finding {
	failure := Failure(err)
	if failure == nil {
		return nil
	}
	return []condition.Finding{Retrying(failure)}
}

// Retrying returns the finding for a step that has failed, and that the next pass repeats.
func Retrying(err error) condition.Finding {
	return condition.Finding{Reason: v1alpha1.ReasonRetrying, Message: "the manager is trying again, because this step failed: " + err.Error()}
}
