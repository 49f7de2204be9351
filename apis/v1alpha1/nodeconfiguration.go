package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// InspectAnnotation makes the operator read a node's files at once. Set it to any new value on the NodeConfiguration.
const InspectAnnotation = "kubeadm-operator.dev/inspect"

// NodeConfiguration holds the settings of one node, and shows what is running on that node. It has the same name as the Node.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=In sync,type=string,JSONPath=`.status.conditions[?(@.type=="InSync")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec holds the settings in which this node differs from the ClusterConfiguration.
	// +optional
	// +kubebuilder:default={}
	Spec NodeConfigurationSpec `json:"spec"`
	// status shows what is running on the node now.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status NodeConfigurationStatus `json:"status,omitzero"`
}

// NodeConfigurationList is a list of NodeConfigurations.
// +kubebuilder:object:root=true
type NodeConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeConfiguration `json:"items"`
}

// NodeConfigurationSpec holds the settings in which one node differs from the ClusterConfiguration.
// +kubebuilder:validation:XValidation:rule="!has(self.proxy) || !has(self.proxy.mode)",message="proxy.mode applies to the whole cluster. Set it in the ClusterConfiguration"
// +kubebuilder:validation:XValidation:rule="!has(self.etcd) || !has(self.etcd.backup)",message="etcd.backup applies to the whole cluster. Set it in the ClusterConfiguration"
// +kubebuilder:validation:XValidation:rule="!has(self.etcd) || !has(self.etcd.autoDefragment)",message="etcd.autoDefragment applies to the whole cluster. Set it in the ClusterConfiguration"
type NodeConfigurationSpec struct {
	// paused stops new changes from starting on this node. Changes on the other nodes continue.
	// +optional
	Paused bool `json:"paused,omitempty"`

	ControlPlane `json:",inline"`
}

// NodeConfigurationStatus shows what is running on one node.
type NodeConfigurationStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Progressing, Degraded, Stalled and InSync.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// nodeUID is the UID of the Node that this status describes. If a new Node joins with the same name, the status is reset.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// effective shows the cluster's settings merged with those of this node and its pools. The values of environment variables, the
	// content of inline files and patches are shown as digests.
	// +optional
	Effective ControlPlane `json:"effective,omitzero"`
	// pools names the pools that the node is in.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=63
	Pools []string `json:"pools,omitempty"`
	// origins lists the settings of the kubelet and of kube-proxy that do not come from the cluster's own settings. It is filled
	// in for a node that is in a pool. Only the first 256 are listed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Origins []SettingOrigin `json:"origins,omitempty"`
	// components has one entry for each static pod.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Components []ComponentStatus `json:"components,omitempty"`
	// kubelet describes the node's kubelet. It is filled in once a spec sets kubelet.config.
	// +optional
	Kubelet KubeletStatus `json:"kubelet,omitzero"`
	// proxy describes kube-proxy on this node. It is filled in while kube-proxy runs as a static pod or is about to.
	// +optional
	Proxy ProxyStatus `json:"proxy,omitzero"`
	// certificates lists kubeadm's certificates as the last inspection found them. It includes the CAs and the certificates
	// in kubeconfig files.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Certificates []CertificateStatus `json:"certificates,omitempty"`
	// kubeletCertificates describes the kubelet's client and serving certificates. They are read when the
	// ClusterConfiguration's annotation kubeadm-operator.dev/read-kubelet-certificates gets a new value, and once a day if
	// spec.certificates.readKubeletsDaily is true.
	// +optional
	KubeletCertificates *KubeletCertificates `json:"kubeletCertificates,omitempty"`
	// rescue describes the node's rescue pod. It is absent if the node has none.
	// +optional
	Rescue *RescueStatus `json:"rescue,omitempty"`
}

// Component returns the status of one component, or nil if there is none.
func (s *NodeConfigurationStatus) Component(name Component) *ComponentStatus {
	for i := range s.Components {
		if s.Components[i].Name == name {
			return &s.Components[i]
		}
	}
	return nil
}

// ComponentStatus describes one static pod.
type ComponentStatus struct {
	// name is the static pod's name.
	Name Component `json:"name"`
	// image is the image in the manifest.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Image string `json:"image,omitempty"`
	// desiredRevision is the digest of the settings that the specs ask for. Nodes with the same settings have the same revision.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	DesiredRevision string `json:"desiredRevision,omitempty"`
	// appliedRevision is the last revision that the operator found in the manifest.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	AppliedRevision string `json:"appliedRevision,omitempty"`
	// change identifies the pending change. Use this value in spec.rollout.approvals and spec.rollout.allowUnsafe.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change,omitempty"`
	// args is the whole command line that the specs ask for, with the origin of each flag.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=512
	Args []EffectiveArg `json:"args,omitempty"`
	// drift lists the differences between the manifest and the specs.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Drift []Drift `json:"drift,omitempty"`
	// warnings say what may not work as you expect with these settings. A warning does not stop a change.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
	// lastRehearsal describes the latest rehearsal. A rehearsal is a test run with the new settings, before they are written.
	// +optional
	LastRehearsal *Rehearsal `json:"lastRehearsal,omitempty"`
	// lastAttempt describes the latest write, which may still be in progress.
	// +optional
	LastAttempt *Attempt `json:"lastAttempt,omitempty"`
	// onProbation is true while the operator is still watching whether the applied revision works. Until then, the revision
	// may be rolled back.
	// +optional
	OnProbation bool `json:"onProbation,omitempty"`
	// trialDeadline is when this node rolls the applied revision back, unless you confirm it with spec.rollout.confirmed.
	// +optional
	TrialDeadline *metav1.Time `json:"trialDeadline,omitempty"`
}

