package v1alpha1

// Pool holds the settings that a group of nodes shares. They override the cluster's settings, and a NodeConfiguration overrides them.
// +kubebuilder:validation:XValidation:rule="has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels) > 0 || has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0",message="a pool needs a nodeSelector with matchLabels or matchExpressions. Settings for every node belong in spec.kubelet and spec.proxy"
// +kubebuilder:validation:XValidation:rule="!has(self.proxy) || !has(self.proxy.mode)",message="proxy.mode applies to the whole cluster. Set it in spec.proxy"
type Pool struct {
	// name is the pool's name in status and in messages.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`
	// nodeSelector selects the pool's nodes. A node enters and leaves the pool when its labels change. A node may be in
	// several pools, unless they give one field different values.
	NodeSelector NodeSelector `json:"nodeSelector"`
	// kubelet configures the kubelets of the pool's nodes.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitzero"`
	// proxy configures kube-proxy on the pool's nodes. It needs the mode StaticPod in spec.proxy.
	// +optional
	Proxy Proxy `json:"proxy,omitzero"`
}

// PoolStatus sums up the kubelets and the static kube-proxy pods of one pool.
type PoolStatus struct {
	// name is the pool's name.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// nodes is the number of nodes that the pool's selector matches. Windows nodes are not counted.
	Nodes int32 `json:"nodes"`
	// inSync is the number of those nodes that are known to match the specs.
	InSync int32 `json:"inSync"`
	// changing is the number of those nodes that are being changed now.
	Changing int32 `json:"changing"`
	// failed is the number of those nodes whose settings are invalid, or were refused or rolled back.
	Failed int32 `json:"failed"`
}

// SettingOrigin says where a setting of the kubelet or of kube-proxy comes from.
type SettingOrigin struct {
	// field is the setting, such as kubelet.config.maxPods.
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
	// origin is Pool or Node.
	Origin Origin `json:"origin"`
	// pool names the pool, if the origin is Pool.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool,omitempty"`
}
