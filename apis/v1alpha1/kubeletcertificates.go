package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReadKubeletCertificatesAnnotation makes the operator read the certificates of every kubelet once, with a read-only Job on
// each node. Set it to any new value on the ClusterConfiguration.
const ReadKubeletCertificatesAnnotation = "kubeadm-operator.dev/read-kubelet-certificates"

// KubeletCertificates describes the certificates of one kubelet, as they were when the operator last read them.
type KubeletCertificates struct {
	// request is a digest of the last value of the annotation that was handled for this node.
	// +kubebuilder:validation:MaxLength=64
	Request string `json:"request"`
	// nodeUID is the UID of the Node that was read. The certificates say nothing about a later Node with the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	NodeUID types.UID `json:"nodeUID"`
	// readTime is when the certificates were read. It is absent if they have never been read. A kubelet may have replaced
	// a certificate since then.
	// +optional
	ReadTime *metav1.Time `json:"readTime,omitempty"`
	// certificates has kubelet-client, and kubelet-serving or kubelet-serving-self-signed or both.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Certificates []CertificateStatus `json:"certificates,omitempty"`
	// error says why the last request could not read the node. The certificates of an earlier request are kept.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Error string `json:"error,omitempty"`
}

// KubeletsProgress says how far the operator has got with reading the kubelets' certificates.
type KubeletsProgress struct {
	// request is a digest of the value of the annotation kubeadm-operator.dev/read-kubelet-certificates. With
	// certificates.readKubeletsDaily, the date follows the digest.
	// +kubebuilder:validation:MaxLength=64
	Request string `json:"request"`
	// remaining is the number of nodes that have no result for this request yet.
	Remaining int32 `json:"remaining"`
}
