// Package instance watches the kubelet replace a static pod, from the node and with no API server.
package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	// startLimit is how long the kubelet has to start a pod once the old one is gone. One that it has rejected, or
	// whose volume is missing, leaves no trace but this.
	startLimit = 2 * time.Minute
	// slowStart is longer than a pod lives that a touch has overtaken, which may end with a fatal line through no fault of its own.
	slowStart = 15 * time.Second
	// unreachableLimit is how long an API server may run without listening where it is probed. It opens its port before it
	// reads any data, so the size of the cluster makes no difference.
	unreachableLimit = 40 * time.Second
)

// touchTimes says when to write a fresh nonce, counted from when the old process went, for as long as nothing starts.
//
// The kubelet blocks a new pod while the old one ends, and looks again only 10 to 15 s later. A fresh nonce gets it
// going at once. But it then deletes the old mirror pod first, and an API server without its etcd lets that request
// hang for 34 s. A touch in that time starts the wait again, so etcd gets no second one until it must be over.
func touchTimes(component v1alpha1.Component) []time.Duration {
	if component == v1alpha1.ComponentEtcd {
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
	// Old may be nil, where its manifest is not known. It is then looked for at the address of New.
	Old, New *corev1.Pod
	NodeIP   string
	Logs     Logs
	// APIServer, if set, must be ready too. An etcd can pass its own probe and yet lock its only client out.
	APIServer *Probe
	// Bridge, if set, keeps that API server going. It is closed once the new etcd is ready.
	Bridge *Bridge
	// Known are the Instances from before the write.
	Known []string
	Wait  plan.Wait
	// Patient keeps waiting through crashes. It is for a rollback, which has nothing better to go back to.
	Patient bool
	// StandIn, if set, is started where the kubelet will not start New.
	StandIn *StandIn
	// Secrets are hidden in a Failure, besides those of New itself.
	Secrets []string
	Clock   machine.Clock
	Network machine.Network
	// Answers, if set, is called whenever the new instance takes a connection.
	Answers func()
	// Tick is called at every look, and may end the wait with an error. With touch set it writes a fresh nonce.
	Tick func(touch bool) error
}

// Await returns once the old instance is gone and the new one has been ready for MinReady, with its hash if the logs
// tell that and the kubelet is bound to find it Ready too. It returns a Failure if the new one crashes or takes too long.
func (r Replacement) Await(ctx context.Context) (hash string, _ error) {
	c, err := staticpod.Container(r.New, string(r.Component))
	if err != nil {
		return "", Failure(err.Error())
	}
	w := &watch{Replacement: r, container: c.Name, logged: r.Logs.Usable()}
	w.probe, err = NewProbe(r.Network, r.New, r.Component, r.NodeIP)
	if err != nil {
		return "", Failure(err.Error())
	}
	w.oldProbe, _ = NewProbe(r.Network, cmp.Or(r.Old, r.New), r.Component, r.NodeIP) // with none, the old one counts as gone
	deadline := r.Clock.Now().Add(r.Wait.Timeout.Duration)
	for {
		unready, err := w.look(ctx)
		switch now := r.Clock.Now(); {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil:
			return "", err
		case unready == nil && now.Sub(w.readySince) >= w.Wait.MinReady.Duration:
			if !w.sharing() {
				if willBeReady(ctx, r.Network, r.New, r.Component, r.NodeIP) {
					hash = w.instance[strings.LastIndex(w.instance, "_")+1:]
				}
				return hash, nil
			}
			// It has only to answer once more, where nothing else can have.
			w.standDown()
			w.Wait.MinReady.Duration = 0
			deadline = now.Add(r.Wait.Timeout.Duration)
		case unready != nil && now.After(deadline) && !w.standingIn(now):
			return "", w.failure(fmt.Sprintf("was not ready within %s (%v)", r.Wait.Timeout.Duration, unready), w.restarts)
		}
		r.Clock.Sleep(pollInterval)
	}
}

type watch struct {
	Replacement
	container       string
	logged          bool
	probe, oldProbe *Probe

	gone       time.Time
	touches    int
	answered   bool
	instance   string
	restarts   int
	runSince   time.Time
	readySince time.Time

	// listened is true once the current run has not refused a probe.
	listened bool
	// stoodIn and stoodDown are when the stand-in came and went, and nudged when it last led to a touch.
	stoodIn, stoodDown, nudged time.Time
	// alone is since when the port has lacked a second listener.
	alone time.Time
	// slow is the last instance that was seen to outlive slowStart.
	slow string
	// unbridged is when the Bridge was closed.
	unbridged time.Time
}

// look returns why the new instance is not ready yet, or an error that ends the wait.
func (w *watch) look(ctx context.Context) (unready, err error) {
	if !w.logged && !w.answered && !w.gone.IsZero() {
		w.answered = w.probe != nil && w.probe.Listens(ctx)
	}
	appeared := w.findInstance() || w.answered
	bridging := w.Bridge.tend(ctx, w.Clock.Now(), appeared || w.touches > 0 || w.Patient)
	if appeared && w.Answers != nil && (w.probe == nil || w.probe.Listens(ctx)) {
		w.Answers()
	}
	if !appeared && w.gone.IsZero() && w.oldGone(ctx) {
		w.gone = w.Clock.Now()
	}
	if appeared && !w.gone.IsZero() {
		w.gone = w.Clock.Now() // a pod that a touch has overtaken is begun all the same, and its directory goes again
	}
	waiting, times := !appeared && !w.gone.IsZero(), touchTimes(w.Component)
	// Without logs nothing shows that a pod is starting, so a second touch could end it.
	touch := waiting && !bridging && w.touches < len(times) && (w.logged || w.touches == 0) && w.Clock.Since(w.gone) >= times[w.touches]
	if touch {
		w.touches++
	}
	if err := w.Tick(w.tendStandIn(ctx, appeared) || touch); err != nil {
		return nil, err
	}
	switch {
	case w.restarts > 0 && !w.Patient:
		return nil, w.failure("exited", w.restarts-1)
	case waiting && w.logged && !w.Patient && w.Clock.Since(w.gone) > startLimit && !w.standingIn(w.Clock.Now()):
		return nil, w.failure("was not started by the kubelet, whose log says why (a missing host path, say, or a Pod that it rejects)", -1)
	case !appeared && w.gone.IsZero():
		unready = errors.New("the kubelet did not stop the old instance")
	case w.logged && w.restarts < 0:
		unready = errors.New("the kubelet did not start it")
	case !appeared:
		unready = fmt.Errorf("nothing listens on its port, and %s tells nothing", w.Logs.Dir)
	case w.Clock.Since(w.stoodDown) < standInShutdown:
		unready = errors.New("its stand-in may still answer")
	case w.sharing():
		unready = w.checkBesideStandIn(ctx)
	case w.probe != nil:
		unready = w.probe.Check(ctx)
		w.listened = w.listened || !errors.Is(unready, syscall.ECONNREFUSED)
	}
	if unready != nil && !w.Patient && w.gaveUp() {
		return nil, w.failure("exited", w.restarts)
	}
	if w.unreachable(unready) {
		return nil, w.failure(fmt.Sprintf("has been running for %s, but cannot be reached (%v)", unreachableLimit, unready), -1)
	}
	// With logs, the restart that follows tells the same, and the last words are complete by then.
	if !w.logged && !w.Patient && !w.readySince.IsZero() && errors.Is(unready, syscall.ECONNREFUSED) {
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

// unreachable is true for a new API server that listens elsewhere than it is probed. Waiting longer would only prolong the
// outage. One that has listened and then refuses has exited, and its restart will show that with its last words.
func (w *watch) unreachable(unready error) bool {
	return w.Component == v1alpha1.ComponentAPIServer && !w.Patient && w.restarts == 0 && !w.listened &&
		errors.Is(unready, syscall.ECONNREFUSED) && w.Clock.Since(w.runSince) > unreachableLimit
}

// gaveUp tells of a slow crash a second before the restart would. An API server ignores SIGTERM while it starts, so a
// rollback that came after the restart would have to wait for it to fail once more.
func (w *watch) gaveUp() bool {
	if w.restarts != 0 || w.Clock.Since(w.runSince) < slowStart {
		return false
	}
	if slices.ContainsFunc(w.Logs.lines(w.instance, w.container, w.restarts), klogFatal.MatchString) {
		return w.slow == w.instance
	}
	w.slow = w.instance
	return false
}

func (w *watch) checkAPIServer(ctx context.Context) error {
	if w.Bridge.Close() {
		w.unbridged = w.Clock.Now()
	}
	if w.Clock.Since(w.unbridged) < bridgeEcho {
		return errors.New("the API server beside it has yet to come back to it")
	}
	if err := w.APIServer.Check(ctx); err != nil {
		return fmt.Errorf("it runs, but the API server beside it did not come back: %w", err)
	}
	return nil
}

// findInstance reports whether the kubelet has begun a new instance, which it does only once the old one has ended.
func (w *watch) findInstance() (appeared bool) {
	instance, restarts, appeared := w.Logs.Newest(w.New, w.container, w.Known)
	if instance != w.instance || restarts != w.restarts {
		w.instance = instance
		w.restarts = restarts
		w.runSince = w.Clock.Now()
		w.listened = false
		w.readySince = time.Time{}
		w.alone = time.Time{}
	}
	return appeared
}

func (w *watch) oldGone(ctx context.Context) bool {
	if w.sharing() { // its other sockets cannot be told from the stand-in's, and no client waits for the touch
		return w.probe.Sharers() < 2
	}
	return w.oldProbe == nil || !w.oldProbe.Listens(ctx) && !w.oldProbe.socketsOpen(w.Bridge)
}

// failure quotes the output of one run. It is read now, since the kubelet deletes it soon after a rollback.
func (w *watch) failure(what string, run int) Failure {
	secrets := append(staticpod.Secrets(w.New), w.Secrets...)
	return Failure(string(w.Component) + " " + Explain(what, w.Logs.lines(w.instance, w.container, run), secrets))
}
