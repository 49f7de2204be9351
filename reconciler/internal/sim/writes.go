package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memdisk"
)

// nodeHistory holds what the checks remember about one node.
type nodeHistory struct {
	// openWrite names the Job that has changed a file on the node. It is cleared once that change has been kept or rolled back.
	openWrite string
	// changed is when a writer last replaced a file, and lastJob names that writer's Job.
	changed time.Time
	lastJob string
	// applied is the last change of each component that a writer has kept.
	applied map[v1alpha1.Component]*decision
	// missed are the latest changes that were rolled back because a check gave no result.
	missed []*decision
	// stoppedByUs has, for each component, the time at which a writer last replaced its manifest.
	stoppedByUs map[v1alpha1.Component]time.Time

	// trials are the trials in the node's journal. expired is when the node last began to roll a trial back.
	trials  []plan.Trial
	expired time.Time
	// backOnline is when the Node object last became Ready.
	backOnline time.Time
	// notReadySince is when the Node object last stopped being Ready.
	notReadySince time.Time

	// heldSince is when the user last put a hold on the node.
	heldSince time.Time
	// rescueWrites is true while the rescue pod has a change open.
	rescueWrites bool
	// expiredCertificate caches hasExpiredCertificate.
	expiredCertificate bool
	// heldCommands counts the commands that a worker's hold has turned away.
	heldCommands int

	editedByHand                    time.Time
	editedDuringWrite, brokenByHand bool

	// pairOverridden is true once the node's NodeConfiguration has overridden pairFlag, as happens after a new adoption. An
	// earlier value of the flag can then rightly stand beside a later version of the delivered file.
	pairOverridden bool
	// checked is the value of the disk's change counter when the node's files were last checked.
	checked int
	// reissued is true if certificates have changed, and still have to be checked against their keys.
	reissued bool
}

// writerWatch records the state of the node at the moment when a writer's container started.
type writerWatch struct {
	held bool
	// resumes is true if the node had an unfinished change.
	resumes bool
}

func (n *node) held() bool { return n.disk.Get(plan.HoldFile) != nil }

// unfinished returns the unfinished change in the node's journal, if there is one. It reads the journal in the same way as
// `kubeadm-operator node inspect`.
func (n *node) unfinished() (string, error) {
	return n.readOnlyHost().Unfinished()
}

func (n *node) readOnlyHost() *manifestwriter.Host {
	view := &memdisk.View{Mounts: []memdisk.Mount{{At: "/", Disk: n.disk, ReadOnly: true}}, Before: func(memdisk.Access, string) {}}
	return manifestwriter.NewHostOn(machine.Machine{Root: "/", Disk: view}, io.Discard)
}

func (c *container) watchFromStart() {
	if c.writes() {
		unfinished, _ := c.n.unfinished() // checkFiles reports a journal that cannot be read.
		c.watch = writerWatch{held: c.n.held(), resumes: unfinished != ""}
	}
}

// inUse reports whether a file is one that the node really uses. It is false for the writer's own files: staged files, the state
// directory, the kubelet's bootstrap kubeconfig, and the manifests of the recovery pod, the restore pod and the rescue pod.
func inUse(name string) bool {
	return !strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(name, effective.StateDir) &&
		name != bootstrapFile && !slices.Contains([]string{"guard", "restore", "rescue"},
		strings.TrimSuffix(strings.TrimPrefix(path.Base(name), "kubeadm-operator-"), ".yaml"))
}

// beforeReplacing is called before a writer replaces or removes a file.
func (c *container) beforeReplacing(name string) {
	n, w := c.n, c.n.w
	if !inUse(name) {
		return
	}
	if n.stoppedByRestore() {
		w.violate(oneWrite, "%s replaces %s on %s, where a restore is in the phase %s", c.name, name, n.name, n.restore.current.Phase)
	}
	n.followTrials()
	if n.trialIn(plan.TrialExpired) != nil && (c.isRecoveryPod || n.history.openWrite == trialRollback) {
		c.beforeEndingTrial(name)
		return
	}
	if !c.isRecoveryPod {
		n.history.lastJob = c.request.ID
	}
	n.history.openWrite = n.history.lastJob
	n.history.changed = time.Now()
	n.history.reissued = n.history.reissued || strings.HasPrefix(name, pkiDir) || path.Dir(name) == kubeadm.Dir
	if c.watch.held && !c.watch.resumes && n.held() {
		w.violate(noChangeUnasked, "%s replaces %s on %s, which is held", c.name, name, n.name)
	}
	if name == kubelet.ConfigFile && n.worker {
		n.checkSpread(w.judge.decisions[n.history.lastJob])
	}
	for _, other := range w.controlPlane() {
		if other != n && !n.worker && other.history.openWrite != "" && other.history.openWrite != trialRollback {
			w.violate(oneWrite,
				"%s replaces %s on %s while Job %s has a write open on %s", c.name, name, n.name, other.history.openWrite, other.name)
		}
	}
	for _, component := range v1alpha1.Components() {
		if name == manifestPath(component) {
			c.beforeRestarting(component)
		}
	}
}

