package v1alpha1

// Condition types.
const (
	// ConditionReady is true for a generation once it runs everywhere.
	ConditionReady = "Ready"
	// ConditionProgressing is true while a change is being made, or waits at a gate or for a person.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true when a change was refused or rolled back, or a component is unhealthy.
	ConditionDegraded = "Degraded"
	// ConditionInSync is true when every manifest means what the specs say.
	ConditionInSync = "InSync"
	// ConditionAvailable is true when a healthy instance of each component runs. The cluster has it, and an Addon for its workloads.
	ConditionAvailable = "Available"
)

// Reasons of conditions and Events. A failed write gives its Outcome as the reason. docs/status.md explains those of Ready.
const (
	ReasonConverged     = "Converged"
	ReasonDriftReported = "DriftReported"
	ReasonDrifted       = "Drifted"
	ReasonAvailable     = "Available"
	ReasonUnavailable   = "Unavailable"
	ReasonAsExpected    = "AsExpected"

	ReasonAdopted              = "Adopted"
	ReasonKubeadmConfigUpdated = "KubeadmConfigUpdated"
	ReasonInspecting           = "Inspecting"
	ReasonRehearsing           = "Rehearsing"
	ReasonProbation            = "Probation"
	ReasonCaution              = "Caution"
	ReasonWriting              = "Writing"
	ReasonStarting             = "Starting"
	ReasonRetrying             = "Retrying"
	ReasonQueued               = "Queued"
	ReasonWaitingAtGate        = "WaitingAtGate"
	ReasonAwaitingApproval     = "AwaitingApproval"
	ReasonOnTrial              = "OnTrial"
	ReasonAwaitingConfirmation = "AwaitingConfirmation"
	ReasonPaused               = "Paused"
	ReasonOutsideWindow        = "OutsideWindow"
	ReasonDryRun               = "DryRun"
	ReasonHeld                 = "Held"
	ReasonExcluded             = "Excluded"
	ReasonStopped              = "Stopped"
	ReasonUpgrading            = "Upgrading"
	ReasonRestartNotAllowed    = "RestartNotAllowed"
	ReasonNodeNotReady         = "NodeNotReady"

	ReasonInvalidSpec    = "InvalidSpec"
	ReasonMissingSource  = "MissingSource"
	ReasonBlocked        = "Blocked"
	ReasonConflict       = "Conflict"
	ReasonGuarded        = "Guarded"
	ReasonCannotReissue  = "CannotReissue"
	ReasonUpgradeStopped = "UpgradeStopped"
	ReasonNotOwned       = "NotOwned"
	ReasonUnmanaged      = "Unmanaged"
	ReasonUnhealthy      = "Unhealthy"
	ReasonUnsupported    = "Unsupported"

	ReasonNoClusterConfiguration = "NoClusterConfiguration"
	ReasonNoControlPlaneNode     = "NoControlPlaneNode"
)
