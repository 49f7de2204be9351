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

// Components lists every component in the order in which one node is changed.
func Components() []Component {
	return []Component{ComponentEtcd, ComponentAPIServer, ComponentControllerManager, ComponentScheduler}
}

// CarriesAPI reports whether a node's API server cannot serve without the component. kubeadm points each one at its
// local etcd alone.
func (c Component) CarriesAPI() bool { return c == ComponentEtcd || c == ComponentAPIServer }

// SpecField is the name of the component's block in a spec.
func (c Component) SpecField() string {
	return map[Component]string{
		ComponentEtcd:              "etcd.local",
		ComponentAPIServer:         "apiServer",
		ComponentControllerManager: "controllerManager",
		ComponentScheduler:         "scheduler",
	}[c]
}

// ControlPlane holds one block of settings for each component, and one each for the kubelet and kube-proxy.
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

	// certSANs are names that its certificate must have. One that is missing is added; none is ever taken out.
	// +optional
	CertSANs SANs `json:"certSANs,omitempty"`
}

// Etcd configures etcd.
type Etcd struct {
	// local configures the etcd members that run as static pods. An external etcd is never touched.
	// +optional
	Local LocalEtcd `json:"local,omitzero"`
}

// LocalEtcd configures the etcd members that run as static pods.
type LocalEtcd struct {
	Settings `json:",inline"`

	// serverCertSANs are names that its certificate for clients must have.
	// +optional
	ServerCertSANs SANs `json:"serverCertSANs,omitempty"`
	// peerCertSANs are names that its certificate for other members must have.
	// +optional
	PeerCertSANs SANs `json:"peerCertSANs,omitempty"`
}

// For returns the block of one component, or nil for a name that is no component.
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