// Rehearsal is one test run of a revision on one node.
type Rehearsal struct {
	// revision is the revision that was rehearsed.
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision"`
	// passed is false if the rehearsal failed, in which case the change is refused.
	Passed bool `json:"passed"`
	// message says how much was checked, or why the rehearsal failed.
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message"`
}

// Origin says whether a setting comes from kubeadm's defaults, the ClusterConfiguration, one of its pools, or the
// NodeConfiguration. A pool sets no flags.
// +kubebuilder:validation:Enum=Default;Cluster;Pool;Node
type Origin string

// The origins, in the order in which they are merged. A later one overrides an earlier one.
const (
	OriginDefault Origin = "Default"
	OriginCluster Origin = "Cluster"
	OriginPool    Origin = "Pool"
	OriginNode    Origin = "Node"
)

// EffectiveArg is one flag of a component's command line.
type EffectiveArg struct {
	// name is the flag's name.
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
	// value is the flag's value on this node, shortened to at most 1024 bytes.
	// +kubebuilder:validation:MaxLength=1024
	Value string `json:"value"`
	// origin says where the flag comes from. Default is for kubeadm's own flags, including those that hold facts about the
	// node. Cluster is the ClusterConfiguration, and Node is the NodeConfiguration.
	Origin Origin `json:"origin"`
}

// Drift is one difference between a file on a node and the specs.
type Drift struct {
	// field is what differs, such as --v, env[GOGC] or volume[audit].
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
	// actual is the value on the node. It is absent if the node does not have the field.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Actual *string `json:"actual,omitempty"`
	// desired is the value that the specs ask for. It is absent if the field should be removed.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Desired *string `json:"desired,omitempty"`
}

// String returns the difference in the form "--v: 4 → 2".
func (d Drift) String() string {
	show := func(value *string) string {
		switch {
		case value == nil:
			return "(absent)"
		case *value == "":
			return `""`
		}
		return *value
	}
	return d.Field + ": " + show(d.Actual) + " → " + show(d.Desired)
}

// Outcome is how a write ended.
// +kubebuilder:validation:Enum=Applied;Unchanged;Stale;Held;Refused;RolledBack;Failed;Unknown
type Outcome string

// The ways in which a write ends.
const (
	// OutcomeApplied means that the manifest was written and the component is healthy.
	OutcomeApplied Outcome = "Applied"
	// OutcomeUnchanged means that the manifest already matched the specs.
	OutcomeUnchanged Outcome = "Unchanged"
	// OutcomeStale means that somebody else changed the manifest first, and the writer did not overwrite their change.
	OutcomeStale Outcome = "Stale"
	// OutcomeHeld means that nothing was written, because the node has a hold file or `kubeadm upgrade` is running there.
	OutcomeHeld Outcome = "Held"
	// OutcomeRefused means that the change could not be made, and nothing was written.
	OutcomeRefused Outcome = "Refused"
	// OutcomeRolledBack means that the component failed with the new manifest, and is running again with the previous one.
	OutcomeRolledBack Outcome = "RolledBack"
	// OutcomeFailed means that the component failed with the new manifest, and did not recover with the previous one.
	OutcomeFailed Outcome = "Failed"
	// OutcomeUnknown means that the writer's result was lost or incomplete.
	OutcomeUnknown Outcome = "Unknown"
)

// Attempt is one write to one manifest.
type Attempt struct {
	// number counts the writes to this component on this node.
	Number int64 `json:"number"`
	// job names the writer Job in the operator's namespace. The Job is deleted once its result is stored here. A change of
	// the kube-proxy DaemonSet has no Job.
	// +kubebuilder:validation:MaxLength=63
	Job string `json:"job"`
	// purpose says why the write was made. It is absent if an earlier release of the operator started the write.
	// +optional
	Purpose Purpose `json:"purpose,omitempty"`
	// revision is the revision that this attempt tried to write.
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision"`
	// retry is the value of spec.rollout.retry when this attempt started.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Retry string `json:"retry,omitempty"`
	// startTime is when the manager decided to start the write.
	StartTime metav1.Time `json:"startTime"`
	// completionTime is when the result arrived.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// outcome says how the write ended. It is empty while the Job is running.
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`
	// message says what was changed, or why the change failed. It quotes the component's own error if there is one.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message,omitempty"`
	// checks holds the results of the cluster checks. It is absent if this write has no checks, or ended before they ran.
	// +optional
	Checks *CheckResults `json:"checks,omitempty"`
	// missedVerdicts counts how many times in a row this revision was rolled back because a check result did not arrive.
	// After the third time, the rollout stops.
	// +optional
	MissedVerdicts int32 `json:"missedVerdicts,omitempty"`
	// superseded is true if this attempt failed but no longer stops the rollout, for example because the spec has changed since.
	// +optional
	Superseded bool `json:"superseded,omitempty"`
}

// Purpose says why a write was made.
// +kubebuilder:validation:Enum=Change;Rollback;Renewal
type Purpose string

const (
	// PurposeChange makes a node match the specs.
	PurposeChange Purpose = "Change"
	// PurposeRollback rolls back a change that failed its probation.
	PurposeRollback Purpose = "Rollback"
	// PurposeRenewal replaces the token of a kube-proxy that runs as a static pod. It restarts nothing.
	PurposeRenewal Purpose = "Renewal"
)
