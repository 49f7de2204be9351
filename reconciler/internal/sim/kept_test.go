package sim

import (
	"maps"
	"slices"
	"testing"
)

// keptSeeds have each found a fault, in the product or in the simulator's checks.
var keptSeeds = map[uint64]string{
	60:   "a power cut lost the journal, whose directory had not been synced",
	95:   "an inspection from a clock that was ahead stayed recent for hours",
	156:  "a reboot during the rollback after a probation",
	237:  "a second manager deleted a live Job, whose plan it had listed too early",
	274:  "a node that lost its role label was Ready during its write",
	299:  "the etcd gate went by an inspection from a clock that was ahead",
	319:  "a probation that began by a clock that was ahead did not end",
	713:  "a standby passed its probation long after Ready, which the check took for unrest",
	774:  "the wait for a node that overrides the encryption flag gave advice that did not help",
	1242: "a hand edit overtook a bad change, which is a cause for a login",
	2184: "a new key waited for nodes that waited for a window, which the check took for no cause",
	2570: "a writer whose plan was deleted could not start after a reboot, and status did not say so",
	2938: "a new adoption kept an earlier flag, which the check took for a torn write",
	4641: "a guard asked the user to mention an adopted flag, which the modelled user never did",
	4792: "an Operation that waited for a held node changed its message at every inspection",
	5536: "a clock that went back put off the end of a probation, which the check took for unrest",
	6123: "a writer whose plan was deleted had stopped the kubelet before that reported it as running, and was given up",
	6273: "a node that lost its record and its role label gave up the slot during its write",
	6282: "after an outage, the last API server was restarted while another's mirror pod was still Ready",
	7372: "two API servers kept failing in turn, and the check took the repair of one for a loss",
	9155: "the manager corrected times from a clock that had been ahead, which the check took for unrest",
	9824: "an undo left an upgrade waiting for the user to install a kubelet, which the check did not know as a cause",
}

func TestKeptSeeds(t *testing.T) {
	for _, seed := range slices.Sorted(maps.Keys(keptSeeds)) {
		t.Run(keptSeeds[seed], func(t *testing.T) { requireNoViolation(t, Run(t, seed)) })
	}
}
