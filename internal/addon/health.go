package addon

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Health is the health of one object.
type Health struct {
	v1alpha1.ObjectReference `json:",inline"`
	// Status is Current for a healthy object. The other values are InProgress, Failed, Terminating, NotFound and Unknown.
	Status  status.Status `json:"status"`
	Message string        `json:"message,omitempty"`
}

// Good reports whether the object has reached the state that its spec asks for.
func (h Health) Good() bool { return h.Status == status.CurrentStatus }

// Failed reports whether the object is unhealthy in a way that waiting is not expected to fix.
func (h Health) Failed() bool {
	return h.Status == status.FailedStatus || h.Status == status.UnknownStatus
}

func (h Health) String() string { return Describe(h.ObjectReference) + ": " + h.Message }

// Check reads each object and returns its health.
func Check(ctx context.Context, c client.Client, objects []v1alpha1.ObjectReference) ([]Health, error) {
	all := make([]Health, len(objects))
	for i, r := range objects {
		live, err := read(ctx, c, r)
		all[i] = healthOf(r, live)
		if apierrors.IsForbidden(err) {
			all[i].Status = status.UnknownStatus
			all[i].Message = err.Error()
		} else if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func healthOf(r reference, live *object) Health {
	if live == nil {
		return Health{r, status.NotFoundStatus, "it does not exist"}
	}
	result, err := status.Compute(live)
	if err != nil {
		return Health{r, status.UnknownStatus, err.Error()}
	}
	return Health{r, result.Status, reword(result.Message)}
}

// Worst returns the first object that has failed, or else the first that is not healthy yet. It returns nil if all are healthy.
func Worst(all []Health) (worst *Health) {
	for i, h := range all {
		if h.Failed() {
			return &all[i]
		} else if !h.Good() && worst == nil {
			worst = &all[i]
		}
	}
	return worst
}

// read returns nil for an object that does not exist. It also works if the reference's API version is no longer served.
func read(ctx context.Context, c client.Client, r reference) (*object, error) {
	kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
	mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		mapping, err = c.RESTMapper().RESTMapping(kind.GroupKind())
	}
	live := &object{}
	if err == nil {
		live.SetGroupVersionKind(mapping.GroupVersionKind)
		err = c.Get(ctx, identify(r).ObjectKey, live)
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return live, nil
}
