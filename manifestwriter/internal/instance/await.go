// Package instance watches the kubelet replace a static pod, from the node and with no API server.
package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	pollInterval = 200 * time.Millisecond
	// startLimit is how long the kubelet may take to start a pod once the old one is gone. If the kubelet rejects a pod, or a
	// volume is missing, this timeout is the only sign of it.
	startLimit = 2 * time.Minute
	// slowStart is longer than the life of a pod that a touch replaces while it is starting. Such a pod may log a fatal line
	// although nothing is wrong with its settings.
	slowStart = 15 * time.Second
	// unreachableLimit is how long an API server may run without listening where it is probed. It opens its port before it
	// reads any data, so the size of the cluster makes no difference.
	unreachableLimit = 40 * time.Second
)

// touchTimes says when to touch the manifest, which means to write a new nonce into it. The times count from when the old process
// exited, and apply only while no new pod has started.
//
// The kubelet blocks a new pod while the old one terminates, and retries only 10 to 15 s later. A new nonce makes it retry at
// once. But the kubelet then deletes the old mirror pod first, and an API server without its etcd lets that request hang for 34
// s. Another touch during that time restarts the wait, so etcd is not touched again until the wait must be over, unless a bridge
// keeps that API server working.
func touchTimes(component v1alpha1.Component, bridge *Bridge) []time.Duration {
	if component == v1alpha1.ComponentEtcd && !bridge.inUse() {
		return []time.Duration{time.Second, 75 * time.Second}
	}
	return []time.Duration{time.Second, 4 * time.Second, 75 * time.Second}
}

// Failure says that the new instance is not healthy, and why.
type Failure string

func (f Failure) Error() string { return string(f) }

// Replacement is a static pod whose manifest has just been written.
type Replacement struct {
	Component v1alpha1.Component
	// Old is nil if the previous manifest is not known. The old instance is then expected at the address of New.
	Old, New *corev1.Pod
	NodeIP   string
	Logs     Logs
	// APIServer, if set, must be ready too. An etcd can pass its own probe and yet lock its only client out.
	APIServer *Probe
	// Bridge, if set, keeps that API server working in the meantime. It is closed once the new etcd is ready.
	Bridge *Bridge
	// Known are the Instances from before the write.
	Known []string
	Wait  plan.Wait
	// Patient makes Await keep waiting after a crash. It is for a rollback, where there is no better manifest left to try.
	Patient bool
	// StandIn, if set, is the temporary pod to start if the kubelet does not start New.
	StandIn *StandIn
	// Secrets are hidden in a Failure, in addition to the secrets in New.
	Secrets []string
	Clock   machine.Clock
	Network machine.Network
	// Answers, if set, is called whenever the new instance accepts a connection.
	Answers func()
	// Tick is called at every poll, and can end the wait by returning an error. If touch is true, it must write a new nonce.
	Tick func(touch bool) error
}

// Await returns once the old instance is gone and the new one has been ready for MinReady. It returns a Failure if the new
// instance crashes or takes too long. It returns the new instance's hash only if the logs show the hash and the kubelet is
// certain to find the instance Ready too.
func (r Replacement) Await(ctx context.Context) (hash string, _ error) {
	c, err := staticpod.Container(r.New, string(r.Component))
	if err != nil {
		return "", Failure(err.Error())
	}
	w := &watch{Replacement: r, container: c.Name, hasLogs: r.Logs.Usable()}
	w.probe, err = NewProbe(r.Network, r.New, r.Component, r.NodeIP)
	if err != nil {
		return "", Failure(err.Error())
	}
	w.oldProbe, _ = NewProbe(r.Network, cmp.Or(r.Old, r.New), r.Component, r.NodeIP) // With no probe, the old instance counts as gone.
	deadline := r.Clock.Now().Add(r.Wait.Timeout.Duration)
	for {
		unready, err := w.poll(ctx)
		switch now := r.Clock.Now(); {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil:
			return "", err
		case unready == nil && now.Sub(w.readySince) >= w.Wait.MinReady.Duration:
			if !w.sharing() {
				if willBeReady(ctx, r.Network, r.New, r.Component, r.NodeIP) {
					hash = hashOf(w.instance)
				}
				return hash, nil
			}
			// Remove the temporary API server. The new one then has to answer once more, when nothing else can be answering for
			// it.
			w.removeTemporaryPod()
			w.Wait.MinReady.Duration = 0
			deadline = now.Add(r.Wait.Timeout.Duration)
		case unready != nil && now.After(deadline) && !w.reliesOnTemporaryPod(now):
			return "", w.failure(fmt.Sprintf("was not ready within %s (%v)", r.Wait.Timeout.Duration, unready), w.restarts)
		}
		r.Clock.Sleep(pollInterval)
	}
}

