package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ProxyLabel, with the value StaticPod, keeps kube-proxy's DaemonSet off a Node. The operator sets and removes it.
const ProxyLabel = "kubeadm-operator.dev/proxy"

// ProxyDaemonSetNode stands for the node in the approval of a change to kube-proxy's DaemonSet. No Node can be named so.
const ProxyDaemonSetNode = "DaemonSet"

// ProxyMode says what runs kube-proxy.
// +kubebuilder:validation:Enum=DaemonSet;StaticPod
type ProxyMode string

// The modes.
const (
	ProxyDaemonSet ProxyMode = "DaemonSet"
	ProxyStaticPod ProxyMode = "StaticPod"
)

// Proxy configures kube-proxy.
type Proxy struct {
	// mode is DaemonSet, the default, or StaticPod, which runs it at each node's kubelet version. Only the cluster has it.
	// +optional
	Mode ProxyMode `json:"mode,omitempty"`
	// config is a part of a KubeProxyConfiguration, of at most 32 KiB. Maps merge by key, and lists are replaced. A
	// node's field wins over the cluster's, and needs StaticPod.
	// +optional
	// +kubebuilder:validation:Type=object
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *runtime.RawExtension `json:"config,omitempty"`
}

// ProxyStatus describes a node's kube-proxy, while it is or is to be a static pod.
type ProxyStatus struct {
	AgentStatus `json:",inline"`
	StaticProxy `json:",inline"`
}

// StaticProxy is what a node has of a static kube-proxy.
type StaticProxy struct {
	// image is the one in the manifest. It is empty if there is no manifest.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Image string `json:"image,omitempty"`
	// tokenExpires is when its credentials stop working.
	// +optional
	TokenExpires *metav1.Time `json:"tokenExpires,omitempty"`
	// tokenRenewal is when they are replaced, which restarts nothing.
	// +optional
	TokenRenewal *metav1.Time `json:"tokenRenewal,omitempty"`
}
