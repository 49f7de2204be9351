package schedule

import (
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

func TestOnlyTheRepairOfAMemberPassesAnOverdueTrial(t *testing.T) {
	for _, c := range []struct {
		left                 time.Duration
		repairsMember, waits bool
	}{
		{time.Minute, true, true},
		{-time.Minute, true, true},
		{-time.Hour, true, false},
		{-time.Hour, false, true},
	} {
		state := State{Trial: Trial{Running: true, Left: c.left}}
		why := state.Withheld(work.Work{Step: work.Step{Command: "backupEtcd"}, Purpose: work.Command, RepairsMember: c.repairsMember})
		if (why != nil) != c.waits {
			t.Errorf("%+v: the reason to wait is %v", c, why)
		}
	}
}
