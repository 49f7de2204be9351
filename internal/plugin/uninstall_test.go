package plugin

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnUninstallDoesNotWaitForAManagerOnANodeThatIsDown(t *testing.T) {
	now := time.Now()
	inGrace := new(metav1.NewTime(now.Add(time.Second)))
	overdue := new(metav1.NewTime(now.Add(-time.Second)))
	held := func(holder string, ago time.Duration) coordinationv1.LeaseSpec {
		return coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(now.Add(-ago)))}
	}
	for name, c := range map[string]struct {
		deleted *metav1.Time
		lease   coordinationv1.LeaseSpec
		waits   bool
	}{
		"it has not been deleted yet":               {nil, held("other", 0), true},
		"it is shutting down":                       {inGrace, held("", 0), true},
		"it was the standby on a stopped node":      {overdue, held("other", 0), false},
		"it was the leader on a stopped node":       {overdue, held("manager", time.Minute), false},
		"it still leads, and only its kubelet died": {overdue, held("manager", time.Second), true},
		"there is no lease":                         {overdue, coordinationv1.LeaseSpec{}, false},
	} {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "manager", DeletionTimestamp: c.deleted}}
		if active := activeManagers([]corev1.Pod{pod}, c.lease, now); (len(active) > 0) != c.waits {
			t.Errorf("%s: the uninstall waits for %q", name, active)
		}
	}
}
