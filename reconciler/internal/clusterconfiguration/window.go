package clusterconfiguration

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/window"
)

// Window says whether spec.rollout.windows let a change start at one moment. Its zero value lets changes start.
type Window struct {
	// Closed says why no change may start, or is empty.
	Closed string
	// Opens is when the next window opens. It is zero while changes may start, and also if the windows are not valid.
	Opens time.Time
	// Invalid is true if the windows cannot be parsed. None opens until the user corrects them.
	Invalid bool
}

func windowAt(now time.Time, policy v1alpha1.Rollout) Window {
	schedule, errs := window.Parse(policy.Windows, field.NewPath("spec", "rollout", "windows"))
	if len(errs) > 0 { // The API server may know a time zone that this release does not.
		return Window{Invalid: true, Closed: "no change can start until you correct the maintenance windows: " + errs.ToAggregate().Error()}
	}
	opens := schedule.Next(now, policy.Timeout.Duration)
	if opens.IsZero() {
		return Window{}
	}
	when := fmt.Sprintf("%s (%s)", opens.Format("Monday, 2006-01-02, at 15:04"), opens.Location())
	return Window{Opens: opens, Closed: "waiting for the next maintenance window in spec.rollout.windows, which opens on " + when}
}
