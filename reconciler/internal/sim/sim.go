// Package sim is a deterministic simulator of a cluster. It runs the real loop, the real writer, and the real recovery,
// restore and rescue pods among modelled kubelets, components, disks and users, and checks the operator's promises after every event. Only
// tests import it. docs/failures.md says what it does not model.
package sim

import (
	"fmt"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// Outcome is the result of playing one seed.
type Outcome struct {
	Seed uint64
	// Violation is empty if every promise held.
	Violation string
	// Digest is the digest of the whole trace.
	Digest string
	// Tally counts what happened, under names such as "fault: power cut".
	Tally map[string]int
	Trace []string `json:"-"`
}

// startOfTime is when every seed begins. The year matters, because a restore derives its revision from the clock.
var startOfTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Run plays one seed. It replaces the process's source of random bytes, so tests that call it cannot be parallel.
func Run(t *testing.T, seed uint64) Outcome { return run(t, seed, (*world).play) }

func run(t *testing.T, seed uint64, play func(*world)) Outcome {
	prepareOnce(t)
	outcome := Outcome{Seed: seed}
	t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		synctest.Test(t, func(*testing.T) {
			time.Sleep(time.Until(startOfTime))
			w := newWorld(seed)
			play(w)
			outcome.Violation = w.violation
			outcome.Tally = w.tally
			outcome.Trace = w.trace
		})
	})
	outcome.Digest = digest.Of(outcome.Trace...)
	return outcome
}

// playing is the world that is being played now. The loop writes to the process's global logger, which passes each line to this
// world.
var playing *world

var prepared sync.Once

// prepareOnce sets up the logger and the certificates that all seeds share. The certificates come from a fixed seed, so that they
// do not depend on which seed is played first.
func prepareOnce(t *testing.T) {
	prepared.Do(func() {
		log.SetLogger(funcr.New(func(_, line string) { playing.logged(line) }, funcr.Options{LogInfoLevel: new("")}))
		t.Run("certificates", func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, 0)
			synctest.Test(t, func(*testing.T) {
				time.Sleep(time.Until(startOfTime))
				certificateFiles = makeCertificates()
			})
		})
	})
}

// must panics on an error. Use it only for errors that a mistake in the simulator would cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
