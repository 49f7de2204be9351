package plan

import "kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"

// AuthorityRequest has the outputs of earlier steps that the command changeAuthority needs.
type AuthorityRequest struct {
	// Created is the output of the step Create, or nil before that step.
	Created *v1alpha1.AuthorityOutput `json:"created,omitempty"`
	// Recipient is the one-time key to which the step Seal encrypts.
	Recipient string `json:"recipient,omitempty"`
	// SealedKey is what the step Stage opens. It is empty on the node that has created the key.
	SealedKey []byte `json:"sealedKey,omitempty"`
	// Continues is true if some node has reported that this rotation has already begun.
	Continues bool `json:"continues,omitempty"`
	// OnWorker is true if the node runs no control plane.
	OnWorker bool `json:"onWorker,omitempty"`
}
