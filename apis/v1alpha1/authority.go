package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Authority is one of kubeadm's certificate authorities (CAs), or the key that signs the tokens of service accounts.
type Authority string

// The authorities.
const (
	AuthorityCluster        Authority = "Cluster"
	AuthorityFrontProxy     Authority = "FrontProxy"
	AuthorityEtcd           Authority = "Etcd"
	AuthorityServiceAccount Authority = "ServiceAccount"
)

// CertificateAuthorities returns the authorities that are CAs.
func CertificateAuthorities() []Authority {
	return []Authority{AuthorityCluster, AuthorityFrontProxy, AuthorityEtcd}
}

// Description names the authority in a sentence.
func (a Authority) Description() string {
	return map[Authority]string{
		AuthorityCluster: "cluster CA", AuthorityFrontProxy: "front-proxy CA", AuthorityEtcd: "etcd CA",
		AuthorityServiceAccount: "service-account key",
	}[a]
}

// InvolvesKubelets reports whether a change of the authority has to restart every kubelet.
func (a Authority) InvolvesKubelets() bool {
	return a == AuthorityCluster || a == AuthorityServiceAccount
}

// ExtendCAOperation gives CAs a later expiry date. Their keys stay the same, so no other certificate has to be replaced.
type ExtendCAOperation struct {
	// authorities lists the CAs to extend. The default is all of them, except the CA of an external etcd.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:items:Enum=Cluster;FrontProxy;Etcd
	Authorities []Authority `json:"authorities,omitempty"`
	// validity is how long from now the CAs will be valid. The default is 87600h, which is ten years.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('1h')",messageExpression="self.matches('[0-9] ?[dDyY]') ? 'days and years are not supported. Use hours, such as 87600h for 10 years' : ''",message="must be a duration of at least 1h, such as 87600h"
	Validity *metav1.Duration `json:"validity,omitempty"`
}

// RotateCAOperation replaces a CA with one that has a new key.
type RotateCAOperation struct {
	// authority is the CA to replace: Cluster, FrontProxy or Etcd.
	// +kubebuilder:validation:Enum=Cluster;FrontProxy;Etcd
	Authority Authority `json:"authority"`
}

// Rotates returns the authority that the Operation replaces, or "".
func (s OperationSpec) Rotates() Authority {
	switch {
	case s.RotateCA != nil:
		return s.RotateCA.Authority
	case s.RotateServiceAccountKey != nil:
		return AuthorityServiceAccount
	}
	return ""
}

// ChangesAuthority reports whether the Operation extends or replaces an authority.
func (s OperationSpec) ChangesAuthority() bool { return s.ExtendCA != nil || s.Rotates() != "" }

// AuthorityPhase is a state to which the cluster is brought while an authority changes.
// +kubebuilder:validation:Enum=Extend;Trust;Clients;Servers;Drop
type AuthorityPhase string

// An extension has only the first phase. A rotation has the others, in this order.
const (
	// AuthorityExtend replaces the CA's certificate with the extended one.
	AuthorityExtend AuthorityPhase = "Extend"
	// AuthorityTrust makes everything trust the new authority as well as the old one.
	AuthorityTrust AuthorityPhase = "Trust"
	// AuthorityClients signs with the new key, and gives the clients new credentials.
	AuthorityClients AuthorityPhase = "Clients"
	// AuthorityServers gives the servers new certificates.
	AuthorityServers AuthorityPhase = "Servers"
	// AuthorityDrop ends the trust in the old authority.
	AuthorityDrop AuthorityPhase = "Drop"
)

// Includes reports whether a rotation that has reached this phase has also reached the other one.
func (p AuthorityPhase) Includes(other AuthorityPhase) bool {
	order := []AuthorityPhase{AuthorityExtend, AuthorityTrust, AuthorityClients, AuthorityServers, AuthorityDrop}
	return slices.Index(order, p) >= slices.Index(order, other)
}

// AuthorityStep is one thing that is done in order to reach a phase.
// +kubebuilder:validation:Enum=Check;Create;Offer;Seal;Stage;Signer;Files;Kubelet;ProxyToken;Prove;Recheck;Publish;RestartAddons;ListPods;ListTokens;Finish
type AuthorityStep string

