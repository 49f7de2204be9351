package v1alpha1

// CheckResults says how the cluster checks of one write have ended. A check is in one of the lists at most.
type CheckResults struct {
	// passed names the checks that passed after the change.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	Passed []string `json:"passed,omitempty"`
	// failed are the checks that found something broken which had worked before the change.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Failed []CheckNote `json:"failed,omitempty"`
	// noVerdict are the checks that passed before the change, and whose result did not arrive in time afterwards. The
	// change is then rolled back and tried again.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	NoVerdict []CheckNote `json:"noVerdict,omitempty"`
	// failedBefore are the checks that fail, but did not pass before the change either. They do not count against it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	FailedBefore []CheckNote `json:"failedBefore,omitempty"`
	// notChecked are the checks that could not be run, or not all of them, and those that allowUnsafe has waived.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	NotChecked []CheckNote `json:"notChecked,omitempty"`
}

// CheckNote says why a cluster check has not passed.
type CheckNote struct {
	// name is the check's name.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// message gives the reason. It is left out if the writer's answer had no room for it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// Notes returns all lists of checks that have not passed. They share their elements with the results.
func (r *CheckResults) Notes() [][]CheckNote {
	return [][]CheckNote{r.Failed, r.NoVerdict, r.FailedBefore, r.NotChecked}
}

// CustomCheck is a cluster check of the user's own. It passes if a Job completes.
type CustomCheck struct {
	// name is how status and allowUnsafe refer to the check. It must differ from those of the built-in checks.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="!(self in ['components', 'leases', 'storage', 'secrets', 'addresses', 'apis', 'tokens', 'joining', 'permissions', 'admission', 'webhooks', 'logs', 'exec', 'controllers', 'namespaces', 'workloads', 'endpoints', 'certificates', 'garbage', 'scheduling', 'administrator', 'alarms', 'pods', 'services'])",message="a built-in check has this name"
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// cronJob names a CronJob in the operator's namespace. Only its jobTemplate is used, so it may be suspended.
	// +kubebuilder:validation:MaxLength=52
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	CronJob string `json:"cronJob"`
}
