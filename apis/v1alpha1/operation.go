package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OperationLabel is a label on every RuntimeTaskGroup and RuntimeTask. Its value is the name of their Operation.
const OperationLabel = "kubeadm-operator.dev/operation"

// Operation is work that runs once, such as an upgrade or a restart. The operator creates a fixed list of
// RuntimeTaskGroups for it and runs them in order.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="the name may have at most 63 characters and no dot"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Groups,type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Operation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to do, which cannot be edited later. It also has the fields that pause, approve, retry or abort the work.
	Spec OperationSpec `json:"spec"`
	// status shows the Operation's progress.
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

// OperationSpec says what an Operation does, and has the fields that pause, approve, retry or abort it.
// +kubebuilder:validation:XValidation:rule="[has(self.upgrade), has(self.restart), has(self.renewCertificates), has(self.rewriteSecrets), has(self.backupEtcd), has(self.restoreEtcd), has(self.defragmentEtcd), has(self.replaceEtcdMember), has(self.removeEtcdMember), has(self.extendCA), has(self.rotateCA), has(self.rotateServiceAccountKey), has(self.custom)].exists_one(x, x)",message="set exactly one of upgrade, restart, renewCertificates, rewriteSecrets, backupEtcd, restoreEtcd, defragmentEtcd, replaceEtcdMember, removeEtcdMember, extendCA, rotateCA, rotateServiceAccountKey and custom"
// +kubebuilder:validation:XValidation:rule="has(self.upgrade) == has(oldSelf.upgrade) && has(self.restart) == has(oldSelf.restart) && has(self.renewCertificates) == has(oldSelf.renewCertificates) && has(self.backupEtcd) == has(oldSelf.backupEtcd) && has(self.restoreEtcd) == has(oldSelf.restoreEtcd) && has(self.defragmentEtcd) == has(oldSelf.defragmentEtcd) && has(self.replaceEtcdMember) == has(oldSelf.replaceEtcdMember) && has(self.removeEtcdMember) == has(oldSelf.removeEtcdMember) && has(self.extendCA) == has(oldSelf.extendCA) && has(self.rotateCA) == has(oldSelf.rotateCA) && has(self.rotateServiceAccountKey) == has(oldSelf.rotateServiceAccountKey) && has(self.custom) == has(oldSelf.custom)",message="what an Operation does cannot be edited. Create another Operation"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.abort) || !oldSelf.abort || has(self.abort) && self.abort",message="an abort cannot be taken back. Create another Operation"
type OperationSpec struct {
	// upgrade upgrades the cluster.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	Upgrade *UpgradeOperation `json:"upgrade,omitempty"`
	// restart restarts components, one node at a time.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	Restart *RestartOperation `json:"restart,omitempty"`
	// renewCertificates renews the control plane's certificates, one node at a time.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	RenewCertificates *RenewCertificatesOperation `json:"renewCertificates,omitempty"`
	// rewriteSecrets stores every Secret again, so that all of them are encrypted with the first key in the encryption
	// configuration. It then compacts and defragments etcd, which removes the earlier copies from the database.
	// +optional
	RewriteSecrets *NoOptions `json:"rewriteSecrets,omitempty"`
	// backupEtcd takes a backup of etcd, verifies it, and copies it to the S3 store if there is one.
	// +optional
	BackupEtcd *NoOptions `json:"backupEtcd,omitempty"`
	// restoreEtcd replaces all of the cluster's data with a backup. It waits for an approval in every mode.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	RestoreEtcd *RestoreEtcdOperation `json:"restoreEtcd,omitempty"`
	// defragmentEtcd shrinks the database of each etcd member, one member at a time, with the leader last.
	// +optional
	DefragmentEtcd *NoOptions `json:"defragmentEtcd,omitempty"`
	// replaceEtcdMember removes a node's etcd member, and adds it again with a fresh copy of the data from the other members.
	// It waits for an approval in every mode.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	ReplaceEtcdMember *EtcdMemberOf `json:"replaceEtcdMember,omitempty"`
	// removeEtcdMember removes the etcd member of a node that is gone for good. It waits for an approval in every mode.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	RemoveEtcdMember *EtcdMemberOf `json:"removeEtcdMember,omitempty"`
	// extendCA gives CAs a later expiry date with the same keys, on every node and in every kubeconfig and ConfigMap that holds them.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	ExtendCA *ExtendCAOperation `json:"extendCA,omitempty"`
	// rotateCA replaces a CA with one that has a new key. In every mode, it waits for an approval before it drops the old CA.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	RotateCA *RotateCAOperation `json:"rotateCA,omitempty"`
	// rotateServiceAccountKey replaces the key that signs the tokens of service accounts. In every mode, it waits for an
	// approval before it drops the old key.
	// +optional
	RotateServiceAccountKey *NoOptions `json:"rotateServiceAccountKey,omitempty"`
	// custom runs a workflow that you define.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this field cannot be edited. Create another Operation"
	Custom *CustomOperation `json:"custom,omitempty"`

	// mode is Auto, Controlled or DryRun. In Auto, tasks start by themselves. In Controlled, each task needs an entry in
	// approvals. In DryRun, each command only runs its checks and reports what it would change.
	// +optional
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:XValidation:rule="(self == 'DryRun') == (oldSelf == 'DryRun')",message="a dry run cannot be changed into a real run, or a real run into a dry run. Create another Operation"
	Mode Mode `json:"mode,omitempty"`
	// paused stops further commands from starting, and suspends a drain. A Job that is running still finishes.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// abort ends the Operation for good. A Job that is running finishes first. Nothing is rolled back, except that a
	// rotation goes back to the old CA or key if it has not begun to drop it.
	// +optional
	Abort bool `json:"abort,omitempty"`
	// approvals allow tasks to start in Controlled mode. A step that cannot be undone needs one in every mode.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Approvals []TaskApproval `json:"approvals,omitempty"`
	// recovery says whether to retry or skip a command that has failed. The message of the Ready condition says how to do that.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Recovery []Recovery `json:"recovery,omitempty"`
}

