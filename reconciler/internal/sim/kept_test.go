package sim

import (
	"maps"
	"slices"
	"testing"
)

// keptSeeds are seeds that once found a bug, in the product or in the simulator's checks. Each has a description of that bug.
var keptSeeds = map[uint64]string{
	60:   "a power cut lost the journal, whose directory had not been synced",
	95:   "an inspection counted as recent for hours, because its time came from a clock that was ahead",
	156:  "the node rebooted during the rollback that followed a failed probation",
	237:  "a second manager deleted a running Job, because it had listed the Secrets with the requests too early",
	274:  "a node that lost its role label was Ready during its write",
	299:  "the etcd precondition relied on an inspection whose time came from a clock that was ahead",
	319:  "a probation did not end, because its start time came from a clock that was ahead",
	713:  "a standby controller manager passed its probation long after Ready, and the simulator expected no more writes",
	774:  "status gave useless advice while the rollout waited for a node that overrides the encryption flag",
	944:  "a recovery pod finished after its back-off, and the simulator expected no more writes",
	1242: "a hand edit during a bad change prevented its rollback, which is a valid cause for a login",
	1535: "two power cuts outlasted the time limit of a rehearsal, and the simulator did not accept that as a cause",
	1978: "a node rolled back a change whose result a full disk had kept out of the journal, and status blamed a hand edit",
	2184: "a new key waited for nodes that waited for a window, and the simulator did not accept that as a cause",
	2570: "a writer whose request was deleted could not start after a reboot, and status did not say so",
	2938: "a new adoption kept an earlier flag, and the simulator mistook that for a half-finished write",
	4065: "a restore waited for hours for an etcd that did not start, because the node's clock went back",
	4641: "a guard asked the user to put an adopted flag into the spec, and the modelled user never did",
	4792: "an Operation that waited for a held node changed its message at every inspection",
	5536: "a clock that went back delayed the end of a probation, and the simulator expected no more writes",
	6123: "the manager gave up a writer whose request was deleted, as the writer had stopped the kubelet before its pod showed as running",
	6273: "a node that lost its node record and its role label released the writer slot during its write",
	6282: "after an outage, the last API server was restarted because the mirror pod of another one was still Ready",
	7372: "two API servers kept failing in turn, and the simulator mistook the repair of one for the loss of a working server",
	9155: "the manager corrected times from a clock that had been ahead, and the simulator expected no more writes",
	9824: "an undo left an upgrade waiting for the user to install a kubelet, and the simulator did not accept that as a cause",

	2000384: "the rescue pod blamed the API server, because it had not read the certificates since one was replaced by an expired one",
	2000747: "etcd failed just after the rescue pod had become ready, and the pod did not know the other nodes yet",
	2001893: "the removal of a dead member waited for a trial, whose rollback waited for that removal",
	2003768: "after a restore and a partition, the rescue pod took a manifest that it had not recorded yet for an edited one",
	2004834: "a trial of etcd was rolled back while a member was being replaced",
	2005711: "a remedy that a full disk had stopped counted as tried",
	2005895: "a change was made again just after the rescue pod had undone it, and the pod did not act a second time",
	2007275: "after a reboot the kubelet kept restarting the pod of a bad manifest that the rescue pod had replaced",

	3000071: "the way back from a continued rotation could not work, and status did not say how to finish the rotation",
	3000216: "every pass on the way back from a rotation rewrote the status of the task that the abort had cut off",
	3000231: "an aborted rotation kept its turn from the replacement of a member, and the modelled user did not pause it",
	3000520: "a worker that joined during a rotation and was then excluded kept both CAs, and the simulator did not accept that",
	3001305: "without waves, a kubelet setting that was rolled back for lack of a check result was tried on another worker next",
	3007030: "after a NodeConfiguration was deleted, Ready named a wait for a new encryption key, and not the stopped rollout behind it",
}

func TestKeptSeeds(t *testing.T) {
	for _, seed := range slices.Sorted(maps.Keys(keptSeeds)) {
		t.Run(keptSeeds[seed], func(t *testing.T) { requireNoViolation(t, Run(t, seed)) })
	}
}

// The seeds that `make sim` plays by default have no rescue pods.
func TestKeptSeedsWithRescuePods(t *testing.T) {
	for offset := range uint64(6) {
		requireNoViolation(t, Run(t, firstRescueSeed+offset))
	}
}

// Nor do they change an authority.
func TestKeptSeedsWithChangesOfAuthorities(t *testing.T) {
	for offset := range uint64(5) {
		requireNoViolation(t, Run(t, firstAuthoritySeed+offset))
	}
}

// Nor do they have pools.
func TestKeptSeedsWithPools(t *testing.T) {
	for offset := range uint64(8) {
		requireNoViolation(t, Run(t, firstPoolSeed+offset))
	}
}
