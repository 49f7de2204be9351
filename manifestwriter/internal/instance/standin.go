package instance

import (
	"context"
	"errors"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// StandIn is a copy of the awaited pod under another name.
//
// A kubelet that has not reached an API server since it started ends no pod, so the failed one keeps its name and its
// ports, and the restored one waits or is rejected. Such a kubelet does start a pod with another name. That brings the
// API back, and then the kubelet catches up.
type StandIn struct {
	// Shares is true for one that was started beforehand on the same port. It stays until the awaited pod is ready.
	Shares  bool
	Present func() bool
	// Start may be nil.
	Start  func()
	Remove func()
}

const (
	// standInPatience is for the API server, the kubelet's reconnection and the old pod's end, each of which backs off.
	standInPatience = 5 * time.Minute
	// A pod that the kubelet has rejected is not tried again, so the manifest is touched until one is begun.
	nudgeInterval = 15 * time.Second
	// standInShutdown is how long a stand-in may go on listening once its manifest is gone.
	standInShutdown = 5 * time.Second
	// listenLimit is far longer than an API server takes to listen, which is among the first things that it does.
	listenLimit = 30 * time.Second
)

// standInDelay is longer than a kubelet in good order takes to begin a pod once the old process has gone.
func standInDelay(component v1alpha1.Component) time.Duration {
	if component == v1alpha1.ComponentEtcd {
		return 50 * time.Second
	}
	return 20 * time.Second
}

// standingIn keeps the wait from timing out, since the stand-in may be all that serves.
func (w *watch) standingIn(now time.Time) bool {
	return !w.stoodIn.IsZero() && (now.Sub(w.stoodIn) < standInPatience || now.Sub(w.stoodDown) < standInPatience/2)
}

// tendStandIn starts the stand-in once, and removes it when the kubelet begins the real pod. It reports whether to touch.
func (w *watch) tendStandIn(ctx context.Context, appeared bool) (touch bool) {
	if w.StandIn == nil || w.StandIn.Start == nil || !w.logged || !w.stoodDown.IsZero() {
		return false
	}
	now := w.Clock.Now()
	if !w.StandIn.Present() {
		if !appeared && !w.gone.IsZero() && now.Sub(w.gone) > standInDelay(w.Component) && now.Sub(w.nudged) > nudgeInterval {
			w.StandIn.Start()
			w.nudged = now
		}
		return false
	}
	if w.stoodIn.IsZero() {
		w.stoodIn = now
	}
	if appeared {
		if !w.StandIn.Shares {
			w.standDown()
		}
		return false
	}
	touch = now.Sub(w.nudged) > nudgeInterval && (w.probe == nil || w.probe.Listens(ctx))
	if touch {
		w.nudged = now
	}
	return touch
}

func (w *watch) standDown() {
	w.StandIn.Remove()
	w.stoodDown = w.Clock.Now()
	w.readySince = time.Time{}
}

// sharing reports whether the awaited pod is to be the second on its port.
func (w *watch) sharing() bool { return w.StandIn != nil && w.StandIn.Shares && w.stoodDown.IsZero() }

// checkBesideStandIn gives up on a stand-in that has died, or a good change would never count as ready.
func (w *watch) checkBesideStandIn(ctx context.Context) error {
	if w.probe.Sharers() > 1 || w.alone.IsZero() {
		w.alone = w.Clock.Now()
	}
	if w.restarts == 0 && w.Clock.Since(w.alone) > listenLimit {
		w.standDown()
		return errors.New("it and its stand-in do not both listen")
	}
	return w.probe.CheckSecond(ctx)
}
