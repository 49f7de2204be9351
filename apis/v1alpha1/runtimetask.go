package v1alpha1

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RuntimeTask runs commands on one node, in order. An Operation makes it, and it is not to be edited.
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

	// spec is what to do, and where.
	Spec RuntimeTaskSpec `json:"spec"`
	// status is how far it has got.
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

// RuntimeTaskSpec is what to do, and where.
type RuntimeTaskSpec struct {
	// nodeName is the node's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	NodeName string `json:"nodeName"`

	TaskTemplate `json:",inline"`
}

// TaskTemplate is what a task does.
type TaskTemplate struct {
	// checkOnly has the commands make their checks and change nothing, as in DryRun. Such a task needs no approval.
	// +optional
	CheckOnly bool `json:"checkOnly,omitempty"`
	// commands run in order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Commands []Command `json:"commands"`
}

// Command is one step of a task. It has exactly one field.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Command struct {
	// preflight fails unless the node is Ready and, on a control-plane node, each component could be restarted now.
	// +optional
	Preflight *PreflightCommand `json:"preflight,omitempty"`
	// drain cordons the node and evicts its pods, as far as their disruption budgets allow.
	// +optional
	Drain *DrainCommand `json:"drain,omitempty"`
	// uncordon lets pods be scheduled on the node again.
	// +optional
	Uncordon *NoOptions `json:"uncordon,omitempty"`
	// renewCertificates renews those of a control-plane node, and restarts what does not reload them.
	// +optional
	RenewCertificates *NoOptions `json:"renewCertificates,omitempty"`
	// restartComponent restarts one static pod, with its manifest as it is.
	// +optional
	RestartComponent *RestartComponentCommand `json:"restartComponent,omitempty"`
	// snapshotEtcd saves a snapshot of the node's etcd member in /etc/kubernetes/kubeadm-operator/snapshots.
	// +optional
	SnapshotEtcd *SnapshotEtcdCommand `json:"snapshotEtcd,omitempty"`
	// rewriteSecrets stores every Secret of the cluster again, with a control-plane node's admin.conf.
	// +optional
	RewriteSecrets *NoOptions `json:"rewriteSecrets,omitempty"`
	// upgradeComponent brings one part of the cluster to a release, as far as the skew rules allow.
	// +optional
	UpgradeComponent *UpgradeComponentCommand `json:"upgradeComponent,omitempty"`
	// upgradeKubelet brings the node's kubelet to a release. It does not drain.
	// +optional
	UpgradeKubelet *UpgradeKubeletCommand `json:"upgradeKubelet,omitempty"`
	// wait lets time pass.
	// +optional
	Wait *WaitCommand `json:"wait,omitempty"`
}

// options returns the name and the value of the field that is set, or "".
func (c Command) options() (name string, options reflect.Value) {
	for field, value := range reflect.ValueOf(c).Fields() {
		if !value.IsNil() {
			name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
			return name, value.Elem()
		}
	}
	return "", reflect.Value{}
}

// Name returns the name of the field that is set, as in a manifest. It is empty for a command of a later release.
func (c Command) Name() string {
	name, _ := c.options()
	return name
}

// Subject returns the component or the part that the command names, or "".
func (c Command) Subject() string {
	if name, options := c.options(); name != "" && options.FieldByName("Component").IsValid() {
		return options.FieldByName("Component").String()
	}
	return ""
}

// String names the command, and the component that it concerns.
func (c Command) String() string {
	return cmp.Or(strings.TrimSpace(c.Name()+" "+c.Subject()), "a command that this release does not know")
}

// DrainCommand empties a node. Static pods, those of DaemonSets and the operator's own stay.
type DrainCommand struct {
	// timeout is when the drain fails. It is never forced.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// deleteEmptyDirData also evicts pods with an emptyDir, whose data is then lost. Otherwise such a pod fails the drain.
	// +optional
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`
	// deleteUnmanagedPods also evicts pods that no controller would make again. Otherwise such a pod fails the drain.
	// +optional
	DeleteUnmanagedPods bool `json:"deleteUnmanagedPods,omitempty"`
}

// RestartComponentCommand restarts one static pod.
type RestartComponentCommand struct {
	// component is the static pod.
	Component Component `json:"component"`
}

// SnapshotEtcdCommand saves a snapshot.
type SnapshotEtcdCommand struct {
	// keep is how many snapshots stay on the node, this one included.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Keep int32 `json:"keep,omitempty"`
}

// WaitCommand lets time pass.
type WaitCommand struct {
	// duration is how long.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30s"
	Duration metav1.Duration `json:"duration"`
}

// RuntimeTaskStatus is how far a task has got.
type RuntimeTaskStatus struct {
	Run `json:",inline"`

	// attempt starts at 1, and goes up with each recovery.
	// +optional
	Attempt int32 `json:"attempt,omitempty"`
	// commands has an entry for each command that has been reached.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Commands []CommandStatus `json:"commands,omitempty"`
	// nodeUID is the Node that the task has begun on, or "gone" if there was none.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// kubeletPath is where a Job has found the binary of the node's kubelet, if that is not the default.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	KubeletPath string `json:"kubeletPath,omitempty"`
	// checksBefore are the results of the cluster checks from before the kubelet or kube-proxy was upgraded.
	// +optional
	ChecksBefore *CheckResults `json:"checksBefore,omitempty"`
}

// CommandStatus is how one command went.
type CommandStatus struct {
	// phase is where it stands.
	Phase Phase `json:"phase"`
	// startTime is when it last started.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`
	// completionTime is when it succeeded or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// message says what it did or would do, what it waits for, or why it failed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message,omitempty"`
	// job is its Job in the operator's namespace, if it needs one. That is pruned once its result is here.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Job string `json:"job,omitempty"`
	// nodeUID is the Node that the Job was started on.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
}
