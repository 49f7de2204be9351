package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OperationLabel holds the Operation's name on each of its groups and tasks.
const OperationLabel = "kubeadm-operator.dev/operation"

// Operation is work with a beginning and an end. It lays down a frozen, ordered list of RuntimeTaskGroups.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="the name may have at most 63 characters, and no dot"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Groups,type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Operation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is what to do, which cannot be edited, and how it is steered.
	Spec OperationSpec `json:"spec"`
	// status is how far it has got.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OperationStatus `json:"status,omitzero"`
}

// OperationList is a list of Operations.
// +kubebuilder:object:root=true
type OperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Operation `json:"items"`
}

// OperationSpec is what to do, and how it is steered.
// +kubebuilder:validation:XValidation:rule="[has(self.upgrade), has(self.restart), has(self.renewCertificates), has(self.rewriteSecrets), has(self.custom)].exists_one(x, x)",message="set exactly one of upgrade, restart, renewCertificates, rewriteSecrets and custom"
// +kubebuilder:validation:XValidation:rule="has(self.upgrade) == has(oldSelf.upgrade) && has(self.restart) == has(oldSelf.restart) && has(self.renewCertificates) == has(oldSelf.renewCertificates) && has(self.custom) == has(oldSelf.custom)",message="what an Operation does cannot be edited: create another"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.abort) || !oldSelf.abort || has(self.abort) && self.abort",message="an abort cannot be taken back: create another Operation"
type OperationSpec struct {
	// upgrade upgrades the cluster.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be edited: create another Operation"
	Upgrade *UpgradeOperation `json:"upgrade,omitempty"`
	// restart restarts components, one node at a time.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be edited: create another Operation"
	Restart *RestartOperation `json:"restart,omitempty"`
	// renewCertificates renews them, one node at a time.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be edited: create another Operation"
	RenewCertificates *RenewCertificatesOperation `json:"renewCertificates,omitempty"`
	// rewriteSecrets stores every Secret again, under the encryption key that is now in front.
	// +optional
	RewriteSecrets *NoOptions `json:"rewriteSecrets,omitempty"`
	// custom is a workflow of your own.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be edited: create another Operation"
	Custom *CustomOperation `json:"custom,omitempty"`

	// mode is Auto; Controlled, where each task needs an entry in approvals; or DryRun, where each command makes its
	// checks and says what it would change.
	// +optional
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="(self == 'DryRun') == (oldSelf == 'DryRun')",message="a dry run cannot become a real one, nor the reverse: create another Operation"
	Mode Mode `json:"mode,omitempty"`
	// paused keeps further commands from starting, and holds a drain. A Job that has started runs to its end.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// abort ends the operation, once a Job that has started has ended. Nothing is undone.
	// +optional
	Abort bool `json:"abort,omitempty"`
	// approvals let tasks start in Controlled mode.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Approvals []TaskApproval `json:"approvals,omitempty"`
	// recovery says how to go on after a command has failed. The Ready message quotes the entry to add.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Recovery []Recovery `json:"recovery,omitempty"`
}

// NoOptions is written as {}.
type NoOptions struct{}

// RestartOperation restarts components.
type RestartOperation struct {
	// components are restarted on each node in the order of a rollout. By default it is all of them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	Components []Component `json:"components,omitempty"`
	// nodeSelector narrows down the control-plane nodes.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
}

// RenewCertificatesOperation renews certificates.
type RenewCertificatesOperation struct {
	// nodeSelector narrows down the control-plane nodes.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
}

// CustomOperation is a workflow of the user's.
type CustomOperation struct {
	// workflow is the groups, which run one after another.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.name == a.name))",message="each group needs a name of its own"
	Workflow []WorkflowGroup `json:"workflow"`
}

// WorkflowGroup is a name and a RuntimeTaskGroup's spec.
type WorkflowGroup struct {
	// name tells the group from the others.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	RuntimeTaskGroupSpec `json:",inline"`
}

// TaskApproval lets one task start.
type TaskApproval struct {
	// task is the RuntimeTask's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Task string `json:"task"`
}

// RecoveryAction is what becomes of a failed command.
// +kubebuilder:validation:Enum=Retry;Skip
type RecoveryAction string

// The ways to go on.
const (
	RecoveryRetry RecoveryAction = "Retry"
	RecoverySkip  RecoveryAction = "Skip"
)

// Recovery answers one failure of one task.
type Recovery struct {
	// task is the RuntimeTask's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Task string `json:"task"`
	// attempt is the task's status.attempt at the failure.
	// +kubebuilder:validation:Minimum=1
	Attempt int32 `json:"attempt"`
	// action is Retry or Skip.
	Action RecoveryAction `json:"action"`
}

// Phase is where an operation, a group, a task or a command stands.
// +kubebuilder:validation:Enum=Pending;AwaitingApproval;Running;Paused;Failed;Succeeded;Skipped;Aborted;Invalid
type Phase string

// The phases. Each is also a reason of the Ready condition.
const (
	PhasePending          Phase = "Pending"
	PhaseAwaitingApproval Phase = "AwaitingApproval"
	PhaseRunning          Phase = "Running"
	PhasePaused           Phase = "Paused"
	PhaseFailed           Phase = "Failed"
	PhaseSucceeded        Phase = "Succeeded"
	PhaseSkipped          Phase = "Skipped"
	PhaseAborted          Phase = "Aborted"
	PhaseInvalid          Phase = "Invalid"
)

// Finished reports whether nothing can follow the phase. Recovery can follow Failed.
func (p Phase) Finished() bool {
	return p == PhaseSucceeded || p == PhaseSkipped || p == PhaseAborted || p == PhaseInvalid
}

// Run is the part of status that operations, groups and tasks share.
type Run struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, which means succeeded, Progressing and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// phase is where it stands. Succeeded, Aborted and Invalid are final.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// startTime is when its first command started.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// completionTime is when it came to a final phase.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// progress is how many of its children are done, such as 2/5.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Progress string `json:"progress,omitempty"`
	// counts counts its children: groups, tasks or commands.
	// +optional
	Counts ChildCounts `json:"counts,omitzero"`
}

// ChildCounts counts groups, tasks or commands.
type ChildCounts struct {
	// total is those that were laid down.
	Total int32 `json:"total"`
	// running are at work.
	Running int32 `json:"running"`
	// succeeded include those that were skipped.
	Succeeded int32 `json:"succeeded"`
	// failed wait for recovery.
	Failed int32 `json:"failed"`
	// invalid were edited, deleted or added by hand.
	Invalid int32 `json:"invalid"`
}

// OperationStatus is how far an Operation has got.
type OperationStatus struct {
	Run `json:",inline"`

	// groups name its RuntimeTaskGroups, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	Groups []string `json:"groups,omitempty"`
	// seal is the digest of the identities of all groups and tasks, once they are laid down. Only then does any run.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Seal string `json:"seal,omitempty"`
	// changesBegun is true once a task has begun that is more than a check.
	// +optional
	ChangesBegun bool `json:"changesBegun,omitempty"`
	// cordoned are the nodes that it began to drain, and that were still cordoned when it finished.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Cordoned []string `json:"cordoned,omitempty"`
}
