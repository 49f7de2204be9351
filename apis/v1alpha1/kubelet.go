package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Kubelet configures the kubelets, those of workers too. A node's field wins over the cluster's.
type Kubelet struct {
	// config is a part of a KubeletConfiguration, of at most 32 KiB. Maps merge by key, and lists are replaced.
	// +optional
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *runtime.RawExtension `json:"config,omitempty"`
	// allowRestart lets a Job with hostPID restart the kubelet. Without it a change of config waits.
	// +optional
	AllowRestart *bool `json:"allowRestart,omitempty"`
	// upgrade says how the kubelet gets a new version.
	// +optional
	Upgrade KubeletUpgrade `json:"upgrade,omitzero"`
}

// KubeletUpgradeMethod says who replaces the kubelet's program.
// +kubebuilder:validation:Enum=Manual;Image
type KubeletUpgradeMethod string

// The methods.
const (
	KubeletUpgradeManual KubeletUpgradeMethod = "Manual"
	KubeletUpgradeImage  KubeletUpgradeMethod = "Image"
)

// KubeletUpgrade says how a kubelet gets a new version.
type KubeletUpgrade struct {
	// method is Manual, the default, where the task waits for you to install it; or Image, where a Job swaps the
	// program. Image needs image and allowRestart.
	// +optional
	Method KubeletUpgradeMethod `json:"method,omitempty"`
	// image holds the program, on its PATH or as /kubelet. It is named without a tag, which is the version.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$`
	Image string `json:"image,omitempty"`
	// path is where the node has the program. By default it is the path of the kubelet that runs, or else /usr/bin/kubelet.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$`
	Path string `json:"path,omitempty"`
	// drain says how the node is drained first.
	// +optional
	Drain *DrainCommand `json:"drain,omitempty"`
}

// Over returns the upgrade settings that a node has with these of its own, with the defaults filled in.
func (u KubeletUpgrade) Over(cluster KubeletUpgrade) KubeletUpgrade {
	return KubeletUpgrade{
		Method: cmp.Or(u.Method, cluster.Method, KubeletUpgradeManual), Image: cmp.Or(u.Image, cluster.Image), Path: cmp.Or(u.Path, cluster.Path, "/usr/bin/kubelet"),
		Drain: cmp.Or(u.Drain, cluster.Drain, &DrainCommand{Timeout: &metav1.Duration{Duration: 10 * time.Minute}}),
	}
}

// MayRestart reports whether a node with these settings of its own allows that.
func (k Kubelet) MayRestart(cluster Kubelet) bool {
	return *cmp.Or(k.AllowRestart, cluster.AllowRestart, new(false))
}

// KubeletStatus describes a node's kubelet, once a spec has a config for it.
type KubeletStatus struct {
	AgentStatus `json:",inline"`

	// fields are those that the specs have set here. One that leaves them gets kubeadm's value back.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=512
	Fields []string `json:"fields,omitempty"`
	// warnings name the fields that have no effect on this node's kubelet, or that get in the operator's way.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
}
