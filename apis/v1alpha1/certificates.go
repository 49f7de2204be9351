package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Certificates says when the control plane's certificates are renewed.
type Certificates struct {
	// autoRenew creates an Operation that renews them once one is due. It takes its mode from spec.rollout, and none is
	// created while that is paused.
	// +optional
	AutoRenew bool `json:"autoRenew,omitempty"`
	// renewBefore is how long before its expiry a certificate is due, by default 720h. At most half of the time that a
	// renewed one lasts counts, so that a renewal never leaves it due.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1m')",message="must be a duration of at least 1m"
	RenewBefore *metav1.Duration `json:"renewBefore,omitempty"`
}

// Window returns how long before its expiry a certificate is due, where a renewed one lasts for validity.
func (c Certificates) Window(validity time.Duration) time.Duration {
	window := 720 * time.Hour
	if c.RenewBefore != nil {
		window = c.RenewBefore.Duration
	}
	return min(window, validity/2)
}

// SANList is the name of a list of further names for one certificate.
type SANList string

// The lists, by the names of their fields.
const (
	SANsAPIServer  SANList = "certSANs"
	SANsEtcdServer SANList = "serverCertSANs"
	SANsEtcdPeer   SANList = "peerCertSANs"
)

// SANLists returns those in a component's block.
func (c Component) SANLists() []SANList {
	return map[Component][]SANList{ComponentAPIServer: {SANsAPIServer}, ComponentEtcd: {SANsEtcdServer, SANsEtcdPeer}}[c]
}

// SANs returns one list, or nil for a name that is no list's.
func (p *ControlPlane) SANs(list SANList) *SANs {
	return map[SANList]*SANs{
		SANsAPIServer: &p.APIServer.CertSANs, SANsEtcdServer: &p.Etcd.Local.ServerCertSANs, SANsEtcdPeer: &p.Etcd.Local.PeerCertSANs,
	}[list]
}

// SANs are DNS names and IP addresses. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
// +listType=atomic
// +kubebuilder:validation:MaxItems=256
// +kubebuilder:validation:items:MaxLength=253
// +kubebuilder:validation:items:Pattern=`^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$`
type SANs []string

// CertificateStatus describes one certificate on a node.
type CertificateStatus struct {
	// name is the one that `kubeadm certs check-expiration` shows.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// authority is true for a CA, which is never renewed.
	// +optional
	Authority bool `json:"authority,omitempty"`
	// expires is left out if the certificate could not be read.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
	// message says why it was not checked, or why a renewal would not cover it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// CertificatesStatus sums up the certificates of all control-plane nodes.
type CertificatesStatus struct {
	// expires is when the first of them does, the CAs aside.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
	// authorityExpires is when the first CA does.
	// +optional
	AuthorityExpires *metav1.Time `json:"authorityExpires,omitempty"`
	// warnings name those that are due or have expired, and say what to do.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
}
