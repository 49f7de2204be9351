package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// loginCause is a reason why somebody has to log in to a node. docs/failures.md lists each one under "What needs you".
type loginCause struct {
	name    string
	applies func(*node) bool
}

var loginCauses = []loginCause{
	{"a hand edit broke etcd or the API server", func(n *node) bool { return n.history.brokenByHand && n.misconfigured(etcd, apiServer) }},
	{"a hand edit during a bad change of etcd or the API server kept it from being rolled back", func(n *node) bool {
		return n.history.editedDuringWrite && n.misconfigured(etcd, apiServer)
	}},
	{"etcd or the API server failed after its write had ended", func(n *node) bool {
		return !n.worker && (fateOf(n.manifest(etcd), n.disk.Get) == failsLate || fateOf(n.manifest(apiServer), n.disk.Get) == failsLate)
	}},
	{"a kubelet's bad change was cut off, and no kubelet was left to restart its writer", func(n *node) bool {
		return n.kubelet.misconfigured && n.history.openWrite != ""
	}},
	{"after a reboot the kubelet did not end a failed pod that held its port", func(n *node) bool {
		return !n.kubelet.sawAPI && slices.ContainsFunc(n.podSlots, func(s *podSlot) bool {
			return s.pod != nil && !sameManifest(s.pod.manifest, s.wanted) && fateOf(s.pod.manifest, n.disk.Get) == neverReady
		})
	}},
	{"a certificate expired", (*node).hasExpiredCertificate},
	{"etcd was full", func(n *node) bool { return n.w.etcd.live.full && !n.worker }},
	{"a member's database was corrupt", (*node).hasCorruptDatabase},
}

// needsLogin returns the first of loginCauses that applies to a node, or nil.
func (w *world) needsLogin() *loginCause {
	for i, cause := range loginCauses {
		if slices.ContainsFunc(w.nodes, cause.applies) {
			return &loginCauses[i]
		}
	}
	return nil
}

// repair has the user remove everything that the operator could be waiting for. The user logs in to a node only if editing the
// objects was not enough.
func (w *world) repair() {
	doneWaiting := func() bool { return w.converged() || w.needsLogin() != nil && !w.reachable() }
	for round, live := 0, w.etcd.live; round < 3; round++ {
		if w.violation != "" || w.converged() && len(w.openOperations()) == 0 {
			return
		}
		if w.apiIsUp() && w.config() != nil {
			w.repairSpecs()
			for _, pod := range w.podsWithoutRequest() {
				w.note("user", "deletes %s, as status says", describe(pod))
				w.node(pod.Spec.NodeName).history.openWrite = ""
				w.api.Delete(pod)
			}
			for _, o := range w.openOperations() {
				memapi.Edit(&w.api, o, func(o *v1alpha1.Operation) {
					w.unblock(o)
					o.Spec.Abort = o.Spec.Abort || round > 0
				})
			}
		}
		w.awaitRest(doneWaiting)
		w.replaceCorruptMembers()
		if cause := w.needsLogin(); cause != nil && !w.converged() {
			w.logIn(cause)
			w.runFor(time.Minute)
		}
		if w.etcd.live != live { // A restore that was held up has undone the repairs.
			live = w.etcd.live
			round = -1
		}
	}
}

// replaceCorruptMembers tries once more, now that nothing else is in the way. Only a rescue pod lets the Operation reach the node.
func (w *world) replaceCorruptMembers() {
	for _, n := range w.controlPlane() {
		if w.hasRescue() && n.hasCorruptDatabase() && w.apiIsUp() && w.config() != nil {
			for _, o := range w.openOperations() { // Status says that one of these may be in the way.
				memapi.Edit(&w.api, o, func(o *v1alpha1.Operation) {
					o.Spec.Abort = true
					o.Spec.Paused = o.Spec.Rotates() != "" // The way back of a rotation would wait for the same member.
				})
			}
			w.note("user", "%s", w.replaceMember(n))
			w.runUntil(func() bool { return w.user.pending == 0 })
			w.stopFaults()
			w.runUntil(func() bool { return w.faults.pending == 0 })
			w.awaitRest(w.converged)
			w.user.acted = time.Now()
			w.answerAuthorityChange()
			w.awaitRest(w.converged)
		}
	}
}

