package manifestwriter

import (
	"fmt"
	"syscall"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// fillDiskAt fails that write and all later ones. Renames go on working. It returns whether the disk is full yet.
func (n *node) fillDiskAt(write int) (full func() bool) {
	n.onWrite = func(_ string, size int) error {
		if size > 0 {
			if write--; write <= 0 {
				return syscall.ENOSPC
			}
		}
		return nil
	}
	return func() bool { return write <= 0 }
}

func TestDiskFillsAtEveryStep(t *testing.T) {
	for f, want := range map[fate]struct {
		outcome v1alpha1.Outcome
		change  string
	}{healthy: {v1alpha1.OutcomeApplied, "a"}, crashes: {v1alpha1.OutcomeRolledBack, ""}} {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			outcomes := map[v1alpha1.Outcome]int{}
			for at := 1; ; at++ {
				n := newNode(t, etcd)
				request, full := n.request("a", f), n.fillDiskAt(at)
				result, err := n.host.Apply(t.Context(), request)
				must(t, err)
				if !full() {
					break
				}
				outcomes[result.Outcome]++
				n.onWrite = func(string, int) error { return nil }
				if len(n.installs) == 0 {
					wantResult(t, result, v1alpha1.OutcomeRefused, "write ", "no space left on device")
					must(t, n.host.Finish(t.Context(), plan.Wait{}))
					n.wantUntouched()
					continue
				}
				wantResult(t, result, want.outcome)
				equal(t, "the change in place on a full disk", want.change, n.change())

				// The result could not be stored, and yet the change is not made a second time.
				installs := len(n.installs)
				n.apply(request, want.outcome)
				equal(t, fmt.Sprint("writes of the manifest after a disk full at write ", at), installs, len(n.installs))
				n.wantRunning(want.change)
			}
			if outcomes[v1alpha1.OutcomeRefused] == 0 || outcomes[want.outcome] == 0 {
				t.Errorf("want the disk to fill both before and after the change, got %v", outcomes)
			}
		})
	}
}

func TestAnySingleStepFails(t *testing.T) {
	t.Parallel()
	for at := 1; ; at++ {
		n := newNode(t, etcd)
		request, steps := n.request("a", crashes), 0
		n.onWrite = func(string, int) error {
			if steps++; steps == at {
				return syscall.EIO
			}
			return nil
		}
		result, err := n.host.Apply(t.Context(), request)
		if steps < at {
			return
		}
		if err == nil && result.Outcome == v1alpha1.OutcomeRefused {
			n.wantUntouched()
			continue
		}
		n.apply(request, v1alpha1.OutcomeRolledBack, "no luck")
		n.wantRunning("")
	}
}
