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

// nodeRecord is what the checks remember about one node.
type nodeRecord struct {
	// openWrite names the Job that has changed a file there, until its change has been kept or rolled back.
	openWrite string
	// changed is when a writer last replaced a file, and lastJob which Job that was.
	changed time.Time
	lastJob string
	// applied is the last change of each component that a writer has kept.
	applied map[v1alpha1.Component]*decision
	// missed are the last changes that were rolled back for lack of a verdict.
	missed []*decision
	// stoppedByUs has the time at which a writer last replaced each manifest.
	stoppedByUs map[v1alpha1.Component]time.Time

	// trials are those in its journal, and expired is when it last began to take one back.
	trials  []plan.Trial
	expired time.Time
	// backInTouch is when its Node last became Ready.
	backInTouch time.Time

	editedByHand                    time.Time
	editedDuringWrite, brokenByHand bool

	// pairOverridden is true once its own spec has kept an earlier flag beside a later file, as after a new adoption.
	pairOverridden bool
	// checked is the disk's count of changes at the last check of its files.
	checked int
	// reissued is true while certificates have changed since they were last checked.
	reissued bool
}

// writerWatch is what was true when a writer's container started.
type writerWatch struct {
	held bool
	// resumes is true if the node had an unfinished change.
	resumes bool
}

func (n *node) held() bool { return n.disk.Get(plan.HoldFile) != nil }

// unfinished asks the node's journal, as `kubeadm-operator node inspect` does.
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

// inUse is false for the writer's own files: those that are staged, its state, and the manifest of the reboot guard.
func inUse(name string) bool {
	return !strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(name, effective.StateDir) && path.Base(name) != "kubeadm-operator-guard.yaml"
}

