// Package wave decides which workers may be changed at the same time. It reads nothing and changes nothing.
//
// No wave is stored. Each pass works it out again from what has happened on the nodes, so a new manager continues where the last one
// stopped.
package wave

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/phrase"
)

// These limit a wave whatever the spec allows. Every pass reads all Jobs of a wave, and makes several requests for each task of an
// upgrade.
const (
	Largest          = 500
	LargestOfUpgrade = 100
)

// Limit returns how many workers may be unavailable, or 0 if spec.rollout.maxUnavailableWorkers is not set.
func Limit(policy v1alpha1.Rollout, workers int) int {
	if policy.MaxUnavailableWorkers == nil {
		return 0
	}
	// The CRD has validated the value. An error would give 0, and so the smallest limit.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(policy.MaxUnavailableWorkers, workers, false)
	return max(1, limit)
}

// Change is one change of one worker.
type Change struct {
	Node  string
	Pools []string
	// What is the same for all workers that get the same configuration, or the same version.
	What string
}

// kind identifies the changes that vouch for each other: the same change on workers of the same pools.
type kind struct{ what, pools string }

func (c Change) kind() kind { return kind{c.What, strings.Join(c.Pools, " ")} }

type changeInPool struct{ what, pool string }

// pools treats the workers that are in no pool as one more pool.
func (c Change) pools() []string {
	if len(c.Pools) == 0 {
		return []string{""}
	}
	return c.Pools
}

// Wave is the workers that are being changed, and what is known about their changes.
type Wave struct {
	limit, largest int
	// unavailable says why each of those workers counts against the limit.
	unavailable map[string]string
	members     map[string]bool
	// succeeded and running count the workers for each kind of change.
	succeeded, running map[kind]int
	// trying has the pools in which a member is trying a change that has not succeeded there yet.
	trying map[string]bool
	// first has the worker that a change has already reached in a pool, if it has not succeeded there.
	first map[changeInPool]string
	// doubt describes such a worker, if it has kept the change.
	doubt string
	// began is when the first member started. lastEnd is when a change last ended.
	began, lastEnd time.Time
	closed         bool
}

// New returns an empty wave.
func New(limit, largest int) *Wave {
	return &Wave{
		limit: limit, largest: largest, unavailable: map[string]string{}, members: map[string]bool{},
		succeeded: map[kind]int{}, running: map[kind]int{}, trying: map[string]bool{}, first: map[changeInPool]string{},
	}
}

// Clone returns a copy that shares nothing with the original.
func (w *Wave) Clone() *Wave {
	clone := *w
	clone.unavailable = maps.Clone(w.unavailable)
	clone.members = maps.Clone(w.members)
	clone.succeeded = maps.Clone(w.succeeded)
	clone.running = maps.Clone(w.running)
	clone.trying = maps.Clone(w.trying)
	clone.first = maps.Clone(w.first)
	return &clone
}

// The reasons why a worker outside the wave counts against the limit.
const (
	NotReady  = "is not Ready"
	Upgrading = "is being upgraded"
	Changing  = "is being changed"
)

// Unavailable counts a worker against the limit.
func (w *Wave) Unavailable(node, why string) {
	if w.unavailable[node] == "" {
		w.unavailable[node] = why
	}
}

// Succeeded records a change that has passed its checks. Record all of these before any other change.
func (w *Wave) Succeeded(c Change) { w.succeeded[c.kind()]++ }

// HasSucceeded reports whether the same change has succeeded on a worker of the same pools.
func (w *Wave) HasSucceeded(c Change) bool { return w.succeeded[c.kind()] > 0 }

// Ended records when a change ended, however it did.
func (w *Wave) Ended(at time.Time) {
	if at.After(w.lastEnd) {
		w.lastEnd = at
	}
}

// Close keeps workers from joining, because the last wave is still being checked.
func (w *Wave) Close() { w.closed = true }

// GoesFirst keeps the other workers of the same pools from trying a change that has not succeeded there. It is for a worker that
// has tried the change without success, so that trying again does not spread the change.
func (w *Wave) GoesFirst(c Change) {
	for _, pool := range c.pools() {
		if key := (changeInPool{c.What, pool}); !w.HasSucceeded(c) && w.first[key] == "" {
			w.first[key] = c.Node
		}
	}
}

// InDoubt is like GoesFirst, for a worker that has kept the change but has not been shown to work since. why completes a sentence
// about the worker.
func (w *Wave) InDoubt(c Change, why string) {
	w.GoesFirst(c)
	if !w.HasSucceeded(c) && w.doubt == "" {
		w.doubt = fmt.Sprintf("%s was the first worker of its pool to get this change, and now %s, so the change may be the cause. "+
			"Fix that worker, or add it to spec.rollout.excludeNodes", c.Node, why)
	}
}

// Running records a member that an earlier pass has started.
func (w *Wave) Running(c Change, since time.Time) {
	if w.began.IsZero() || since.Before(w.began) {
		w.began = since
	}
	w.Add(c)
}

// Add makes a change a member of the wave.
func (w *Wave) Add(c Change) {
	w.members[c.Node] = true
	w.running[c.kind()]++
	w.Unavailable(c.Node, Changing)
	for _, pool := range c.pools() {
		w.trying[pool] = w.trying[pool] || !w.HasSucceeded(c)
	}
}

// Admits reports whether a change may join the wave.
//
// Starting a large wave takes several passes, so a wave takes new members until one of its members has ended. Each kind of change
// gets one more place than it has successes, which makes waves of 1, 2, 4 and so on.
func (w *Wave) Admits(c Change) bool {
	switch {
	case w.closed, !w.began.IsZero() && w.lastEnd.After(w.began):
		return false
	case w.members[c.Node], len(w.members) >= min(w.limit, w.largest), w.unavailable[c.Node] == "" && len(w.unavailable) >= w.limit:
		return false
	case w.HasSucceeded(c):
		return w.running[c.kind()] <= w.succeeded[c.kind()]
	}
	return !slices.ContainsFunc(c.pools(), func(pool string) bool {
		first := w.first[changeInPool{c.What, pool}]
		return w.trying[pool] || first != "" && first != c.Node
	})
}

// Blocked says why no wave can begin until workers outside it are available again, or returns "".
func (w *Wave) Blocked() string {
	const mostNamed = 3
	if len(w.members) > 0 {
		return ""
	}
	if len(w.unavailable) < w.limit {
		return w.doubt
	}
	var causes []string
	for _, node := range slices.Sorted(maps.Keys(w.unavailable)) {
		causes = append(causes, node+" "+w.unavailable[node])
	}
	return fmt.Sprintf("too many workers are unavailable (%s), and spec.rollout.maxUnavailableWorkers allows only %d. "+
		"Wait for them, or raise the limit. If a worker will stay down, add it to spec.rollout.excludeNodes", phrase.Some(causes, mostNamed), w.limit)
}