type watch struct {
	Replacement
	container       string
	hasLogs         bool
	probe, oldProbe *Probe

	gone       time.Time
	touches    int
	answered   bool
	instance   string
	restarts   int
	runSince   time.Time
	readySince time.Time

	// listened is true once a probe of the current run has ended with anything other than a refused connection.
	listened bool
	// temporaryStarted and temporaryRemoved are when the temporary pod was started and removed.
	temporaryStarted, temporaryRemoved time.Time
	// lastRetry is when the temporary pod was last started, or the manifest was last touched while that pod ran.
	lastRetry time.Time
	// aloneSince is the time since which the port has had no second listener.
	aloneSince time.Time
	// slowInstance is the last instance that was seen to run for longer than slowStart.
	slowInstance string
	// bridgeClosed is when the Bridge was closed.
	bridgeClosed time.Time
}

// poll looks at the pod once. It returns why the new instance is not ready yet, or an error that ends the wait.
func (w *watch) poll(ctx context.Context) (unready, err error) {
	if !w.hasLogs && !w.answered && !w.gone.IsZero() {
		w.answered = w.probe != nil && w.probe.Listens(ctx)
	}
	appeared := w.findInstance() || w.answered
	bridging := w.Bridge.update(ctx, w.Clock.Now(), appeared || w.touches > 0 || w.Patient)
	if appeared && w.Answers != nil && (w.probe == nil || w.probe.Listens(ctx)) {
		w.Answers()
	}
	if !appeared && w.gone.IsZero() && w.oldGone(ctx) {
		w.gone = w.Clock.Now()
	}
	if appeared && !w.gone.IsZero() {
		// The kubelet still creates a pod that a touch has replaced, and then removes its log directory. Count from that moment.
		w.gone = w.Clock.Now()
	}
	waiting := !appeared && !w.gone.IsZero()
	times := touchTimes(w.Component, w.Bridge)
	// Without logs, nothing shows that a pod is starting, so a second touch could stop it.
	touch := waiting && !bridging && w.touches < len(times) && (w.hasLogs || w.touches == 0) && w.Clock.Since(w.gone) >= times[w.touches]
	if touch {
		w.touches++
	}
	if err := w.Tick(w.manageTemporaryPod(ctx, appeared) || touch); err != nil {
		return nil, err
	}
	switch {
	case w.restarts > 0 && !w.Patient:
		return nil, w.failure("exited", w.restarts-1)
	case waiting && w.hasLogs && !w.Patient && w.Clock.Since(w.gone) > startLimit && !w.reliesOnTemporaryPod(w.Clock.Now()):
		return nil, w.failure(NotStarted+", "+
			"for example because a host path is missing or the kubelet rejects the Pod. To see why, run `journalctl -u kubelet` on the node", -1)
	case !appeared && w.gone.IsZero():
		unready = errors.New("the kubelet did not stop the old instance")
	case w.hasLogs && w.restarts < 0:
		unready = errors.New("the kubelet did not start it")
	case !appeared:
		unready = fmt.Errorf("nothing listens on its port, and %s has no logs that show why", w.Logs.Dir)
	case w.Clock.Since(w.temporaryRemoved) < temporaryPodShutdown:
		unready = errors.New("the temporary pod may still be answering on its port")
	case w.sharing():
		unready = w.checkOnSharedPort(ctx)
	case w.probe != nil:
		unready = w.probe.Check(ctx)
		w.listened = w.listened || !errors.Is(unready, syscall.ECONNREFUSED)
	}
	if unready != nil && !w.Patient && w.loggedFatalError() {
		return nil, w.failure("exited", w.restarts)
	}
	if w.unreachable(unready) {
		return nil, w.failure(fmt.Sprintf("has been running for %s, but cannot be reached (%v)", unreachableLimit, unready), -1)
	}
	// With logs, wait for the restart instead. It shows the same exit, and by then the log has the complete error.
	if !w.hasLogs && !w.Patient && !w.readySince.IsZero() && errors.Is(unready, syscall.ECONNREFUSED) {
		return nil, w.failure("exited", -1)
	}
	if unready == nil && w.APIServer != nil {
		unready = w.checkAPIServer(ctx)
	}
	if unready != nil {
		w.readySince = time.Time{}
	} else if w.readySince.IsZero() {
		w.readySince = w.Clock.Now()
	}
	return unready, nil
}

