package sim

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// firstRescueSeed is the first of the seeds in which the user enables the rescue pod. Below it, no seed does. From
// firstAuthoritySeed on, every second one does, unless it has pools.
const firstRescueSeed = 2_000_000

// The promises about the rescue pod.
const (
	rescueHasCause = "the rescue pod acts only on a real fault of its node"
	rescueRepairs  = "with the rescue pod, a login is needed only for a listed cause"
)

const (
	kubeletConf   = kubeadm.Dir + "/kubelet.conf"
	bootstrapFile = kubeadm.Dir + "/bootstrap-kubelet.conf"
)

func (w *world) hasRescue() bool {
	return w.seed >= firstRescueSeed && (w.seed < firstAuthoritySeed || w.seed%2 == 1) && !w.hasPools()
}

func (w *world) enableRescue() {
	w.note("user", "enables the rescue pod")
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) { config.Spec.Rescue.Enabled = true })
}

func serverURL(address string) string { return "https://" + address + ":6443" }

// kubeletServer returns the node whose API server kubelet.conf names. It is nil on a worker, which uses the load balancer.
func (n *node) kubeletServer() *node {
	server, _ := pki.Server(n.disk.Get(kubeletConf))
	all := slices.Concat(n.w.controlPlane(), n.w.gone)
	if at := slices.IndexFunc(all, func(other *node) bool { return serverURL(other.address) == server }); at >= 0 {
		return all[at]
	}
	return nil
}

// rescueHistory is what the simulator has seen of one node's rescue pod.
type rescueHistory struct {
	// file is the content that record was read from.
	file   []byte
	record struct {
		Verified map[v1alpha1.Component][]struct{}
		Actions  []v1alpha1.RescueAction
	}
	// seen has the ID and the outcome of each action that has been counted.
	seen []string
}

// followRescue is called when the rescue pod's record may have changed.
func (n *node) followRescue() {
	w, h := n.w, &n.rescue
	file := n.disk.Get(effective.StateDir + "/rescue.json")
	if bytes.Equal(file, h.file) {
		return
	}
	*h = rescueHistory{file: file, seen: h.seen}
	if file != nil && json.Unmarshal(file, &h.record) != nil {
		w.violate(wholeFiles, "the rescue pod's record on %s is truncated", n.name)
	}
	for _, action := range h.record.Actions {
		if slices.Contains(h.seen, action.ID+string(action.Outcome)) {
			continue
		}
		h.seen = append(h.seen, action.ID+string(action.Outcome))
		w.judge.worked = time.Now()
		w.judge.recovered = time.Now()
		if action.Outcome == "" {
			n.checkRescueHasCause(action)
			continue
		}
		w.count("rescue "+string(action.Remedy), string(action.Outcome))
		if applied := n.history.applied[action.Component]; applied != nil && action.Remedy == v1alpha1.RemedyUndoChange &&
			action.Outcome == v1alpha1.OutcomeApplied && n.history.editedByHand.IsZero() {
			// The manager learns about it only from its next inspection.
			w.noteFailure(applied, time.Now().Add(3*time.Minute))
		}
	}
}

// checkRescueHasCause is called when an action begins. Partitions, reboots, full disks and good changes are no cause.
func (n *node) checkRescueHasCause(action v1alpha1.RescueAction) {
	broken := n.misconfigured(etcd, apiServer) || n.hasCorruptDatabase()
	// The pod cannot tell a hand edit that has never been healthy from a bad one, nor a component that is killed twice from one that
	// crashes.
	looksBroken := !n.history.editedByHand.IsZero() || n.w.tally["fault: component killed"] > 1
	var justified bool
	switch action.Remedy {
	case v1alpha1.RemedyRestoreManifest, v1alpha1.RemedyUndoChange, v1alpha1.RemedyUseOtherAPIServer:
		justified = broken || looksBroken
	case v1alpha1.RemedyStopOldProcess:
		justified = slices.ContainsFunc(n.podSlots, func(s *podSlot) bool { return s.pod != nil && !sameManifest(s.pod.manifest, s.onDisk()) })
	case v1alpha1.RemedyRenewCertificates:
		justified = n.hasExpiredCertificate()
	case v1alpha1.RemedyFreeSpace:
		justified = n.w.tally["fault: etcd full"] > 0
	case v1alpha1.RemedyFinishChange, v1alpha1.RemedyUseOwnAPIServer:
		justified = true
	}
	if !justified {
		n.w.violate(rescueHasCause, "%s on %s, because %s", action.Remedy, n.name, action.Cause)
	}
	if n.held() && time.Since(n.history.heldSince) > time.Second {
		n.w.violate(noChangeUnasked, "the rescue pod on %s acts during a hold, because %s", n.name, action.Cause)
	}
}

// beforeRescueReplaces is called before the rescue pod replaces a file that the node uses. Like the rollback of a trial, its work
// takes no writer slot.
func (n *node) beforeRescueReplaces(name string) {
	if n.stoppedByRestore() {
		n.w.violate(oneWrite, "the rescue pod replaces %s on %s, where a restore is in the phase %s", name, n.name, n.restore.current.Phase)
	}
	if n.history.openWrite == "" {
		n.history.openWrite = trialRollback
	}
	n.history.changed = time.Now()
	n.history.rescueWrites = true
	n.history.reissued = true
}

// rescuePodWaits is called when the rescue pod sleeps.
func (n *node) rescuePodWaits() {
	if !n.history.rescueWrites {
		return
	}
	n.w.judge.worked = time.Now()
	if unfinished, _ := n.unfinished(); unfinished == "" {
		n.history.openWrite = ""
		n.history.rescueWrites = false
		n.history.checked = -1
	}
}

// beyondRescue are the reasons why a rescue pod leaves a node to a person. docs/failures.md lists each one.
var beyondRescue = []loginCause{
	{"the node was on hold", (*node).held},
	{"the kubelet did not start, so no rescue pod ran", func(n *node) bool { return n.kubelet.misconfigured }},
	{"the rescue pod had not recorded a good manifest yet", func(n *node) bool {
		return slices.ContainsFunc([]v1alpha1.Component{etcd, apiServer}, func(c v1alpha1.Component) bool {
			recorded := len(n.rescue.record.Verified[c])
			return recorded == 0 || recorded == 1 && fateOf(n.manifest(c), n.disk.Get) == failsLate
		})
	}},
	{"a guard refused the earlier manifest", func(n *node) bool {
		return slices.ContainsFunc(n.rescue.record.Actions, func(a v1alpha1.RescueAction) bool {
			return a.Outcome == v1alpha1.OutcomeRefused && bytes.Contains([]byte(a.Message), []byte("that is not safe"))
		})
	}},
}

// whyNotRescued returns the reason for a login in a cluster that has rescue pods.
func (w *world) whyNotRescued(fault *loginCause) string {
	for _, reason := range beyondRescue {
		for _, cause := range loginCauses {
			if slices.ContainsFunc(w.nodes, func(n *node) bool { return cause.applies(n) && reason.applies(n) }) {
				return reason.name
			}
		}
	}
	w.violate(rescueRepairs, "the user has to log in, because %s", fault.name)
	return fault.name
}
