package plan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// TrialTerms is the part of a Request that puts its change on trial.
type TrialTerms struct {
	// Within is the time for the confirmation. Later is added to it, for the writes that are still to come in this rollout.
	// So the node that is written last takes its change back first, and the others follow one at a time.
	Within metav1.Duration `json:"within"`
	Later  metav1.Duration `json:"later,omitzero"`
	// Revision, BeforeRevision and Retry are the manager's own, and come back in inspections.
	Revision       string `json:"revision"`
	BeforeRevision string `json:"beforeRevision,omitempty"`
	Retry          string `json:"retry,omitempty"`
	// Peers are the addresses of the other nodes' API servers.
	Peers []string `json:"peers,omitempty"`
}

// Length is the time from the end of the write to the deadline.
func (t TrialTerms) Length() time.Duration { return t.Within.Duration + t.Later.Duration }

// Trial is a change that is on trial, or was. A node remembers it until the next change of that component.
type Trial struct {
	TrialTerms
	// ID is that of the request which made the change.
	ID        string             `json:"id"`
	Component v1alpha1.Component `json:"component"`
	State     TrialState         `json:"state"`
	// Deadline is by the node's clock.
	Deadline time.Time `json:"deadline"`
	// Previous is the kept revision to go back to, and Manifest is the digest of the manifest that is on trial.
	Previous int    `json:"previous"`
	Manifest string `json:"manifest"`
	// Confirmation is the name under which it was confirmed.
	Confirmation string `json:"confirmation,omitempty"`
	// Message says why it was taken back, or why that has failed.
	Message string `json:"message,omitempty"`
}

// NotConfirmed begins the Message of a trial whose deadline has passed.
const NotConfirmed = "it was on trial and was not confirmed by "

// TrialState is how far a trial has got.
type TrialState string

// The states of a trial. An expired one is being taken back, and can no longer be confirmed.
const (
	TrialOpen         TrialState = "Open"
	TrialConfirmed    TrialState = "Confirmed"
	TrialExpired      TrialState = "Expired"
	TrialTakenBack    TrialState = "TakenBack"
	TrialNotTakenBack TrialState = "NotTakenBack"
)

// Running reports whether there is a trial whose node may still change its manifest by itself.
func (t *Trial) Running() bool { return t != nil && (t.State == TrialOpen || t.State == TrialExpired) }

// Failed reports whether there is a trial that has ended without a confirmation.
func (t *Trial) Failed() bool {
	return t != nil && (t.State == TrialTakenBack || t.State == TrialNotTakenBack)
}

// Trial returns the last trial of a component, or nil.
func (i *Inspection) Trial(component v1alpha1.Component) *Trial {
	if i == nil {
		return nil
	}
	if at := slices.IndexFunc(i.Trials, func(t Trial) bool { return t.Component == component }); at >= 0 {
		return &i.Trials[at]
	}
	return nil
}

// Confirmation keeps the trials with those IDs.
type Confirmation struct {
	Name string   `json:"name"`
	IDs  []string `json:"ids"`
}
