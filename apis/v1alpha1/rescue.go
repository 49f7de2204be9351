package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultRescueAfter is how long the rescue pod waits if spec.rescue.after is not set.
const DefaultRescueAfter = 2 * time.Minute

// Rescue configures the rescue pod, which repairs a control-plane node when no Job can start there.
type Rescue struct {
	// enabled keeps a small static pod on each control-plane node. When the node's API server or etcd stays down, that pod
	// restores the last good manifest, renews expired certificates or makes room in etcd. It may restart the node's kubelet.
	// +optional
	Enabled bool `json:"enabled,omitempty"`
	// after is how long the API server or etcd has to be failing before the rescue pod acts. The default is 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('1m') && duration(self) <= duration('1h')",message="must be a duration from 1m to 1h, such as 2m"
	After *metav1.Duration `json:"after,omitempty"`
}

// Patience returns After, or its default.
func (r Rescue) Patience() time.Duration {
	if r.After == nil {
		return DefaultRescueAfter
	}
	return r.After.Duration
}

// RescueStatus describes a node's rescue pod, as the last inspection found it.
type RescueStatus struct {
	// ready is true if the rescue pod is running, and has recorded the manifests of a healthy API server and etcd.
	Ready bool `json:"ready"`
	// apiServer is the other API server that the node's kubelet uses while the node's own is down. It is absent otherwise.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	APIServer string `json:"apiServer,omitempty"`
	// warning says what the rescue pod would not be able to repair on this node.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Warning string `json:"warning,omitempty"`
	// actions lists the last things that the rescue pod has done, oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Actions []RescueAction `json:"actions,omitempty"`
}

// Remedy is something that the rescue pod can do.
type Remedy string

// The remedies.
const (
	RemedyFinishChange      Remedy = "FinishChange"
	RemedyRestoreManifest   Remedy = "RestoreManifest"
	RemedyUndoChange        Remedy = "UndoChange"
	RemedyStopOldProcess    Remedy = "StopOldProcess"
	RemedyRenewCertificates Remedy = "RenewCertificates"
	RemedyFreeSpace         Remedy = "FreeSpace"
	RemedyUseOtherAPIServer Remedy = "UseOtherAPIServer"
	RemedyUseOwnAPIServer   Remedy = "UseOwnAPIServer"
)

// RescueAction is one thing that a rescue pod has done.
type RescueAction struct {
	// id identifies the action.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// time is when the action began, by the node's clock.
	Time metav1.Time `json:"time"`
	// remedy is FinishChange, RestoreManifest, UndoChange, StopOldProcess, RenewCertificates, FreeSpace, UseOtherAPIServer
	// or UseOwnAPIServer.
	// +kubebuilder:validation:MaxLength=64
	Remedy Remedy `json:"remedy"`
	// component is the component that the action was for, if it was for only one.
	// +optional
	Component Component `json:"component,omitempty"`
	// cause says what was wrong.
	// +kubebuilder:validation:MaxLength=1024
	Cause string `json:"cause"`
	// outcome is Applied if the remedy has worked, and Refused if nothing was changed. It is absent while the action is in
	// progress.
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`
	// message says what was done, or why it did not work.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// String describes the action in a sentence.
func (a RescueAction) String() string {
	switch a.Outcome {
	case "":
		return "the rescue pod is at work, because " + a.Cause
	case OutcomeApplied:
		return "the rescue pod has acted, because " + a.Cause + ". Result: " + a.Message
	}
	return "the rescue pod could not repair this fault: " + a.Cause + ". Result: " + a.Message
}
