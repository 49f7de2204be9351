package v1alpha1

// Guard names a check that refuses a change which every probe might pass, or which no rollback could undo.
// +kubebuilder:validation:Enum=subnets;nodeIdentity;dataLocation;nodeAddress;apiServerPort;credentials;encryption;anonymousAuth;authorization;unmountedFile;readOnlyLog;adoptedRemoval;rehearsal;proxyAgreement;controllers;scheduling;bindAddress;servingCertificate;etcdQuota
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

// Guards lists every guard.
func Guards() []Guard {
	return []Guard{
		GuardSubnets, GuardNodeIdentity, GuardDataLocation, GuardNodeAddress, GuardAPIServerPort, GuardCredentials,
		GuardEncryption, GuardAnonymousAuth, GuardAuthorization, GuardUnmountedFile, GuardReadOnlyLog, GuardAdoptedRemoval,
		GuardRehearsal, GuardProxyAgreement, GuardControllers, GuardScheduling, GuardBindAddress, GuardServingCertificate, GuardEtcdQuota,
	}
}

// Waiver lets one change past one guard.
type Waiver struct {
	// guard is the guard's name.
	Guard Guard `json:"guard"`
	// change is the change, as the refusal quotes it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`
}

// Waived returns the guards that allowUnsafe lifts for one change.
func (r *Rollout) Waived(change string) []Guard {
	var guards []Guard
	for _, waiver := range r.AllowUnsafe {
		if waiver.Change == change {
			guards = append(guards, waiver.Guard)
		}
	}
	return guards
}