// The steps.
const (
	// AuthorityCheck checks that the node can take part.
	AuthorityCheck AuthorityStep = "Check"
	// AuthorityCreate makes the new authority, or the extended certificate.
	AuthorityCreate AuthorityStep = "Create"
	// AuthorityOffer makes the one-time key with which a node receives the new private key.
	AuthorityOffer AuthorityStep = "Offer"
	// AuthoritySeal encrypts the new private key to one node's one-time key.
	AuthoritySeal AuthorityStep = "Seal"
	// AuthorityStage stores the old and the new private key on a node, without using the new one yet.
	AuthorityStage AuthorityStep = "Stage"
	// AuthoritySigner changes the file from which the controller manager reads the CA that it signs with.
	AuthoritySigner AuthorityStep = "Signer"
	// AuthorityFiles writes the certificates, keys and kubeconfigs of a control-plane node.
	AuthorityFiles AuthorityStep = "Files"
	// AuthorityKubelet writes a kubelet's files and restarts it.
	AuthorityKubelet AuthorityStep = "Kubelet"
	// AuthorityProxyToken gives a static kube-proxy a new token.
	AuthorityProxyToken AuthorityStep = "ProxyToken"
	// AuthorityProve checks with new connections that a control-plane node has reached the phase.
	AuthorityProve AuthorityStep = "Prove"
	// AuthorityRecheck is like AuthorityProve, but it runs on any node and also checks the kubelet.
	AuthorityRecheck AuthorityStep = "Recheck"
	// AuthorityPublish brings the ConfigMaps that hold the CA up to date.
	AuthorityPublish AuthorityStep = "Publish"
	// AuthorityRestartAddons restarts kube-proxy and CoreDNS.
	AuthorityRestartAddons AuthorityStep = "RestartAddons"
	// AuthorityListPods lists the nodes and the pods that may still depend on the old authority.
	AuthorityListPods AuthorityStep = "ListPods"
	// AuthorityListTokens lists the old tokens that an API server knows of.
	AuthorityListTokens AuthorityStep = "ListTokens"
	// AuthorityFinish deletes the keys that were staged.
	AuthorityFinish AuthorityStep = "Finish"
)

// ChangeAuthorityCommand is one step of an Operation that extends or replaces an authority.
type ChangeAuthorityCommand struct {
	// authority is what changes.
	// +kubebuilder:validation:Enum=Cluster;FrontProxy;Etcd;ServiceAccount
	Authority Authority `json:"authority"`
	// phase is the state that the step leads to.
	Phase AuthorityPhase `json:"phase"`
	// step says what is done.
	Step AuthorityStep `json:"step"`
	// back is true for a step that runs only after an abort. The old and the new authority then swap roles.
	// +optional
	Back bool `json:"back,omitempty"`
	// receiver is the node for which the step Seal encrypts the new private key.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Receiver string `json:"receiver,omitempty"`
}

// GoesBack reports whether the task belongs to the way back of a rotation, and so runs only after an abort.
func (t TaskTemplate) GoesBack() bool {
	return slices.ContainsFunc(t.Commands, func(c Command) bool { return c.ChangeAuthority != nil && c.ChangeAuthority.Back })
}

// AuthorityOutput is what one step of a change of an authority passes on to later steps. It holds no readable private key.
type AuthorityOutput struct {
	// public is the new certificate, or the new public key of the service accounts, in DER.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Public []byte `json:"public,omitempty"`
	// cross is the new cluster CA as the old one has signed it, in DER.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Cross []byte `json:"cross,omitempty"`
	// oldKey is the SHA-256 of the old public key.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	OldKey string `json:"oldKey,omitempty"`
	// oldSubject is the subject of the old CA, in DER.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	OldSubject []byte `json:"oldSubject,omitempty"`
	// continued is true if the new key was made by an earlier Operation, whose rotation had not finished.
	// +optional
	Continued bool `json:"continued,omitempty"`
	// recipient is the public half of a node's one-time key.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Recipient string `json:"recipient,omitempty"`
	// sealedKey is the new private key, encrypted so that only one node's one-time key can open it.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	SealedKey []byte `json:"sealedKey,omitempty"`
}
