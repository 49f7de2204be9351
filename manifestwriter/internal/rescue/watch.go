package rescue

import (
	"cmp"
	"time"
)

const (
	// steadyAfter is how long a component has to be healthy before its failure counts as over. Without that wait, a component that
	// works for a minute between two crashes would never be failing for long.
	steadyAfter = 2 * time.Minute
	// enoughCrashes shows that a component cannot keep running. One crash may be an accident.
	enoughCrashes = 2
	// longWithoutPeers is how long an etcd has to run without being healthy before it counts as waiting for its peers.
	longWithoutPeers = 30 * time.Second
)

// run identifies one run of a static pod's container. It is empty if the kubelet's logs show none.
type run struct {
	instance string
	restarts int
}

// sighting is what one look at a component has found.
type sighting struct {
	at time.Time
	// state is a digest of the manifest and its files.
	state   string
	run     run
	healthy bool
	// excused is true if something else explains why the component would fail, as an etcd with no quorum does for an API server.
	excused bool
	// lacksPeers is true for an etcd that is running, but is not healthy.
	lacksPeers bool
}

// watch follows one component since its manifest or one of its files last changed.
type watch struct {
	last sighting
	// earlierRun is the run from before that change, which has not loaded it.
	earlierRun                 run
	healthySince, failingSince time.Time
	// withoutPeersSince is set while the current run lacks its peers.
	withoutPeersSince time.Time
	// crashes counts the runs that have ended by their own fault. atFault is true if the current run's end would count.
	crashes int
	atFault bool
}

func (w *watch) see(s sighting) {
	// After the clock has gone back, the times that the watch has noted mean nothing.
	if s.state != w.last.state {
		*w = watch{earlierRun: w.last.run, last: sighting{run: w.last.run}}
	} else if s.at.Before(w.last.at) {
		w.forgetFailure()
		w.healthySince = time.Time{}
	}
	if s.run != w.last.run {
		w.seeNewRun(s)
	}
	switch {
	case s.healthy:
		w.healthySince = cmp.Or(w.healthySince, s.at)
		w.atFault = true
	case s.excused:
		w.healthySince = time.Time{}
		w.forgetFailure()
	default:
		w.healthySince = time.Time{}
		w.failingSince = cmp.Or(w.failingSince, s.at)
	}
	w.seePeers(s)
	w.last = s
	if w.healthyFor(steadyAfter) {
		w.failingSince = time.Time{}
		w.crashes = 0
	}
}

// seePeers excuses the end of a run that waits for its peers. The kubelet kills it once its startup probe has failed for long enough.
func (w *watch) seePeers(s sighting) {
	if !s.lacksPeers {
		w.withoutPeersSince = time.Time{}
		return
	}
	w.withoutPeersSince = cmp.Or(w.withoutPeersSince, s.at)
	if s.at.Sub(w.withoutPeersSince) >= longWithoutPeers {
		w.atFault = false
	}
}

func (w *watch) seeNewRun(s sighting) {
	if s.run.instance == w.last.run.instance && w.atFault && !w.last.lacksPeers {
		w.crashes++
	}
	// A run that was already there at the first look may have failed for a reason that has passed.
	w.atFault = w.last.run != run{}
	w.healthySince = time.Time{}
}

func (w *watch) forgetFailure() {
	w.failingSince = time.Time{}
	w.crashes = 0
	w.atFault = false
}

func (w *watch) healthyFor(duration time.Duration) bool {
	return w.last.healthy && w.last.at.Sub(w.healthySince) >= duration
}

// failingFor is true if the component is down now, and has not been steadily healthy for that long.
func (w *watch) failingFor(duration time.Duration) bool {
	return !w.last.healthy && !w.failingSince.IsZero() && w.last.at.Sub(w.failingSince) >= duration
}

// keepsCrashing shows that the cause of a failure is on this node. A slow start, a partition and a kubelet's back-off after an
// earlier outage all look different.
func (w *watch) keepsCrashing() bool { return w.crashes >= enoughCrashes }

// loaded reports whether the current run has started since the manifest or its files changed.
func (w *watch) loaded() bool { return w.last.run != w.earlierRun || w.last.run == run{} }
