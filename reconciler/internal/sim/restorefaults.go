package sim

import "time"

// restoreFaults are aimed at the phases of a restore, most of which are over within a second.
var restoreFaults = []choice{
	{"power cut", 6, cutPower},
	{"restore pod killed", 5, killRestorePod},
	{"kubelet restart", 2, restartKubelet},
	{"partition", 3, partition},
	{"full disk", 3, fillDisk},
	{"clock jump", 1, jumpClock},
	{"long outage", 1, causeLongOutage},
}

// planRestoreFaults is called when the user approves a restore.
func (w *world) planRestoreFaults() {
	w.faults.forRestore = pick(w, 0, 2, 4, 4)
	w.faults.damagesRestoredData = w.oneIn(5)
}

// aimFault is called when the node's restore enters a phase. It may make a fault wait for one of the restore pod's next steps.
func (n *node) aimFault() {
	w := n.w
	odds := 1 + 2*len(w.controlPlane())
	if phase := n.restore.current.Phase; phase == "Undoing" || phase == "Resuming" {
		odds = 2 // Few restores get here.
	}
	if w.faults.forRestore > 0 && n.aimed == nil && w.oneIn(odds) {
		w.faults.forRestore--
		n.aimed = &waitingFault{w.choose(restoreFaults), 1 + w.random.IntN(pick(w, 4, 8, 20))}
	}
}

// beforeRestoreStep is called before the restore pod writes or sleeps.
func (c *container) beforeRestoreStep() {
	n, w := c.n, c.n.w
	c.process.Check()
	n.followRestore()
	fault := n.aimed
	if fault == nil {
		return
	}
	fault.steps--
	if fault.steps > 0 {
		return
	}
	n.aimed = nil
	if phase := n.restore.current.Phase; phase != "" {
		w.faults.aimedAt = n
		if w.carryOut("restore fault", fault.choice) {
			w.count("restore fault in "+phase, fault.name)
		}
		w.faults.aimedAt = nil
	}
	c.process.Check()
}

func killRestorePod(w *world) string {
	n := w.victim()
	for _, s := range n.podSlots {
		if c := s.container(); c != nil && c.isRestorePod && c.working {
			c.end(137, "")
			return "the restore pod is killed on " + n.name
		}
	}
	return ""
}

// causeLongOutage keeps a node away for longer than the other nodes wait for it.
func causeLongOutage(w *world) string {
	w.faults.extraOutage = 10 * time.Minute
	defer func() { w.faults.extraOutage = 0 }()
	return pick(w, cutPower, partition)(w)
}
