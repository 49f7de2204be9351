package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Kubelet configures the kubelets, including those on workers. A field in a NodeConfiguration overrides the same field
// in the ClusterConfiguration.
type Kubelet struct {
	// config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
	// lists are replaced as a whole.
	// +optional
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *runtime.RawExtension `json:"config,omitempty"`
	// allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
	// applied until this is true.
	// +optional
	AllowRestart *bool `json:"allowRestart,omitempty"`
	// approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
	// only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
	// +optional
	ApproveServingCertificates *bool `json:"approveServingCertificates,omitempty"`
	// upgrade says how the kubelet is upgraded to a new version.
	// +optional
	Upgrade KubeletUpgrade `json:"upgrade,omitzero"`
}

// KubeletUpgradeMethod says who replaces the kubelet's binary.
// +kubebuilder:validation:Enum=Manual;Image
type KubeletUpgradeMethod string

// The methods.
const (
	KubeletUpgradeManual KubeletUpgradeMethod = "Manual"
	KubeletUpgradeImage  KubeletUpgradeMethod = "Image"
)

// KubeletUpgrade says how a kubelet is upgraded to a new version.
type KubeletUpgrade struct {
	// method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
	// a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
	// +optional
	Method KubeletUpgradeMethod `json:"method,omitempty"`
	// image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
	// operator uses the Kubernetes version as the tag.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$`
	Image string `json:"image,omitempty"`
	// path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
	// /usr/bin/kubelet if that cannot be found.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$`
	Path string `json:"path,omitempty"`
	// drain says how the node is drained before its kubelet is upgraded.
	// +optional
	Drain *DrainCommand `json:"drain,omitempty"`
}

// Over returns the upgrade settings that apply to a node. u holds the node's own settings, which override the cluster's.
// Fields that neither sets get their defaults.
func (u KubeletUpgrade) Over(cluster KubeletUpgrade) KubeletUpgrade {
	return KubeletUpgrade{
		Method: cmp.Or(u.Method, cluster.Method, KubeletUpgradeManual), Image: cmp.Or(u.Image, cluster.Image), Path: cmp.Or(u.Path, cluster.Path, "/usr/bin/kubelet"),
		Drain: cmp.Or(u.Drain, cluster.Drain, &DrainCommand{Timeout: &metav1.Duration{Duration: 10 * time.Minute}}),
	}
}

// MayRestart reports whether the operator may restart a node's kubelet. k holds the node's own settings, which override
// the cluster's.
func (k Kubelet) MayRestart(cluster Kubelet) bool {
	return *cmp.Or(k.AllowRestart, cluster.AllowRestart, new(false))
}

// ApprovesServingCertificates reports whether the operator approves the serving certificates of a node's kubelet. k holds the
// node's own settings, which override the cluster's.
func (k Kubelet) ApprovesServingCertificates(cluster Kubelet) bool {
	return *cmp.Or(k.ApproveServingCertificates, cluster.ApproveServingCertificates, new(false))
}

// KubeletStatus describes a node's kubelet. It is filled in once a spec sets kubelet.config.
type KubeletStatus struct {
	AgentStatus `json:",inline"`

	// fields lists the kubelet settings that the specs have set on this node. A setting that is removed from the specs goes
	// back to kubeadm's value.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=512
	Fields []string `json:"fields,omitempty"`
	// warnings name the settings that have no effect on this node's kubelet, or that interfere with the operator.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
}
