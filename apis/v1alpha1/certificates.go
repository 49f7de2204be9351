package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Certificates says when the control plane's certificates are renewed.
type Certificates struct {
	// autoRenew makes the operator create an Operation that renews the certificates as soon as one of them is due. The
	// Operation takes its mode from spec.rollout.mode. None is created while spec.rollout.paused is true.
	// +optional
	AutoRenew bool `json:"autoRenew,omitempty"`
	// renewBefore is how long before its expiry a certificate is due for renewal. The default is 720h, which is 30 days. The
	// operator uses at most half the lifetime of a renewed certificate, so that a new certificate is never due at once.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('1m')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use hours, such as 720h for 30 days' : ''",message="must be a duration of at least 1m, such as 720h"
	RenewBefore *metav1.Duration `json:"renewBefore,omitempty"`
	// readKubeletsDaily makes the operator read the certificates of every kubelet once a day, with a read-only Job on each node.
	// That keeps their dates in the status and in the metrics up to date.
	// +optional
	ReadKubeletsDaily bool `json:"readKubeletsDaily,omitempty"`
}

// Window returns how long before its expiry a certificate is due for renewal. validity is the lifetime of a renewed
// certificate.
func (c Certificates) Window(validity time.Duration) time.Duration {
	window := 720 * time.Hour
	if c.RenewBefore != nil {
		window = c.RenewBefore.Duration
	}
	return min(window, validity/2)
}

// SANList names a field that lists extra subject alternative names for one certificate.
type SANList string

// The lists of subject alternative names. Each value is the name of a field in the spec.
const (
	SANsAPIServer  SANList = "certSANs"
	SANsEtcdServer SANList = "serverCertSANs"
	SANsEtcdPeer   SANList = "peerCertSANs"
)

// SANLists returns the lists of subject alternative names that the component's settings have.
func (c Component) SANLists() []SANList {
	return map[Component][]SANList{ComponentAPIServer: {SANsAPIServer}, ComponentEtcd: {SANsEtcdServer, SANsEtcdPeer}}[c]
}

// SANs returns the list with the given name, or nil if there is no such list.
func (p *ControlPlane) SANs(list SANList) *SANs {
	return map[SANList]*SANs{
		SANsAPIServer: &p.APIServer.CertSANs, SANsEtcdServer: &p.Etcd.Local.ServerCertSANs, SANsEtcdPeer: &p.Etcd.Local.PeerCertSANs,
	}[list]
}

// SANs are subject alternative names: DNS names and IP addresses. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
// +listType=atomic
// +kubebuilder:validation:MaxItems=256
// +kubebuilder:validation:items:MaxLength=253
// +kubebuilder:validation:items:Pattern=`^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$`
type SANs []string

// CertificateStatus describes one certificate on a node.
type CertificateStatus struct {
	// name is the certificate's name. For kubeadm's certificates, it is the one that `kubeadm certs check-expiration` shows.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// authority is true for a certificate authority (CA). A renewal does not cover a CA, which has to be extended instead.
	// +optional
	Authority bool `json:"authority,omitempty"`
	// expires is when the certificate expires. It is absent if the certificate could not be read.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
	// message says why the certificate was not checked, or why a renewal would skip it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
}

// CertificatesStatus summarizes the certificates of all control-plane nodes.
type CertificatesStatus struct {
	// expires is the earliest expiry of any certificate that is not a CA.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
	// authorityExpires is the earliest expiry of any CA.
	// +optional
	AuthorityExpires *metav1.Time `json:"authorityExpires,omitempty"`
	// warnings name the certificates that are due for renewal or have expired, and say what to do.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
	// kubelets shows the progress of the last request to read the kubelets' certificates. The results are in the
	// NodeConfigurations, and the other fields here do not cover them.
	// +optional
	Kubelets KubeletsProgress `json:"kubelets,omitzero"`
}
