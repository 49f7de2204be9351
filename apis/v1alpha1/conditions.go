package v1alpha1

// Condition types.
const (
	// ConditionReady is true when the object's current generation is applied everywhere and is healthy.
	ConditionReady = "Ready"
	// ConditionProgressing is true while a change is in progress, or is waiting for a precondition or for a person.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true when a change was refused or rolled back, or a component is unhealthy.
	ConditionDegraded = "Degraded"
	// ConditionStalled is true when the object cannot become Ready until the user fixes something. It is false while a
	// change waits for the end of a pause, an approval, a window or a trial, and for problems that may pass by themselves.
	ConditionStalled = "Stalled"
	// ConditionInSync is true when every manifest matches the specs.
	ConditionInSync = "InSync"
	// ConditionAvailable is true on the ClusterConfiguration when each component has a healthy instance. It is true on an
	// Addon when all of the Addon's objects are healthy.
	ConditionAvailable = "Available"
)

// Reasons of conditions and Events. After a failed write, the reason is the write's Outcome. docs/status.md explains the
// reasons of the Ready condition.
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
	ReasonRestored             = "Restored"
	ReasonRescued              = "Rescued"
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
