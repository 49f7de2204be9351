package transaction

import (
	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Entry is what the journal stores about an unfinished transaction. The journal has room for one entry of each kind. Writers of
// an earlier release read the same journal, so fields may be added here but never changed.
type Entry interface {
	record() *Record
	// open puts the entry into a journal, and drop takes it out.
	open(*Journal)
	drop(*Journal)
}

// Record is the part of an Entry that every kind has.
type Record struct {
	// ID is the ID of the request.
	ID string `json:"id"`
	// Summary says what changes.
	Summary string `json:"summary"`
	// Files are installed in this order, and rolled back in the same order.
	Files []File `json:"files,omitempty"`
	// Failure is set once the change has failed its check and is being rolled back.
	Failure string `json:"failure,omitempty"`
}

func (r *Record) record() *Record { return r }

// StaticPod is the entry for a change of a manifest and its delivered files. It does not say whether the manifest has
// been written or rolled back, because the manifest itself shows that.
type StaticPod struct {
	Record
	Component v1alpha1.Component `json:"component"`
	// File is the manifest's name.
	File string `json:"file"`
	// Previous is the number of the backup to roll back to, or 0 if there was no manifest.
	Previous int `json:"previous"`
	// Before and After are the manifest's digests.
	Before string `json:"before"`
	After  string `json:"after"`
	// Nonce is the nonce of the earlier manifest. A rollback writes a different one, so the manifest shows the rollback even if
	// the journal could not be written.
	Nonce  string    `json:"nonce,omitempty"`
	NodeIP string    `json:"nodeIP,omitempty"`
	Wait   plan.Wait `json:"wait"`
	// Known are the pod's instances from before the write that is being checked.
	Known []string `json:"known,omitempty"`
	// ServedAPI is true for an etcd whose node had a ready API server before the write.
	ServedAPI bool `json:"servedAPI,omitempty"`
	// Repair is true for a change that is never rolled back: the restore of an API server or an etcd that was down, or the rollback
	// of an expired trial.
	Repair bool `json:"repair,omitempty"`
	// Surge is true if a temporary API server was serving on the port before the write.
	Surge bool `json:"surge,omitempty"`
	// OneWay is copied from the request, and cleared when a rollback begins.
	OneWay string `json:"oneWay,omitempty"`
	// Checks is set if the change has to pass the cluster checks.
	Checks *Checks `json:"checks,omitempty"`
	// Trial is the trial that begins once the change is applied.
	Trial *plan.Trial `json:"trial,omitempty"`
	// TakesBack is true if the change is a rollback to a backup, after a failed probation or trial.
	TakesBack bool `json:"takesBack,omitempty"`
	// WasDown is true for an etcd or an API server that was down before the write.
	WasDown bool `json:"wasDown,omitempty"`
}

// Checks is what a later writer needs in order to run the cluster checks of a change, and to report them.
type Checks struct {
	plan.Checks
	// Change is the name by which a waiver refers to the change.
	Change   string `json:"change"`
	NodeName string `json:"nodeName"`
	// Before is what worked before the change. It is nil if nothing could be checked.
	Before *check.Report `json:"before,omitempty"`
	// Results are set once they are known.
	Results *v1alpha1.CheckResults `json:"results,omitempty"`
}

// open does not record a change that is not checked, because a later writer would have nothing to finish. The open change of
// another component then stays in the journal.
func (e *StaticPod) open(j *Journal) {
	if j.StaticPod != nil && j.StaticPod.Component == e.Component {
		j.add(plan.NewResult(j.StaticPod.ID, v1alpha1.OutcomeUnknown,
			"the change was interrupted, and then a command on the node replaced the manifest"))
	}
	if local.Verifies(e.Wait) {
		j.StaticPod = e
	}
}

func (e *StaticPod) drop(j *Journal) { j.StaticPod = nil }

// Certificates is the entry for new certificates and keys. It stays open while the components that use them are restarted.
type Certificates struct {
	Record
	// Users are the components that read the files, and Healthy are those that passed their probe before the change.
	Users   []v1alpha1.Component `json:"users,omitempty"`
	Healthy []v1alpha1.Component `json:"healthy,omitempty"`
}

func (e *Certificates) open(j *Journal) { j.Certificates = e }
func (e *Certificates) drop(j *Journal) { j.Certificates = nil }

// Kubelet is the entry for a change of the kubelet's configuration files or of its binary.
type Kubelet struct {
	Record
	// Program is the real path on the node of the binary that Files lists under plan.ProgramsDir. Early releases did not store
	// it.
	Program string `json:"program,omitempty"`
	// Config is the path of the kubelet's configuration file. Early releases did not store it, and always used kubeadm's path.
	Config string `json:"config,omitempty"`
	// Own are the fields of the new configuration that the node's own spec sets. Early releases did not store them.
	Own []string `json:"own,omitempty"`
	// Checks is set if the change has to pass the manager's checks.
	Checks *Checks `json:"checks,omitempty"`
}

func (e *Kubelet) open(j *Journal) { j.Kubelet = e }
func (e *Kubelet) drop(j *Journal) { j.Kubelet = nil }
