package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// InspectAnnotation, set to any new value on a NodeConfiguration, has the node's files read at once.
const InspectAnnotation = "kubeadm-operator.dev/inspect"

// NodeConfiguration holds the settings of one node, whose name it bears, and shows what runs there.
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

	// spec is what this node runs differently from the ClusterConfiguration.
	// +optional
	// +kubebuilder:default={}
	Spec NodeConfigurationSpec `json:"spec"`
	// status is what does run.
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

// NodeConfigurationSpec is what one node runs differently.
// +kubebuilder:validation:XValidation:rule="!has(self.proxy) || !has(self.proxy.mode)",message="proxy.mode is for the ClusterConfiguration"
type NodeConfigurationSpec struct {
	// paused keeps new changes from starting on this node. The other nodes go on.
	// +optional
	Paused bool `json:"paused,omitempty"`

	ControlPlane `json:",inline"`
}

// NodeConfigurationStatus is what runs on one node.
type NodeConfigurationStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Progressing, Degraded and InSync.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// nodeUID is the Node that this status describes. A new Node under the same name starts afresh.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID,omitempty"`
	// effective is the cluster's settings merged with this node's. Env values, inline files and patches are digests.
	// +optional
	Effective ControlPlane `json:"effective,omitzero"`
	// components has one entry for each static pod.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Components []ComponentStatus `json:"components,omitempty"`
	// kubelet describes the kubelet, once a spec has a config for it.
	// +optional
	Kubelet KubeletStatus `json:"kubelet,omitzero"`
	// proxy describes kube-proxy, while it is or is to be a static pod.
	// +optional
	Proxy ProxyStatus `json:"proxy,omitzero"`
	// certificates are kubeadm's, those in kubeconfigs and the CAs included, as of the last inspection.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Certificates []CertificateStatus `json:"certificates,omitempty"`
}

// Component returns the entry of one component, or nil.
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
	// desiredRevision is the digest of the effective settings. Nodes with the same settings share it.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	DesiredRevision string `json:"desiredRevision,omitempty"`
	// appliedRevision is the last revision that the manifest was seen to hold.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	AppliedRevision string `json:"appliedRevision,omitempty"`
	// change names the step that is still to be made, for spec.rollout.approvals and allowUnsafe.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change,omitempty"`
	// args is the whole desired command line, with the layer that each flag comes from.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=512
	Args []EffectiveArg `json:"args,omitempty"`
	// drift is how the manifest differs from the effective config.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Drift []Drift `json:"drift,omitempty"`
	// warnings are what may not work as meant with these settings. They stop nothing.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
	// lastRehearsal is the latest rehearsal of a change, which comes before its write.
	// +optional
	LastRehearsal *Rehearsal `json:"lastRehearsal,omitempty"`
	// lastAttempt is the latest write, finished or not.
	// +optional
	LastAttempt *Attempt `json:"lastAttempt,omitempty"`
	// onProbation is true while the applied revision has yet to show that it works, and may still be rolled back.
	// +optional
	OnProbation bool `json:"onProbation,omitempty"`
	// trialDeadline is when this node takes the applied revision back, unless spec.rollout.confirmed keeps it.
	// +optional
	TrialDeadline *metav1.Time `json:"trialDeadline,omitempty"`
}

// Rehearsal is one test run of a revision on one node.
type Rehearsal struct {
	// revision is what was tried.
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision"`
	// passed is false if it was refused.
	Passed bool `json:"passed"`
	// message says how much was checked, or why it was refused.
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message"`
}

// Origin is the layer that a flag comes from.
// +kubebuilder:validation:Enum=Default;Cluster;Node
type Origin string

// The layers, in the order of the merge.
const (
	OriginDefault Origin = "Default"
	OriginCluster Origin = "Cluster"
	OriginNode    Origin = "Node"
)

// EffectiveArg is a flag of the whole command line.
type EffectiveArg struct {
	// name is the flag's name.
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
	// value is the flag's value on this node, cut at 1024 bytes.
	// +kubebuilder:validation:MaxLength=1024
	Value string `json:"value"`
	// origin is Default for kubeadm's own flags and node facts, else Cluster or Node.
	Origin Origin `json:"origin"`
}

// Drift is one difference between a manifest and the effective config.
type Drift struct {
	// field is what differs, such as --v, env[GOGC] or volume[audit].
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
	// actual is the manifest's value. It is left out where the manifest has none.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Actual *string `json:"actual,omitempty"`
	// desired is the effective value. It is left out where there should be none.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Desired *string `json:"desired,omitempty"`
}

// String reads like "--v: 4 → 2".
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
	// OutcomeUnchanged means that the manifest already meant what was wanted.
	OutcomeUnchanged Outcome = "Unchanged"
	// OutcomeStale means that somebody else changed the manifest, and their change was left alone.
	OutcomeStale Outcome = "Stale"
	// OutcomeHeld means that the node's hold file, or a running `kubeadm upgrade`, kept the writer off.
	OutcomeHeld Outcome = "Held"
	// OutcomeRefused means that the change could not be made, and nothing was written.
	OutcomeRefused Outcome = "Refused"
	// OutcomeRolledBack means that the component failed, and runs again with its earlier manifest.
	OutcomeRolledBack Outcome = "RolledBack"
	// OutcomeFailed means that the component failed, and its earlier manifest did not bring it back.
	OutcomeFailed Outcome = "Failed"
	// OutcomeUnknown means that the result was lost or cut off.
	OutcomeUnknown Outcome = "Unknown"
)

// Attempt is one write to one manifest.
type Attempt struct {
	// number counts the writes to this component on this node.
	Number int64 `json:"number"`
	// job is the writer Job's name in the operator's namespace. It is pruned once its result is here. A change of
	// kube-proxy's DaemonSet has none.
	// +kubebuilder:validation:MaxLength=63
	Job string `json:"job"`
	// purpose says why the write was made. An attempt that an earlier release began has none.
	// +optional
	Purpose Purpose `json:"purpose,omitempty"`
	// revision is what was to be written.
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision"`
	// retry is the value that spec.rollout.retry had.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Retry string `json:"retry,omitempty"`
	// startTime is when the write was decided on.
	StartTime metav1.Time `json:"startTime"`
	// completionTime is when its result came in.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
	// outcome is how it ended. It is empty while the Job runs.
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`
	// message says what was changed, or why not, in the component's own words where it left any.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Message string `json:"message,omitempty"`
	// checks are the results of the cluster checks. They are absent if the write had none, or did not get that far.
	// +optional
	Checks *CheckResults `json:"checks,omitempty"`
	// missedVerdicts counts the attempts in a row at this revision that were rolled back because a check's result did not
	// arrive. The third one stops the rollout.
	// +optional
	MissedVerdicts int32 `json:"missedVerdicts,omitempty"`
	// superseded is true once a failed attempt no longer stops the rollout.
	// +optional
	Superseded bool `json:"superseded,omitempty"`
}

// Purpose says why a write was made.
// +kubebuilder:validation:Enum=Change;Rollback;Renewal
type Purpose string

const (
	// PurposeChange brings a node in line with the specs.
	PurposeChange Purpose = "Change"
	// PurposeRollback takes back a change that failed its probation.
	PurposeRollback Purpose = "Rollback"
	// PurposeRenewal replaces the token of a static kube-proxy, and restarts nothing.
	PurposeRenewal Purpose = "Renewal"
)