// unreachable reports whether a new API server listens at a different address than the one that is probed. Waiting longer would
// only prolong the outage. An API server that listened earlier and now refuses connections has exited. Its restart will show
// that, together with the error in its log.
func (w *watch) unreachable(unready error) bool {
	return w.Component == v1alpha1.ComponentAPIServer && !w.Patient && w.restarts == 0 && !w.listened &&
		errors.Is(unready, syscall.ECONNREFUSED) && w.Clock.Since(w.runSince) > unreachableLimit
}

// loggedFatalError notices a late crash from its fatal log line, about a second before the restart would show it. That second
// matters: an API server ignores SIGTERM while it starts, so a rollback after the restart would have to wait for it to fail
// again.
func (w *watch) loggedFatalError() bool {
	if w.restarts != 0 || w.Clock.Since(w.runSince) < slowStart {
		return false
	}
	if slices.ContainsFunc(w.Logs.lines(w.instance, w.container, w.restarts), klogFatal.MatchString) {
		return w.slowInstance == w.instance
	}
	w.slowInstance = w.instance
	return false
}

func (w *watch) checkAPIServer(ctx context.Context) error {
	if w.Bridge.Close() {
		w.bridgeClosed = w.Clock.Now()
	}
	if w.Clock.Since(w.bridgeClosed) < probeCacheTime {
		return errors.New("the API server on the same node has not reconnected to etcd yet")
	}
	if err := w.APIServer.Check(ctx); err != nil {
		return fmt.Errorf("etcd is running, but the API server on the same node did not become ready again: %w", err)
	}
	return nil
}

// findInstance reports whether the kubelet has created a new instance, which it does only after the old one has terminated.
func (w *watch) findInstance() (appeared bool) {
	instance, restarts, appeared := w.Logs.Newest(w.New, w.container, w.Known)
	if instance != w.instance || restarts != w.restarts {
		w.instance = instance
		w.restarts = restarts
		w.runSince = w.Clock.Now()
		w.listened = false
		w.readySince = time.Time{}
		w.aloneSince = time.Time{}
	}
	return appeared
}

func (w *watch) oldGone(ctx context.Context) bool {
	// On a shared port, the old instance's connections look the same as the temporary API server's, so count only listeners.
	// The touch may then come too early, but no client is waiting for it.
	if w.sharing() {
		return w.probe.Sharers() < 2
	}
	return w.oldProbe == nil || !w.oldProbe.Listens(ctx) && !w.oldProbe.socketsOpen(w.Bridge)
}

// failure returns a Failure that quotes the log of one run. It reads the log now, because the kubelet deletes it soon after a
// rollback.
func (w *watch) failure(what string, run int) Failure {
	secrets := append(staticpod.Secrets(w.New), w.Secrets...)
	return Failure(string(w.Component) + " " + Explain(what, w.Logs.lines(w.instance, w.container, run), secrets))
}

// NotStarted is part of the message about a pod that the kubelet has not created.
const NotStarted = "was not started by the kubelet"
