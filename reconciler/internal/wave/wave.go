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
)

// Largest limits a wave whatever the spec allows, because every pass reads all Jobs of the wave.
const Largest = 500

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

// pools treats the workers that are in no pool as one more pool.
func (c Change) pools() []string {
	if len(c.Pools) == 0 {
		return []string{""}
	}
	return c.Pools
}

// Wave is the workers that are being changed, and what is known about their changes.
type Wave struct {
	limit int
	// unavailable says why each of those workers counts against the limit.
	unavailable map[string]string
	members     map[string]bool
	// succeeded and running count the workers for each kind of change.
	succeeded, running map[kind]int
	// first has, for each pool, the worker that tries a change which has not succeeded in that pool yet.
	first map[string]string
	// began is when the first member started. lastEnd is when a change last ended.
	began, lastEnd time.Time
	closed         bool
}

// New returns an empty wave.
func New(limit int) *Wave {
	return &Wave{
		limit: limit, unavailable: map[string]string{}, members: map[string]bool{},
		succeeded: map[kind]int{}, running: map[kind]int{}, first: map[string]string{},
	}
}

// Clone returns a copy that shares nothing with the original.
func (w *Wave) Clone() *Wave {
	clone := *w
	clone.unavailable = maps.Clone(w.unavailable)
	clone.members = maps.Clone(w.members)
	clone.succeeded = maps.Clone(w.succeeded)
	clone.running = maps.Clone(w.running)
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
		if !w.HasSucceeded(c) && w.first[pool] == "" {
			w.first[pool] = c.Node
		}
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
	w.GoesFirst(c)
}

// Admits reports whether a change may join the wave.
//
// Starting a large wave takes several passes, so a wave takes new members until one of its members has ended. Each kind of change
// gets one more place than it has successes, which makes waves of 1, 2, 4 and so on.
func (w *Wave) Admits(c Change) bool {
	switch {
	case w.closed, !w.began.IsZero() && w.lastEnd.After(w.began):
		return false
	case w.members[c.Node], len(w.members) >= min(w.limit, Largest), w.unavailable[c.Node] == "" && len(w.unavailable) >= w.limit:
		return false
	case w.HasSucceeded(c):
		return w.running[c.kind()] <= w.succeeded[c.kind()]
	}
	return !slices.ContainsFunc(c.pools(), func(pool string) bool { return w.first[pool] != "" && w.first[pool] != c.Node })
}

// Blocked says why no wave can begin until workers outside it are available again, or returns "".
func (w *Wave) Blocked() string {
	const mostNamed = 3
	if len(w.members) > 0 || len(w.unavailable) < w.limit {
		return ""
	}
	var causes []string
	for _, node := range slices.Sorted(maps.Keys(w.unavailable))[:min(len(w.unavailable), mostNamed)] {
		causes = append(causes, node+" "+w.unavailable[node])
	}
	if more := len(w.unavailable) - mostNamed; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("spec.rollout.maxUnavailableWorkers allows only %d, and that many workers are unavailable already (%s). "+
		"Wait for them, raise the limit, or add a worker that stays down to spec.rollout.excludeNodes", w.limit, strings.Join(causes, ", "))
}
