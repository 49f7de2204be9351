package instance

import (
	"context"
	"errors"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// StandIn is a temporary pod: a copy of the awaited pod under another name.
//
// A kubelet that has not reached an API server since it started does not terminate any pod. So the failed pod keeps its name and
// its ports, and the restored pod has to wait or is rejected. Such a kubelet does start a pod with another name. That pod brings
// the API back, and then the kubelet catches up.
type StandIn struct {
	// Shares is true if the temporary pod was started before the change, on the same port. It stays until the awaited pod is
	// ready.
	Shares  bool
	Present func() bool
	// Start may be nil.
	Start  func()
	Remove func()
}

const (
	// temporaryPodTimeout allows time for the API server to start, the kubelet to reconnect and the old pod to terminate. Each of
	// those steps has its own back-off.
	temporaryPodTimeout = 5 * time.Minute
	// retryInterval is the time between touches. The kubelet does not retry a pod that it has rejected, so the writer touches the
	// manifest until the kubelet creates a pod.
	retryInterval = 15 * time.Second
	// temporaryPodShutdown is how long a temporary pod may keep listening after its manifest is removed.
	temporaryPodShutdown = 5 * time.Second
	// listenLimit is far longer than an API server needs to open its port, which is one of the first things that it does.
	listenLimit = 30 * time.Second
)

// temporaryPodDelay is longer than a working kubelet takes to create a pod after the old process has exited.
func temporaryPodDelay(component v1alpha1.Component) time.Duration {
	if component == v1alpha1.ComponentEtcd {
		return 50 * time.Second
	}
	return 20 * time.Second
}

// reliesOnTemporaryPod reports whether the wait must not time out yet, because the temporary pod may be the only one that serves.
func (w *watch) reliesOnTemporaryPod(now time.Time) bool {
	return !w.temporaryStarted.IsZero() &&
		(now.Sub(w.temporaryStarted) < temporaryPodTimeout || now.Sub(w.temporaryRemoved) < temporaryPodTimeout/2)
}

// manageTemporaryPod starts the temporary pod once, and removes it when the kubelet creates the real pod. It reports whether the
// manifest should be touched.
func (w *watch) manageTemporaryPod(ctx context.Context, appeared bool) (touch bool) {
	if w.StandIn == nil || w.StandIn.Start == nil || !w.hasLogs || !w.temporaryRemoved.IsZero() {
		return false
	}
	now := w.Clock.Now()
	if !w.StandIn.Present() {
		if !appeared && !w.gone.IsZero() && now.Sub(w.gone) > temporaryPodDelay(w.Component) && now.Sub(w.lastRetry) > retryInterval {
			w.StandIn.Start()
			w.lastRetry = now
		}
		return false
	}
	if w.temporaryStarted.IsZero() {
		w.temporaryStarted = now
	}
	if appeared {
		if !w.StandIn.Shares {
			w.removeTemporaryPod()
			w.Patient = true // The real pod exits for as long as the temporary pod has its ports.
		}
		return false
	}
	touch = now.Sub(w.lastRetry) > retryInterval && (w.probe == nil || w.probe.Listens(ctx))
	if touch {
		w.lastRetry = now
	}
	return touch
}

func (w *watch) removeTemporaryPod() {
	w.StandIn.Remove()
	w.temporaryRemoved = w.Clock.Now()
	w.readySince = time.Time{}
}

// sharing reports whether the awaited pod has to share its port with a temporary API server.
func (w *watch) sharing() bool {
	return w.StandIn != nil && w.StandIn.Shares && w.temporaryRemoved.IsZero()
}

// checkOnSharedPort probes the new API server while it shares its port. If the temporary API server has died, it stops relying on
// that one. Otherwise a good change would never count as ready.
func (w *watch) checkOnSharedPort(ctx context.Context) error {
	if w.probe.Sharers() > 1 || w.aloneSince.IsZero() {
		w.aloneSince = w.Clock.Now()
	}
	if w.restarts == 0 && w.Clock.Since(w.aloneSince) > listenLimit {
		w.removeTemporaryPod()
		return errors.New("either it or the temporary API server is not listening")
	}
	return w.probe.CheckSecond(ctx)
}