// NoOptions is the value of a field that has no options. Write it as {}.
type NoOptions struct{}

// RestartOperation restarts components.
type RestartOperation struct {
	// components lists the components to restart. The default is all of them. On each node they restart in the same order as
	// in a rollout.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	Components []Component `json:"components,omitempty"`
	// nodeSelector selects the control-plane nodes on which to restart components. The default is all of them.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
}

// RenewCertificatesOperation renews certificates.
type RenewCertificatesOperation struct {
	// nodeSelector selects the control-plane nodes on which to renew certificates. The default is all of them.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
}

// CustomOperation is a workflow that the user defines.
type CustomOperation struct {
	// workflow lists groups of tasks. The groups run one after another.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.name == a.name))",message="each group needs a name of its own"
	Workflow []WorkflowGroup `json:"workflow"`
}

// WorkflowGroup is one step of a custom workflow. The operator creates a RuntimeTaskGroup from it.
type WorkflowGroup struct {
	// name identifies the group. It must be unique within the workflow.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	RuntimeTaskGroupSpec `json:",inline"`
}

// TaskApproval allows one task to start.
type TaskApproval struct {
	// task is the RuntimeTask's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Task string `json:"task"`
	// value approves a step that cannot be undone. Copy it from the Operation's status.approval, which appears once the
	// Operation is waiting. It is new for each attempt.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Value string `json:"value,omitempty"`
}

// RecoveryAction says what to do about a failed command.
// +kubebuilder:validation:Enum=Retry;Skip
type RecoveryAction string

// The recovery actions.
const (
	RecoveryRetry RecoveryAction = "Retry"
	RecoverySkip  RecoveryAction = "Skip"
)

// Recovery says what to do about one failure of one task.
type Recovery struct {
	// task is the RuntimeTask's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Task string `json:"task"`
	// attempt is the value of the task's status.attempt when the command failed.
	// +kubebuilder:validation:Minimum=1
	Attempt int32 `json:"attempt"`
	// action is Retry, which runs the failed command again, or Skip, which continues with the next command.
	Action RecoveryAction `json:"action"`
}

// Phase is the state of an Operation, a group, a task or a command.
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

// Finished reports whether the phase is final. Failed is not final, because the user can retry or skip the command.
func (p Phase) Finished() bool {
	return p == PhaseSucceeded || p == PhaseSkipped || p == PhaseAborted || p == PhaseInvalid
}

// Run holds the status fields that Operations, groups and tasks have in common.
type Run struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Progressing, Degraded and Stalled. Ready is true once the work has succeeded.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// phase is the current state of the work. Succeeded, Aborted and Invalid are final.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// startTime is when the first command started.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// completionTime is when the work reached a final phase.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// progress shows how many steps are done, such as 2/5. The steps are the groups of an Operation, the tasks of a group,
	// or the commands of a task.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Progress string `json:"progress,omitempty"`
	// counts gives the number of steps in each state. The steps are the groups of an Operation, the tasks of a group, or the
	// commands of a task.
	// +optional
	Counts ChildCounts `json:"counts,omitzero"`
}

// ChildCounts counts groups, tasks or commands.
type ChildCounts struct {
	// total is the number of all steps.
	Total int32 `json:"total"`
	// running is the number of steps that are in progress.
	Running int32 `json:"running"`
	// succeeded is the number of steps that have succeeded or were skipped.
	Succeeded int32 `json:"succeeded"`
	// failed is the number of steps that have failed and are waiting for an entry in the Operation's spec.recovery.
	Failed int32 `json:"failed"`
	// invalid is the number of steps that somebody edited, deleted or added by hand.
	Invalid int32 `json:"invalid"`
}

// OperationStatus shows an Operation's progress.
type OperationStatus struct {
	Run `json:",inline"`

	// groups lists the names of the Operation's RuntimeTaskGroups, in the order in which they run.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	Groups []string `json:"groups,omitempty"`
	// seal is a digest that identifies all of the Operation's groups and tasks. It is set once they have all been created,
	// and no task runs before that.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Seal string `json:"seal,omitempty"`
	// changesBegun is true once a task has started that does more than run checks.
	// +optional
	ChangesBegun bool `json:"changesBegun,omitempty"`
	// approval is the entry to add to spec.approvals, while the Operation waits before a step that cannot be undone.
	// +optional
	Approval *TaskApproval `json:"approval,omitempty"`
	// cordoned lists the nodes that the Operation started to drain and that were still cordoned when it finished.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Cordoned []string `json:"cordoned,omitempty"`
	// firstRevision is the object's resourceVersion when the operator first saw it. After a restore of etcd, it shows
	// whether the object came back with the backup.
	// +optional
	FirstRevision int64 `json:"firstRevision,omitempty"`
}
