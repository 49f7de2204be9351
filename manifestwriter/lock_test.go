package manifestwriter

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// waitingClock is the clock of a second writer, which sleeps only while it waits for the lock.
type waitingClock struct {
	*node
	sleep func()
}

func (c waitingClock) Sleep(time.Duration) { c.sleep() }

func TestSecondWriterWaitsForTheFirst(t *testing.T) {
	n := newNode(t, etcd)
	request := n.request("b", healthy)
	waiting := make(chan struct{}, 1)
	firstDone := make(chan struct{})
	answer := make(chan plan.Result, 1)
	second := NewHost(n.root, io.Discard)
	second.node.Clock = waitingClock{n, func() {
		waiting <- struct{}{}
		<-firstDone
	}}
	n.once(n.begun(1), func() {
		go func() {
			result, err := second.Apply(t.Context(), request)
			if err != nil {
				t.Error(err)
			}
			answer <- result
		}()
		select {
		case <-waiting:
		case result := <-answer:
			t.Fatalf("the second writer did not wait: %+v", result)
		}
	})
	first := n.request("a", healthy)
	result := n.apply(first, v1alpha1.OutcomeApplied)
	close(firstDone)

	wantResult(t, <-answer, v1alpha1.OutcomeStale)
	n.wantRunning("a")
	equal(t, "the first writer's result", result, n.apply(first, v1alpha1.OutcomeApplied))
}

func TestWaitForTheLockCanBeCancelled(t *testing.T) {
	n := newNode(t, etcd)
	unlock, err := n.host.node.Lock(t.Context())
	must(t, err)
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	n.onPoll = cancel
	if _, err := n.host.Apply(ctx, n.request("a", healthy)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	n.wantUntouched()
}

func TestAWaitEndsAlthoughTheClockHasGoneBack(t *testing.T) {
	n := newNode(t, scheduler)
	n.once(func() bool { return true }, func() { n.SetTime(n.Now().Add(-2 * time.Hour)) })
	polls := 0
	n.host.node.Poll(t.Context(), time.Second, func() bool {
		polls++
		return polls > 100
	})
	equal(t, "the wait has outlasted its limit", false, polls > 100)
}
