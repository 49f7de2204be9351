package v1alpha1

// Guard names a check that refuses a change which every probe might pass, or which no rollback could undo.
// +kubebuilder:validation:Enum=subnets;nodeIdentity;dataLocation;nodeAddress;apiServerPort;credentials;encryption;anonymousAuth;authorization;unmountedFile;readOnlyLog;adoptedRemoval;rehearsal;proxyAgreement;controllers;scheduling;bindAddress;servingCertificate;etcdQuota;check
type Guard string

// The guards. docs/guards.md says what each one refuses.
const (
	GuardSubnets            Guard = "subnets"
	GuardNodeIdentity       Guard = "nodeIdentity"
	GuardDataLocation       Guard = "dataLocation"
	GuardNodeAddress        Guard = "nodeAddress"
	GuardAPIServerPort      Guard = "apiServerPort"
	GuardCredentials        Guard = "credentials"
	GuardEncryption         Guard = "encryption"
	GuardAnonymousAuth      Guard = "anonymousAuth"
	GuardAuthorization      Guard = "authorization"
	GuardUnmountedFile      Guard = "unmountedFile"
	GuardReadOnlyLog        Guard = "readOnlyLog"
	GuardAdoptedRemoval     Guard = "adoptedRemoval"
	GuardRehearsal          Guard = "rehearsal"
	GuardProxyAgreement     Guard = "proxyAgreement"
	GuardControllers        Guard = "controllers"
	GuardScheduling         Guard = "scheduling"
	GuardBindAddress        Guard = "bindAddress"
	GuardServingCertificate Guard = "servingCertificate"
	GuardEtcdQuota          Guard = "etcdQuota"
)

// GuardCheck stands in a Waiver for the cluster check that the Waiver names. It is not among Guards, because it waives
// nothing without that name.
const GuardCheck Guard = "check"

// Guards lists every guard.
func Guards() []Guard {
	return []Guard{
		GuardSubnets, GuardNodeIdentity, GuardDataLocation, GuardNodeAddress, GuardAPIServerPort, GuardCredentials,
		GuardEncryption, GuardAnonymousAuth, GuardAuthorization, GuardUnmountedFile, GuardReadOnlyLog, GuardAdoptedRemoval,
		GuardRehearsal, GuardProxyAgreement, GuardControllers, GuardScheduling, GuardBindAddress, GuardServingCertificate, GuardEtcdQuota,
	}
}

// Waiver lets one change past one guard, or past one cluster check.
// +kubebuilder:validation:XValidation:rule="has(self.check) == (has(self.guard) && self.guard == 'check')",message="to waive a cluster check, write both guard: check and check: NAME"
type Waiver struct {
	// guard is the guard's name, or "check" for a cluster check.
	Guard Guard `json:"guard"`
	// check is the name of the cluster check.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Check string `json:"check,omitempty"`
	// change is the change, as the refusal quotes it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`
}

// Waived returns the guards that allowUnsafe lifts for one change.
func (r *Rollout) Waived(change string) []Guard {
	var guards []Guard
	for _, waiver := range r.AllowUnsafe {
		if waiver.Change == change && waiver.Guard != GuardCheck {
			guards = append(guards, waiver.Guard)
		}
	}
	return guards
}

// WaivedChecks returns the cluster checks that allowUnsafe lifts for one change.
func (r *Rollout) WaivedChecks(change string) []string {
	var checks []string
	for _, waiver := range r.AllowUnsafe {
		if waiver.Change == change && waiver.Guard == GuardCheck {
			checks = append(checks, waiver.Check)
		}
	}
	return checks
}