func (c *container) beforeEndingTrial(name string) {
	n := c.n
	first := n.history.openWrite != trialRollback
	n.history.openWrite = trialRollback
	n.history.changed = time.Now()
	if component := n.trialIn(plan.TrialExpired).Component; first {
		n.beforeTrialRollback(component)
	}
	for _, component := range v1alpha1.Components() {
		if name == manifestPath(component) {
			n.history.stoppedByUs[component] = time.Now()
		}
	}
}

// recoveryPodWaits is called when the recovery pod sleeps. During a trial the recovery pod keeps running after it has finished a
// change, so this is where the simulator notices that the write is no longer open.
func (c *container) recoveryPodWaits() {
	n := c.n
	if n.history.openWrite == "" || len(n.history.trials) == 0 {
		return
	}
	if unfinished, _ := n.unfinished(); unfinished == "" {
		n.history.openWrite = ""
		n.history.checked = -1
	}
}

func (c *container) beforeRestarting(component v1alpha1.Component) {
	d := c.n.w.judge.decisions[c.n.history.lastJob]
	c.n.history.stoppedByUs[component] = time.Now()
	if slices.Contains(d.installed, component) {
		return
	}
	d.installed = append(d.installed, component)
	if c.watch.resumes || d.request.Undo != nil || !component.CarriesAPI() || c.n.serving(component) == nil {
		return
	}
	// An instance that has already crashed and is about to crash again could not have been kept, so a repair may stop it.
	if pod := c.n.listener(component).pod; pod.process.fate != failsLate || pod.crashes == 0 {
		c.n.checkOthersStayUp(component, d)
	}
}

// The manager is expected to know about a failure only if the failure began at least this long before the manager's decision.
const noticeable = time.Minute

// checkOthersStayUp is called before a working etcd or API server is restarted. It checks that the restart does not cost the
// quorum, or the last API server, when waiting for the other nodes would have kept it.
func (n *node) checkOthersStayUp(component v1alpha1.Component, d *decision) {
	members := n.w.controlPlane()
	left := 0
	var down []string
	for _, other := range members {
		since, isDown := other.downSince[component]
		ours := since.Sub(other.history.stoppedByUs[component]).Abs() < 2*time.Second && other.history.openWrite != ""
		leftOut := component == apiServer && (d.rollout == nil || slices.Contains(d.rollout.ExcludeNodes, other.name))
		switch {
		case other == n:
		case isDown && !leftOut && (ours || d.at.Sub(since) > noticeable):
			down = append(down, other.name)
		default:
			left++
		}
	}
	needed := 1
	if component == etcd {
		needed = len(members)/2 + 1
	}
	if left < needed && left+len(down) >= needed {
		n.w.violate(quorumKept, "Job %s restarts %s on %s while it is down on %v", d.request.ID, component, n.name, down)
	}
}

// finished is called when a container's work has ended with no error.
func (c *container) finished(answer []byte) {
	n, w := c.n, c.n.w
	if !c.writes() {
		if c.request != nil && c.request.Kubelet != nil {
			w.judge.kubeletChecked = time.Now()
		}
		return
	}
	w.judge.worked = time.Now()
	if c.isRecoveryPod && c.watch.resumes && n.history.openWrite != "" {
		w.count("rollback", "or change ended by the reboot guard")
	}
	// On a full disk, a writer cannot record in the journal that it has finished.
	unfinished, _ := n.unfinished()
	if unfinished == "" || c.isRecoveryPod && n.disk.Full || !c.isRecoveryPod && c.request.ID == n.history.openWrite {
		n.history.openWrite = ""
		n.history.checked = -1
	}
	if !c.isRecoveryPod {
		c.noteResult(must(plan.Decode[plan.Result](answer)))
	}
}