// beforeReplacing is called before a writer replaces or removes a file.
func (c *container) beforeReplacing(name string) {
	n, w := c.n, c.n.w
	if !inUse(name) {
		return
	}
	n.followTrials()
	if n.trialIn(plan.TrialExpired) != nil && (c.isGuard || n.record.openWrite == takingBack) {
		c.beforeEndingTrial(name)
		return
	}
	if !c.isGuard {
		n.record.lastJob = c.request.ID
	}
	n.record.openWrite = n.record.lastJob
	n.record.changed = time.Now()
	n.record.reissued = n.record.reissued || strings.HasPrefix(name, pkiDir) || path.Dir(name) == kubeadm.Dir
	if c.watch.held && !c.watch.resumes && n.held() {
		w.violate(noChangeUnasked, "%s replaces %s on %s, which is held", c.name, name, n.name)
	}
	for _, other := range w.controlPlane() {
		if other != n && !n.worker && other.record.openWrite != "" && other.record.openWrite != takingBack {
			w.violate(oneWrite,
				"%s replaces %s on %s while Job %s has a write open on %s", c.name, name, n.name, other.record.openWrite, other.name)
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
	first := n.record.openWrite != takingBack
	n.record.openWrite = takingBack
	n.record.changed = time.Now()
	if component := n.trialIn(plan.TrialExpired).Component; first {
		n.beforeTakingBack(component)
	}
	for _, component := range v1alpha1.Components() {
		if name == manifestPath(component) {
			n.record.stoppedByUs[component] = time.Now()
		}
	}
}

// guardWaits is called when the reboot guard sleeps. With a trial it does not end once it has finished a change.
func (c *container) guardWaits() {
	n := c.n
	if n.record.openWrite == "" || len(n.record.trials) == 0 {
		return
	}
	if unfinished, _ := n.unfinished(); unfinished == "" {
		n.record.openWrite = ""
		n.record.checked = -1
	}
}

func (c *container) beforeRestarting(component v1alpha1.Component) {
	d := c.n.w.judge.decisions[c.n.record.lastJob]
	c.n.record.stoppedByUs[component] = time.Now()
	if slices.Contains(d.installed, component) {
		return
	}
	d.installed = append(d.installed, component)
	if c.watch.resumes || d.request.Undo != nil || !component.CarriesAPI() || c.n.serving(component) == nil {
		return
	}
	// An instance that has failed and is about to fail again could not have been kept, so a repair may take it away.
	if pod := c.n.listener(component).pod; pod.process.fate != failsLate || pod.crashes == 0 {
		c.n.checkOthersCarryOn(component, d)
	}
}

// noticeable is how long before a decision a failure must have begun for the manager to be expected to know of it.
const noticeable = time.Minute

// checkOthersCarryOn is called before a working etcd or API server is restarted.
func (n *node) checkOthersCarryOn(component v1alpha1.Component, d *decision) {
	members, left := n.w.controlPlane(), 0
	var down []string
	for _, other := range members {
		since, isDown := other.downSince[component]
		ours := since.Sub(other.record.stoppedByUs[component]).Abs() < 2*time.Second && other.record.openWrite != ""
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
	if c.isGuard && c.watch.resumes && n.record.openWrite != "" {
		w.count("rollback", "or change ended by the reboot guard")
	}
	// On a full disk a writer cannot store that it has finished.
	if unfinished, _ := n.unfinished(); unfinished == "" || c.isGuard && n.disk.Full || !c.isGuard && c.request.ID == n.record.openWrite {
		n.record.openWrite = ""
		n.record.checked = -1
	}
	if !c.isGuard {
		c.noteResult(must(plan.Decode[plan.Result](answer)))
	}
}

func (c *container) noteResult(result *plan.Result) {
	n, w := c.n, c.n.w
	d := w.judge.decisions[result.ID]
	component, revision := d.subject()
	w.count("outcome", string(result.Outcome))
	n.checkHarm(d, result)
	if result.Outcome == v1alpha1.OutcomeRolledBack {
		w.count("rollback", "of "+string(cmp.Or(component, kubeletComponent)))
	}
	switch applied := n.record.applied[component]; {
	case d.request.Undo != nil && result.Outcome == v1alpha1.OutcomeApplied && applied != nil:
		w.count("rollback", "after probation of "+string(component))
		w.noteFailure(applied, d.at)
	case revision == "":
	case result.Outcome == v1alpha1.OutcomeApplied:
		n.record.applied[component] = d
	case result.Outcome == v1alpha1.OutcomeRolledBack && result.Checks != nil && len(result.Checks.Failed) == 0 && len(result.Checks.NoVerdict) > 0:
		w.count("rollback", "for lack of a verdict")
		n.noteMissedVerdict(d)
	case result.Outcome == v1alpha1.OutcomeRolledBack || result.Outcome == v1alpha1.OutcomeFailed:
		w.noteFailure(d, time.Now())
	}
}

// noteMissedVerdict allows a node three tries in a row at one revision.
func (n *node) noteMissedVerdict(d *decision) {
	component, revision := d.subject()
	n.record.missed = slices.DeleteFunc(n.record.missed, func(earlier *decision) bool {
		_, its := earlier.subject()
		applied := n.record.applied[component]
		return earlier == d || its != revision || !n.w.judge.forgiven[component].Before(earlier.at) || applied != nil && applied.at.After(earlier.at)
	})
	n.record.missed = append(n.record.missed, d)
	if len(n.record.missed) >= 3 {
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
	if n.record.checked == n.disk.Changes {
		return
	}
	n.record.checked = n.disk.Changes
	n.followTrials()
	if config := n.disk.Get(kubelet.ConfigFile); !bytes.Contains(config, []byte("\nmaxPods: ")) || !bytes.HasSuffix(config, []byte("\n")) {
		n.w.violate(wholeFiles, "the kubelet's config on %s is %q", n.name, config)
	}
	if journal := n.disk.Get(effective.StateDir + "/journal.json"); journal != nil && !n.powered && !json.Valid(journal) {
		n.w.violate(wholeFiles, "the journal on %s is cut off", n.name)
	}
	if n.record.openWrite != "" && !n.powered && n.disk.Get(effective.StateDir+"/journal.json") == nil {
		n.w.violate(wholeFiles, "Job %s has a write open on %s, and the journal is gone", n.record.openWrite, n.name)
	}
	if n.worker {
		return
	}
	for _, component := range v1alpha1.Components() {
		m := n.manifest(component)
		if m == nil {
			n.w.violate(wholeFiles, "the manifest of %s on %s is missing or cut off", component, n.name)
			return
		}
		if config := n.config(); config != nil && wantedFlag(pairFlag, config.Spec.For(component)) != "" {
			n.record.pairOverridden = true
		}
		if file := m.flag(settingsFlag); file != "" && n.record.openWrite == "" && !n.record.pairOverridden && !n.record.editedDuringWrite {
			if have := setting(n.disk.Get(file), pairFlag); have != m.flag(pairFlag) {
				n.w.violate(wholeFiles, "the manifest of %s on %s goes with version %s of its file, and the node has %q", component, n.name, m.flag(pairFlag), have)
			}
		}
	}
	if n.record.reissued && n.record.openWrite == "" {
		if name := n.mismatchedPair(); name != "" {
			n.w.violate(wholeFiles, "the certificate %s on %s does not go with its key", name, n.name)
		}
		// Until the disk has been flushed, a power cut can still change them.
		n.record.reissued = time.Since(n.record.changed) < time.Minute
	}
}
