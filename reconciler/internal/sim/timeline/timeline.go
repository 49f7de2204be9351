// Package timeline runs events and processes one at a time, in an order that depends on nothing but their times.
//
// It must run inside a testing/synctest bubble. In a bubble, time passes only when the timeline advances it, and the
// timeouts of the code under test follow that time.
package timeline

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"sort"
	"testing/synctest"
	"time"
)

// Timeline holds the events that are still to come.
type Timeline struct {
	// AfterEach is called after every event.
	AfterEach func()

	// events are sorted by time in reverse, so that the next event is the last element.
	events    []event
	processes []*Process
}

type event struct {
	at  time.Time
	run func()
}

// After schedules an event. Events with the same time run in the order in which they were scheduled.
func (t *Timeline) After(delay time.Duration, run func()) {
	at := time.Now().Add(delay)
	i := sort.Search(len(t.events), func(i int) bool { return !t.events[i].at.After(at) })
	t.events = slices.Insert(t.events, i, event{at, run})
}

// Step runs the next event.
func (t *Timeline) Step() {
	next := t.events[len(t.events)-1]
	t.events = t.events[:len(t.events)-1]
	if delay := time.Until(next.at); delay > 0 {
		time.Sleep(delay)
		synctest.Wait() // A timeout that ends at this very moment takes effect first.
	}
	next.run()
	t.AfterEach()
}

// Close unwinds the processes that have not ended.
func (t *Timeline) Close() {
	for _, p := range t.processes {
		p.Kill()
		p.stop()
	}
}

// Process is ordinary code that lets time pass by calling Sleep.
type Process struct {
	timeline *Timeline
	yield    func(struct{}) bool
	resume   func()
	stop     func()
	dead     bool
	// parent is the process that waits for this one, or nil.
	parent *Process
}

// killed is the panic that unwinds a process.
type killed struct{}

// Go starts a process at the current time, after the events that are already scheduled for this time.
func (t *Timeline) Go(run func()) *Process {
	p := &Process{timeline: t}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
			}
		}()
		p.yield = yield
		p.Check()
		run()
	})
	p.resume = func() { next() }
	p.stop = stop
	t.processes = append(t.processes, p)
	t.After(0, p.resume)
	return p
}

// Sleep lets other events run until the delay has passed. Only the process itself may call it.
func (p *Process) Sleep(delay time.Duration) {
	p.Check()
	p.timeline.After(delay, p.resume)
	p.yield(struct{}{})
	p.Check()
}

// Fork runs that many processes, and returns when all of them have ended. They are killed with their parent. Only the parent
// itself may call it.
func (p *Process) Fork(count int, run func(child *Process)) {
	p.Check()
	left := count
	for range count {
		var child *Process
		child = p.timeline.Go(func() {
			defer func() {
				left--
				if left == 0 {
					p.timeline.After(0, p.resume)
				}
			}()
			child.parent = p
			child.Check()
			run(child)
		})
	}
	p.yield(struct{}{})
	p.Check()
}

// Kill ends the process at its next call of Check or Sleep.
func (p *Process) Kill() { p.dead = true }

// Check unwinds a process that was killed, and so does not return in one. Every function through which a process acts on the
// world calls Check first, so that not even the deferred calls of a killed process have any effect.
func (p *Process) Check() {
	if p.dead || p.parent != nil && p.parent.dead {
		panic(killed{})
	}
}
