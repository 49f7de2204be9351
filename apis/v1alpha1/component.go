package v1alpha1

// Component is the name of a control-plane static pod.
// +kubebuilder:validation:Enum=etcd;kube-apiserver;kube-controller-manager;kube-scheduler
type Component string

// The components that kubeadm runs on a control-plane node.
const (
	ComponentEtcd              Component = "etcd"
	ComponentAPIServer         Component = "kube-apiserver"
	ComponentControllerManager Component = "kube-controller-manager"
	ComponentScheduler         Component = "kube-scheduler"
)

// Components lists every component, in the order in which they are changed on one node.
func Components() []Component {
	return []Component{ComponentEtcd, ComponentAPIServer, ComponentControllerManager, ComponentScheduler}
}

// CarriesAPI reports whether a node's API server needs the component in order to serve. That includes the node's etcd
// member, because kubeadm connects each API server only to the etcd member on the same node.
func (c Component) CarriesAPI() bool { return c == ComponentEtcd || c == ComponentAPIServer }

// SpecField returns the path of the component's settings within a spec.
func (c Component) SpecField() string {
	return map[Component]string{
		ComponentEtcd:              "etcd.local",
		ComponentAPIServer:         "apiServer",
		ComponentControllerManager: "controllerManager",
		ComponentScheduler:         "scheduler",
	}[c]
}

// ControlPlane holds the settings of each component, of the kubelet and of kube-proxy.
type ControlPlane struct {
	// apiServer configures kube-apiserver.
	// +optional
	APIServer APIServer `json:"apiServer,omitzero"`
	// controllerManager configures kube-controller-manager.
	// +optional
	ControllerManager Settings `json:"controllerManager,omitzero"`
	// scheduler configures kube-scheduler.
	// +optional
	Scheduler Settings `json:"scheduler,omitzero"`
	// etcd configures etcd.
	// +optional
	Etcd Etcd `json:"etcd,omitzero"`
	// kubelet configures the kubelets.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitzero"`
	// proxy configures kube-proxy.
	// +optional
	Proxy Proxy `json:"proxy,omitzero"`
}

// APIServer configures kube-apiserver.
type APIServer struct {
	Settings `json:",inline"`

	// certSANs are names that the API server's serving certificate must have. The operator adds missing names and never
	// removes a name.
	// +optional
	CertSANs SANs `json:"certSANs,omitempty"`
}

// Etcd configures etcd.
type Etcd struct {
	// local configures the etcd members that run as static pods. The operator never changes an external etcd.
	// +optional
	Local LocalEtcd `json:"local,omitzero"`
	// backup says when etcd is backed up, and where the backups go. It can be set only in the ClusterConfiguration, and is not
	// offered for an external etcd.
	// +optional
	Backup *EtcdBackup `json:"backup,omitempty"`
	// autoDefragment makes the operator create a defragmentEtcd Operation when a member's database has much unused space. That
	// Operation keeps to spec.rollout.windows. The field can be set only in the ClusterConfiguration.
	// +optional
	AutoDefragment bool `json:"autoDefragment,omitempty"`
}

// LocalEtcd configures the etcd members that run as static pods.
type LocalEtcd struct {
	Settings `json:",inline"`

	// serverCertSANs are names that must be in the certificate that etcd shows to its clients.
	// +optional
	ServerCertSANs SANs `json:"serverCertSANs,omitempty"`
	// peerCertSANs are names that must be in the certificate that etcd shows to the other members.
	// +optional
	PeerCertSANs SANs `json:"peerCertSANs,omitempty"`
}

// For returns the settings of one component, or nil if there is no such component.
func (p *ControlPlane) For(c Component) *Settings {
	switch c {
	case ComponentEtcd:
		return &p.Etcd.Local.Settings
	case ComponentAPIServer:
		return &p.APIServer.Settings
	case ComponentControllerManager:
		return &p.ControllerManager
	case ComponentScheduler:
		return &p.Scheduler
	}
	return nil
}
