package v1alpha1

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RuntimeTask runs a list of commands on one node, in order. The operator creates it for an Operation. Do not edit it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Commands,type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RuntimeTask struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says which commands to run, and on which node.
	Spec RuntimeTaskSpec `json:"spec"`
	// status shows the task's progress.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status RuntimeTaskStatus `json:"status,omitzero"`
}

// RuntimeTaskList is a list of RuntimeTasks.
// +kubebuilder:object:root=true
type RuntimeTaskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RuntimeTask `json:"items"`
}

// RuntimeTaskSpec says which commands to run, and on which node.
type RuntimeTaskSpec struct {
	// nodeName is the node's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	NodeName string `json:"nodeName"`

	TaskTemplate `json:",inline"`
}

// TaskTemplate says what a task does.
type TaskTemplate struct {
	// checkOnly makes the commands run their checks without changing anything, as in DryRun mode. Such a task needs no approval.
	// +optional
	CheckOnly bool `json:"checkOnly,omitempty"`
	// commands run in order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Commands []Command `json:"commands"`
}

// Command is one step of a task. Set exactly one of its fields.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Command struct {
	// preflight checks that the node is Ready. On a control-plane node, it also checks that each component could safely be
	// restarted now.
	// +optional
	Preflight *PreflightCommand `json:"preflight,omitempty"`
	// drain cordons the node and evicts its pods. It respects PodDisruptionBudgets.
	// +optional
	Drain *DrainCommand `json:"drain,omitempty"`
	// uncordon lets pods be scheduled on the node again.
	// +optional
	Uncordon *NoOptions `json:"uncordon,omitempty"`
	// renewCertificates renews the certificates of a control-plane node, and restarts the components that do not reload them.
	// +optional
	RenewCertificates *NoOptions `json:"renewCertificates,omitempty"`
	// restartComponent restarts one static pod without changing its settings.
	// +optional
	RestartComponent *RestartComponentCommand `json:"restartComponent,omitempty"`
	// snapshotEtcd saves a plain snapshot of the node's etcd member in /etc/kubernetes/kubeadm-operator/snapshots. The operator
	// cannot restore such a snapshot, so prefer backupEtcd.
	// +optional
	SnapshotEtcd *SnapshotEtcdCommand `json:"snapshotEtcd,omitempty"`
	// backupEtcd takes a backup of etcd on a control-plane node, verifies it, and then deletes the node's oldest backups.
	// +optional
	BackupEtcd *NoOptions `json:"backupEtcd,omitempty"`
	// uploadBackups copies the node's verified backups to the S3 store, and then deletes the store's oldest backups.
	// +optional
	UploadBackups *NoOptions `json:"uploadBackups,omitempty"`
	// restoreEtcd is one step of an Operation with spec.restoreEtcd. Only the operator may use it, so it fails in spec.custom.
	// +optional
	RestoreEtcd *RestoreEtcdCommand `json:"restoreEtcd,omitempty"`
	// defragmentEtcd shrinks the database of the node's etcd member. The member does not answer in that time, so the command has
	// the same preconditions as a restart of etcd.
	// +optional
	DefragmentEtcd *DefragmentEtcdCommand `json:"defragmentEtcd,omitempty"`
	// replaceEtcdMember is a step of an Operation with spec.replaceEtcdMember. Only the operator may use it, so it fails in
	// spec.custom.
	// +optional
	ReplaceEtcdMember *NoOptions `json:"replaceEtcdMember,omitempty"`
	// removeEtcdMember is a step of an Operation with spec.removeEtcdMember. Only the operator may use it, so it fails in
	// spec.custom.
	// +optional
	RemoveEtcdMember *NoOptions `json:"removeEtcdMember,omitempty"`
	// changeAuthority is one step of an Operation with spec.extendCA, spec.rotateCA or spec.rotateServiceAccountKey. Only the
	// operator may use it, so it fails in spec.custom.
	// +optional
	ChangeAuthority *ChangeAuthorityCommand `json:"changeAuthority,omitempty"`
	// rewriteSecrets stores every Secret of the cluster again. It uses the admin.conf of a control-plane node.
	// +optional
	RewriteSecrets *NoOptions `json:"rewriteSecrets,omitempty"`
	// upgradeComponent upgrades one part of the cluster to a Kubernetes version, if the version skew policy allows it.
	// +optional
	UpgradeComponent *UpgradeComponentCommand `json:"upgradeComponent,omitempty"`
	// upgradeKubelet upgrades the node's kubelet to a Kubernetes version. It does not drain the node.
	// +optional
	UpgradeKubelet *UpgradeKubeletCommand `json:"upgradeKubelet,omitempty"`
	// wait waits for a fixed time.
	// +optional
	Wait *WaitCommand `json:"wait,omitempty"`
}

