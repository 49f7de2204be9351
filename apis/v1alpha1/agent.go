package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentStatus describes the config of the kubelet or of kube-proxy.
type AgentStatus struct {
	// desiredRevision is the digest of the effective config.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	DesiredRevision string `json:"desiredRevision,omitempty"`
	// appliedRevision is the last revision that the file was seen to hold.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	AppliedRevision string `json:"appliedRevision,omitempty"`
	// change names the step that is still to be made, for spec.rollout.approvals and allowUnsafe.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change,omitempty"`
	// drift is how the file differs from the effective config, as far as the first fields go.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Drift []Drift `json:"drift,omitempty"`
	// lastCheck is the latest reading of the file.
	// +optional
	LastCheck *AgentCheck `json:"lastCheck,omitempty"`
	// lastAttempt is the latest write, finished or not.
	// +optional
	LastAttempt *Attempt `json:"lastAttempt,omitempty"`
}

// AgentCheck is one reading of such a config.
type AgentCheck struct {
	// subject is the digest of what was asked.
	// +kubebuilder:validation:MaxLength=64
	Subject string `json:"subject"`
	// time is when the answer came in.
	Time metav1.Time `json:"time"`
	// refusal says why the change would not be made.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Refusal string `json:"refusal,omitempty"`
	// held is true if the node's hold file kept writers off.
	// +optional
	Held bool `json:"held,omitempty"`
}