// reachable reports whether a Job could reach every node, now, after a component's next restart, or after the rescue pod
// has acted.
func (w *world) reachable() bool {
	return w.hasRescue() || !slices.ContainsFunc(w.nodes, func(n *node) bool { return time.Since(n.heartbeat) > 6*time.Minute })
}

func (w *world) repairSpecs() {
	w.note("user", "repairs the specs")
	w.user.acted = time.Now()
	for _, component := range v1alpha1.Components() {
		w.editSettings(component, func(s *v1alpha1.Settings) {
			setFlag(s, fateFlag, "")
			if strings.Contains(readyOf(w.config()).Message, "no spec mentions") { // A hand edit was adopted, and a guard asks about it.
				setFlag(s, levelFlag, w.nextValue())
				s.RemoveArgs = append(s.RemoveArgs, fateFlag)
			}
		})
		pair := wantedFlag(pairFlag, w.config().Spec.For(component))
		secret := memapi.Get[*corev1.Secret](&w.api, namespace, "settings-"+pair)
		if secret != nil && setting(secret.Data["file"], fateFlag) != "" {
			w.setSettingsFile(component, works)
		}
	}
	if len(w.user.keys) > 0 {
		w.setKeys(append(slices.Clone(w.user.keys), plainText))
	}
	w.repairPools()
	if harmsKubelets(maxPodsIn(w.config().Spec.Kubelet.Config)) {
		w.setMaxPods(100)
	}
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.Kubelet.AllowRestart = new(true)
		config.Spec.Rollout = v1alpha1.Rollout{Retry: w.nextValue(), MaxUnavailableWorkers: config.Spec.Rollout.MaxUnavailableWorkers}
	})
	w.acceptRestore()
	w.correctNodes()
	for _, givenUp := range w.upgrades(v1alpha1.PhaseAborted, v1alpha1.PhaseInvalid) { // The user accepts mixed versions.
		w.api.Remove(givenUp)
	}
	w.allowAllRepeats()
	for _, n := range w.nodes {
		n.disk.Delete(plan.HoldFile)
		w.editNode(n, func(spec *v1alpha1.NodeConfigurationSpec) { *spec = v1alpha1.NodeConfigurationSpec{} })
	}
}

// logIn restores the files of every node that needs it, as docs/runbook.md describes under "The API is down".
func (w *world) logIn(cause *loginCause) {
	w.note("user", "logs in, because %s", cause.name)
	switch {
	case w.user.loggedIn:
	case w.hasRescue():
		w.count("login", w.whyNotRescued(cause))
	default:
		w.count("login", cause.name)
	}
	w.etcd.live.full = false
	w.user.loggedIn = true
	w.user.acted = time.Now()
	for _, n := range w.nodes {
		if n.kubelet.misconfigured {
			n.disk.Put(kubelet.ConfigFile, []byte(kubeletConfig))
		}
		if n.hasCorruptDatabase() {
			n.disk.Put(etcdDataDir+databaseFile, database{Token: w.etcd.live.token}.encode())
		}
		if n.hasExpiredCertificate() {
			for _, extension := range []string{".crt", ".key"} {
				n.disk.Put(expiringCertificate+extension, certificateFiles[n.name][expiringCertificate+extension])
			}
		}
		for _, component := range []v1alpha1.Component{etcd, apiServer} {
			if n.worker || fateOf(n.manifest(component), n.disk.Get) == works {
				continue
			}
			n.disk.Put(plan.HoldFile, []byte("\n"))
			n.history.heldSince = time.Now()
			n.setFlagByHand(component, fateFlag, "")
			if file := n.manifest(component).flag(settingsFlag); file != "" {
				n.disk.Put(file, fmt.Appendf(nil, "%s=%s\n", pairFlag, n.manifest(component).flag(pairFlag)))
			}
		}
		n.history.brokenByHand = false
		if !n.kubelet.sawAPI {
			n.stopKubelet(time.Second)
		}
	}
}