// options returns the name and the value of the field that is set. The name is empty if no field is set.
func (c Command) options() (name string, options reflect.Value) {
	fields := reflect.ValueOf(c)
	for i := range fields.NumField() {
		if value := fields.Field(i); !value.IsNil() {
			name, _, _ = strings.Cut(fields.Type().Field(i).Tag.Get("json"), ",")
			return name, value.Elem()
		}
	}
	return "", reflect.Value{}
}

// Name returns the YAML name of the field that is set. It is empty for a command that only a later release knows.
func (c Command) Name() string {
	name, _ := c.options()
	return name
}

// Subject returns the component or the Part that the command acts on, or its step. It returns "" if it names none.
func (c Command) Subject() string {
	if c.ChangeAuthority != nil {
		return string(c.ChangeAuthority.Step)
	}
	if c.RestoreEtcd != nil {
		return string(c.RestoreEtcd.Step)
	}
	if name, options := c.options(); name != "" && options.FieldByName("Component").IsValid() {
		return options.FieldByName("Component").String()
	}
	return ""
}

// String names the command, and the component that it concerns.
func (c Command) String() string {
	return cmp.Or(strings.TrimSpace(c.Name()+" "+c.Subject()), "a command that this release does not know")
}

// DrainCommand evicts the pods from a node. It does not evict static pods, DaemonSet pods or the operator's own pods.
type DrainCommand struct {
	// timeout is how long the drain may take before it fails. Pods are never removed by force.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('1s')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use hours, such as 24h for 1 day' : ''",message="must be a duration of at least 1s, such as 10m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// deleteEmptyDirData allows the drain to evict pods that have an emptyDir volume. The data in that volume is lost. If
	// this is false, such a pod makes the drain fail.
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`
	// deleteUnmanagedPods allows the drain to evict pods that have no controller to recreate them. If this is false, such a
	// pod makes the drain fail.
	// +optional
	DeleteUnmanagedPods bool `json:"deleteUnmanagedPods,omitempty"`
}

// RestartComponentCommand restarts one static pod.
type RestartComponentCommand struct {
	// component is the static pod to restart.
	Component Component `json:"component"`
}

// SnapshotEtcdCommand saves a snapshot of etcd.
type SnapshotEtcdCommand struct {
	// keep is how many snapshots to keep on the node, including the new one.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Keep int32 `json:"keep,omitempty"`
}

// WaitCommand waits for a fixed time.
type WaitCommand struct {
	// duration is how long to wait, such as 30s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('0s')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use hours, such as 24h for 1 day' : ''",message="must be a duration such as 30s"
	Duration metav1.Duration `json:"duration"`
}

// RuntimeTaskStatus shows a task's progress.
type RuntimeTaskStatus struct {
	Run `json:",inline"`

	// attempt starts at 1, and increases each time that a failed command is retried or skipped.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// commands has one entry for each command that the task has reached so far.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Commands []CommandStatus `json:"commands,omitempty"`
	// nodeUID is the UID of the Node on which the task started, or "gone" if that Node no longer existed.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// kubeletPath is the path at which a Job found the kubelet's binary on the node. It is absent for the default path.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	KubeletPath string `json:"kubeletPath,omitempty"`
	// checksBefore holds the results of the cluster checks that ran before the kubelet or kube-proxy was upgraded.
	// +optional
	ChecksBefore *CheckResults `json:"checksBefore,omitempty"`
}

// CommandStatus shows the progress and the result of one command.
type CommandStatus struct {
	// phase is the current state of the command.
	Phase Phase `json:"phase"`
	// startTime is when the command last started.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// completionTime is when the command succeeded or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// message says what the command did or would do, what it is waiting for, or why it failed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message,omitempty"`
	// job names the command's Job in the operator's namespace, if the command needs one. The Job is deleted once its result
	// is stored here.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Job string `json:"job,omitempty"`
	// nodeUID is the UID of the Node on which the Job was started.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// backup describes the backup that the command has saved, or has fetched for a restore.
	// +optional
	Backup *CommandBackup `json:"backup,omitempty"`
	// authority is what a step of the command changeAuthority passes on to later steps.
	// +optional
	Authority *AuthorityOutput `json:"authority,omitempty"`
}