func (c *container) noteResult(result *plan.Result) {
	n, w := c.n, c.n.w
	d := w.judge.decisions[result.ID]
	component, revision := d.subject()
	w.count("outcome", string(result.Outcome))
	n.checkHarm(d, result)
	if result.Outcome == v1alpha1.OutcomeHeld && n.worker && d.request.Command != nil {
		n.noteHeldCommand()
	}
	if result.Outcome == v1alpha1.OutcomeRolledBack {
		w.count("rollback", "of "+string(cmp.Or(component, kubeletComponent)))
	}
	switch applied := n.history.applied[component]; {
	case d.request.Undo != nil && result.Outcome == v1alpha1.OutcomeApplied && applied != nil:
		w.count("rollback", "after probation of "+string(component))
		w.noteFailure(applied, d.at)
	case revision == "":
	case result.Outcome == v1alpha1.OutcomeApplied:
		n.history.applied[component] = d
		d.kept = true
	case result.Outcome == v1alpha1.OutcomeRolledBack && result.Checks != nil &&
		len(result.Checks.Failed) == 0 && len(result.Checks.NoVerdict) > 0:
		w.count("rollback", "for lack of a verdict")
		n.noteMissingResult(d)
	case result.Outcome == v1alpha1.OutcomeRolledBack || result.Outcome == v1alpha1.OutcomeFailed:
		w.noteFailure(d, time.Now())
	}
}

// noteMissingResult records a change that was rolled back because a check gave no result. The revision counts as failed only
// after three such tries in a row on one node.
func (n *node) noteMissingResult(d *decision) {
	component, revision := d.subject()
	n.history.missed = slices.DeleteFunc(n.history.missed, func(earlier *decision) bool {
		_, earlierRevision := earlier.subject()
		applied := n.history.applied[component]
		return earlier == d || earlierRevision != revision || !n.w.judge.repeatAllowed[component].Before(earlier.at) ||
			applied != nil && applied.at.After(earlier.at)
	})
	n.history.missed = append(n.history.missed, d)
	if len(n.history.missed) >= 3 {
		n.w.noteFailure(d, time.Now())
	}
}

func (w *world) noteFailure(d *decision, known time.Time) {
	if d.failed.IsZero() {
		d.failed = known
		w.judge.failures = append(w.judge.failures, d)
	}
}

func (n *node) checkFiles() {
	if n.history.checked == n.disk.Changes {
		return
	}
	n.history.checked = n.disk.Changes
	n.followTrials()
	n.followRestore()
	n.followRescue()
	n.history.expiredCertificate = n.hasExpiredCertificate()
	kubeletFile := n.disk.Get(kubelet.ConfigFile)
	if !bytes.Contains(kubeletFile, []byte("\nmaxPods: ")) || !bytes.HasSuffix(kubeletFile, []byte("\n")) {
		n.w.violate(wholeFiles, "the kubelet's configuration on %s is incomplete: %q", n.name, kubeletFile)
	}
	if journal := n.disk.Get(effective.StateDir + "/journal.json"); journal != nil && !n.powered && !json.Valid(journal) {
		n.w.violate(wholeFiles, "the journal on %s is truncated", n.name)
	}
	if n.history.openWrite != "" && !n.powered && n.disk.Get(effective.StateDir+"/journal.json") == nil {
		n.w.violate(wholeFiles, "Job %s has a write open on %s, and the journal is gone", n.history.openWrite, n.name)
	}
	if n.worker {
		return
	}
	for _, component := range v1alpha1.Components() {
		m := n.manifest(component)
		if m == nil {
			n.w.violate(wholeFiles, "the manifest of %s on %s is missing or truncated", component, n.name)
			return
		}
		if config := n.config(); config != nil && wantedFlag(pairFlag, config.Spec.For(component)) != "" {
			n.history.pairOverridden = true
		}
		file := m.flag(settingsFlag)
		if file != "" && n.history.openWrite == "" && !n.history.pairOverridden && !n.history.editedDuringWrite {
			if have := setting(n.disk.Get(file), pairFlag); have != m.flag(pairFlag) {
				n.w.violate(wholeFiles, "the manifest of %s on %s needs version %s of its delivered file, but the node has version %q",
					component, n.name, m.flag(pairFlag), have)
			}
		}
	}
	if n.history.reissued && n.history.openWrite == "" {
		if name := n.mismatchedPair(); name != "" {
			n.w.violate(wholeFiles, "the certificate %s on %s does not match its key", name, n.name)
		}
		// Keep checking the certificates for a minute, because a power cut can still change them until the disk has been flushed.
		n.history.reissued = time.Since(n.history.changed) < time.Minute
	}
}
