package sim

import (
	"fmt"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// faults holds the state of the faults that are planned or in progress.
type faults struct {
	// pending counts the starts and ends of faults that are still to come.
	pending int
	waiting map[trigger]*waitingFault
	// struck is the node whose write is triggering a waiting fault at this moment, or nil.
	struck   *node
	flakyAPI int
	// forRestore is how many more faults may be aimed at a restore. aimedAt is the node that one is hitting at this moment, or nil.
	forRestore int
	aimedAt    *node
	// damagesRestoredData keeps the next restored etcd from starting.
	damagesRestoredData bool
	// lostMember is true once a member has been corrupted, lost or replaced. A second one could cost the quorum for good.
	lostMember bool
	// extraOutage is added to the length of an outage.
	extraOutage time.Duration
}

// trigger is a kind of step that a fault can wait for. Most faults wait for a step, because the moments that matter are far too
// short to hit by chance.
type trigger int

const (
	diskWrite trigger = iota
	apiWrite
)

type waitingFault struct {
	choice
	steps int
}

var faultKinds = []choice{
	{"manager killed", 3, killManager},
	{"two managers", 3, letBothLead},
	{"writer killed", 4, killWriter},
	{"power cut", 6, cutPower},
	{"kubelet restart", 1, restartKubelet},
	{"component killed", 2, killComponent},
	{"partition", 3, partition},
	{"clock jump", 2, jumpClock},
	{"full disk", 3, fillDisk},
	{"flaky API", 4, makeAPIFlaky},
}

// lastingFaults do not end by themselves. One seed in eight has one.
var lastingFaults = []choice{
	{"corrupt database", 3, corruptDatabase},
	{"node lost", 3, loseNode},
	{"etcd full", 1, fillEtcd},
	{"certificate expired", 1, expireCertificate},
}

// tryFault tries again a little later if the fault is not possible now, as during a restart of etcd.
func (w *world) tryFault(fault choice, tries int) {
	if !w.carryOut("fault", fault) && tries > 1 {
		w.faultAfter(time.Minute, func() { w.tryFault(fault, tries-1) })
	}
}

func (w *world) planFaults() {
	if w.oneIn(8) {
		w.faultAfter(w.between(30*time.Second, w.user.span+2*time.Minute), func() { w.tryFault(w.choose(lastingFaults), 3) })
	} else if w.seed%20 == 7 { // A member can be corrupted only in a large and healthy cluster, so by chance alone a short run may have none.
		w.faultAfter(time.Minute, func() { w.tryFault(lastingFaults[0], 3) })
	}
	for range pick(w, 0, 1, 2, 2, 3, 3, 4, 6) {
		fault := w.choose(faultKinds)
		w.faultAfter(w.between(0, w.user.span+2*time.Minute), func() {
			on := pick(w, diskWrite, diskWrite, apiWrite)
			if w.oneIn(3) || w.faults.waiting[on] != nil {
				w.carryOut("fault", fault)
				return
			}
			w.faults.waiting[on] = &waitingFault{fault, 1 + w.random.IntN(50)}
			w.faultAfter(3*time.Minute, func() { delete(w.faults.waiting, on) })
		})
	}
}

// stopFaults drops the faults that are still waiting for a restore.
func (w *world) stopFaults() {
	w.note("end", "the faults have stopped")
	w.faults.forRestore = 0
	w.faults.damagesRestoredData = false
	for _, n := range w.nodes {
		n.aimed = nil
	}
}

func (w *world) faultAfter(delay time.Duration, run func()) time.Duration {
	w.faults.pending++
	w.line.After(delay, func() {
		w.faults.pending--
		run()
		w.refreshHealth()
	})
	return delay
}

// beforeStep is called before a writer or a manager on that node takes a step. It triggers the fault that was waiting for this
// step, if there is one.
func (w *world) beforeStep(step trigger, n *node) {
	fault := w.faults.waiting[step]
	if fault == nil {
		return
	}
	fault.steps--
	if fault.steps == 0 {
		delete(w.faults.waiting, step)
		w.faults.struck = n
		w.carryOut("fault", fault.choice)
		w.faults.struck = nil
	}
}

// victim chooses the node that a fault hits. Most often that is the node which is being changed.
func (w *world) victim() *node {
	if w.faults.aimedAt != nil {
		return w.faults.aimedAt
	}
	if w.faults.struck != nil && !w.oneIn(5) {
		return w.faults.struck
	}
	if at := slices.IndexFunc(w.nodes, func(n *node) bool { return len(n.writers()) > 0 }); at >= 0 && w.oneIn(2) {
		return w.nodes[at]
	}
	return pick(w, w.nodes...)
}

// outage chooses how long a fault lasts. Some outages are short, and others are long enough for a Node to count as not Ready.
func (w *world) outage() time.Duration {
	return w.faults.extraOutage + w.between(2*time.Second, pick(w, 20*time.Second, time.Minute, 5*time.Minute))
}

func killManager(w *world) string {
	m := w.managers.holder
	if m == nil || m.loop == nil {
		return ""
	}
	m.kill()
	return m.name + " is killed"
}

func letBothLead(w *world) string {
	w.managers.bothLead++
	lasts := w.faultAfter(w.between(20*time.Second, 90*time.Second), func() {
		w.managers.bothLead--
		w.managers.bothLed = time.Now()
	})
	return fmt.Sprint("both managers believe that they lead, for ", lasts)
}

func killWriter(w *world) string {
	n := w.victim()
	if len(n.writers()) == 0 {
		return ""
	}
	c := pick(w, n.writers()...)
	c.end(137, "")
	return c.name + " is killed on " + n.name
}

func cutPower(w *world) string {
	n := w.victim()
	if !n.powered {
		return ""
	}
	n.cutPower()
	return fmt.Sprintf("%s loses its power for %s", n.name, w.faultAfter(w.outage(), n.boot))
}

func restartKubelet(w *world) string {
	n := w.victim()
	if n.kubelet.pid == 0 {
		return ""
	}
	n.stopKubelet(kubeletRestart)
	return "the kubelet on " + n.name + " is restarted"
}

func killComponent(w *world) string {
	s := pick(w, w.controlPlane()...).listener(pick(w, v1alpha1.Components()...))
	if s == nil {
		return ""
	}
	s.exit(137, "it has run out of memory")
	lasts := w.faultAfter(w.outage(), func() {})
	s.pod.startAt = time.Now().Add(lasts)
	return fmt.Sprintf("%s on %s is down for %s", s.pod.component, s.n.name, lasts)
}

func partition(w *world) string {
	n := w.victim()
	n.cutOff++
	return fmt.Sprintf("%s is cut off for %s", n.name, w.faultAfter(w.outage(), func() { n.cutOff-- }))
}

// jumpClock sets a node's clock forward or back. The fault ends with a second jump, as when the node finds its time server again.
func jumpClock(w *world) string {
	n := w.victim()
	jump := pick(w, 20*time.Second, 3*time.Minute, 2*time.Hour)
	jump = pick(w, jump, -jump)
	n.clockOffset += jump
	w.judge.clockJumped = true
	lasts := w.faultAfter(w.outage(), func() {
		n.clockOffset -= jump
		if jump > 0 {
			w.judge.clockWentBack = time.Now()
		}
	})
	return fmt.Sprintf("the clock of %s is off by %s for %s", n.name, jump, lasts)
}

func fillDisk(w *world) string {
	n := w.victim()
	if n.disk.Full {
		return ""
	}
	n.disk.Full = true
	return fmt.Sprintf("the disk of %s is full for %s", n.name, w.faultAfter(w.outage(), func() { n.disk.Full = false }))
}

func makeAPIFlaky(w *world) string {
	w.faults.flakyAPI++
	lasts := w.faultAfter(w.between(20*time.Second, 2*time.Minute), func() { w.faults.flakyAPI-- })
	return fmt.Sprint("the API refuses requests, reports conflicts and loses answers, for ", lasts)
}
