package condition

import "kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"

// Each list has the reasons that make one condition true, with the most important first. The condition shows the first
// reason that has a finding.
var (
	degraded = []string{
		v1alpha1.ReasonUnsupported,
		string(v1alpha1.OutcomeFailed), string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeUnknown),
		v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonMissingSource, v1alpha1.ReasonGuarded, v1alpha1.ReasonConflict, v1alpha1.ReasonNotOwned,
		v1alpha1.ReasonBlocked, v1alpha1.ReasonNodeNotReady, v1alpha1.ReasonUnhealthy,
		v1alpha1.ReasonUnmanaged, v1alpha1.ReasonCannotReissue, v1alpha1.ReasonUpgradeStopped,
		string(v1alpha1.PhaseInvalid), string(v1alpha1.PhaseAborted),
	}
	progressing = []string{
		v1alpha1.ReasonRestored, v1alpha1.ReasonRetrying, v1alpha1.ReasonUpgrading, v1alpha1.ReasonWriting, v1alpha1.ReasonAwaitingConfirmation,
		v1alpha1.ReasonRehearsing, v1alpha1.ReasonProbation, v1alpha1.ReasonWaitingAtGate,
		v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonHeld, v1alpha1.ReasonPaused, v1alpha1.ReasonDryRun,
		v1alpha1.ReasonInspecting, v1alpha1.ReasonStarting, v1alpha1.ReasonQueued,
		v1alpha1.ReasonRestartNotAllowed, v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonOnTrial,
	}
	// Flux stops waiting as soon as an object is Stalled, so this list has only reasons that last until the user acts.
	//
	// NodeNotReady and Unhealthy are missing because a node or a component may recover. Stopped is missing because a node
	// also has that reason while the manager finds out what became of a write on another node. RestartNotAllowed is here
	// because, unlike a pause or an approval, it is not a wait that the user asked for.
	stalled = []string{
		v1alpha1.ReasonUnsupported,
		string(v1alpha1.OutcomeFailed), string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeUnknown),
		v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonMissingSource, v1alpha1.ReasonGuarded, v1alpha1.ReasonConflict, v1alpha1.ReasonNotOwned,
		v1alpha1.ReasonBlocked, v1alpha1.ReasonUnmanaged, v1alpha1.ReasonCannotReissue, v1alpha1.ReasonUpgradeStopped,
		string(v1alpha1.PhaseInvalid), string(v1alpha1.PhaseAborted),
		v1alpha1.ReasonRestartNotAllowed,
	}
)
