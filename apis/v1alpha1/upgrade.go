package v1alpha1

// Version is a release of Kubernetes, such as v1.34.3.
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Pattern=`^v[0-9]+\.[0-9]+\.[0-9]+$`
type Version string

// Upgrade says how the Operation runs that a raised kubernetesVersion creates.
type Upgrade struct {
	// mode is the Operation's. By default it is Controlled, so that nothing changes before an approval.
	// +optional
	Mode Mode `json:"mode,omitempty"`
	// via are the patch releases to hop through, where not the built-in ones.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Via []Version `json:"via,omitempty"`
	// renewCertificates, which is true by default, has every upgrade renew the control plane's certificates, as
	// `kubeadm upgrade` does. Those that a node cannot sign are passed over.
	// +optional
	RenewCertificates *bool `json:"renewCertificates,omitempty"`
}

// UpgradeOperation brings the control plane, the kubelets, kube-proxy and CoreDNS to a version, a minor at a time.
type UpgradeOperation struct {
	// version is the release to end at. It may not be below one that runs.
	Version Version `json:"version"`
	// via are the patch releases to hop through, where not the built-in ones.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Via []Version `json:"via,omitempty"`
	// renewCertificates, if set, overrides the ClusterConfiguration's spec.upgrade.renewCertificates.
	// +optional
	RenewCertificates *bool `json:"renewCertificates,omitempty"`
}

// PreflightCommand makes checks.
type PreflightCommand struct {
	// upgrade, if set, adds the checks for that upgrade: the skew rules, the whole control plane, and removed APIs.
	// +optional
	Upgrade *UpgradeOperation `json:"upgrade,omitempty"`
}

// Part is something that an upgrade changes.
// +kubebuilder:validation:Enum=etcd-patch;etcd;kube-apiserver;kube-controller-manager;kube-scheduler;kubeadm;kube-proxy;kubelet-files;coredns
type Part string

// The parts that are no Component.
const (
	// PartEtcdPatch is the patch release that etcd has to run before its next minor.
	PartEtcdPatch Part = "etcd-patch"
	// PartKubeadm is what kubeadm keeps in the cluster.
	PartKubeadm   Part = "kubeadm"
	PartKubeProxy Part = "kube-proxy"
	// PartKubeletFiles is what kubeadm keeps in /var/lib/kubelet.
	PartKubeletFiles Part = "kubelet-files"
	PartCoreDNS      Part = "coredns"
)

// Component returns the static pod that a part is, or "".
func (p Part) Component() Component {
	if p == PartEtcdPatch {
		return ComponentEtcd
	}
	if Component(p).SpecField() != "" {
		return Component(p)
	}
	return ""
}

// UpgradeComponentCommand brings one part to what a release has, unless it is there or beyond.
type UpgradeComponentCommand struct {
	// component is a static pod; etcd-patch, the patch release that etcd needs before its next minor; kubelet-files,
	// which are kubeadm's beside the kubelet; or one of kubeadm, kube-proxy and coredns, which are the whole cluster's.
	Component Part `json:"component"`
	// version is that of Kubernetes.
	Version Version `json:"version"`
}

// UpgradeKubeletCommand brings the node's kubelet to a release, as spec.kubelet.upgrade says.
type UpgradeKubeletCommand struct {
	// version is that of Kubernetes.
	Version Version `json:"version"`
}
