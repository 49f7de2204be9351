package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AddonLabel has the name of the Addon that an object belongs to. No other object is ever changed or pruned.
const AddonLabel = "kubeadm-operator.dev/addon"

// Addon installs a package of objects, and keeps them so. Deleting it leaves them as they are.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Addon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to install.
	Spec AddonSpec `json:"spec"`
	// status is what runs.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status AddonStatus `json:"status,omitzero"`
}

// AddonList is a list of Addons.
// +kubebuilder:object:root=true
type AddonList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Addon `json:"items"`
}

// AddonPackage names a package that is built in.
// +kubebuilder:validation:Enum=node-local-dns
type AddonPackage string

// PackageNodeLocalDNS is a DNS cache on each node.
const PackageNodeLocalDNS AddonPackage = "node-local-dns"

// AddonSpec says what to install.
// +kubebuilder:validation:XValidation:rule="has(self.__package__) != has(self.source)",message="needs exactly one of package and source"
// +kubebuilder:validation:XValidation:rule="!has(self.version) || !has(self.channel)",message="may have only one of version and channel"
// +kubebuilder:validation:XValidation:rule="!has(self.source) || has(self.serviceAccountName)",message="a source needs serviceAccountName, with whose rights it is applied"
type AddonSpec struct {
	// package names one that is built in.
	// +optional
	Package AddonPackage `json:"package,omitempty"`
	// source says where another one is.
	// +optional
	Source *AddonSource `json:"source,omitempty"`
	// serviceAccountName names the account, in the operator's namespace, with whose rights the objects are read and
	// written. A package that is built in has one of its own. Names that begin with kubeadm-operator are reserved.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('kubeadm-operator')",message="the operator's own accounts cannot be named"
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// version picks one of the package's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^v?[0-9]+\.[0-9][0-9A-Za-z.-]*$`
	Version string `json:"version,omitempty"`
	// channel picks the version that the package gives for it, now and later. With neither field it is stable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Channel string `json:"channel,omitempty"`
	// imageRepository replaces all of each container image's name up to the last slash.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9.:_-]*(/[a-z0-9._-]+)*$`
	ImageRepository string `json:"imageRepository,omitempty"`
	// values fill in each ${name} that the package declares. They are text, of at most 4096 bytes each.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	Values map[string]string `json:"values,omitempty"`
	// patches are applied last, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Patches []AddonPatch `json:"patches,omitempty"`
	// paused keeps anything from being written. Health is still reported.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// AddonSource says where a package is.
type AddonSource struct {
	// configMapRef names a ConfigMap in the operator's namespace, whose keys are the package's files.
	ConfigMapRef NameRef `json:"configMapRef"`
}

// NameRef names an object in the operator's namespace.
type NameRef struct {
	// name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`
}

// AddonPatch is an entry of a kustomization's patches.
type AddonPatch struct {
	// patch is a strategic merge patch, or a JSON patch, in YAML or JSON.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Patch string `json:"patch"`
	// target picks the objects, of which there must be one at least. Without it the patch names its own kind, name and
	// namespace.
	// +optional
	Target *AddonTarget `json:"target,omitempty"`
}

// AddonTarget picks objects of a package.
type AddonTarget struct {
	// kind is theirs.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`
	// namespace is theirs.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// name is theirs, or a regular expression.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}

// AddonStatus is what runs of an Addon.
type AddonStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Progressing, Degraded and Available.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// version is the last one that became healthy. It is empty for a package with no versions.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Version string `json:"version,omitempty"`
	// relatedObjects name those that have been applied, and not pruned.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	RelatedObjects []ObjectReference `json:"relatedObjects,omitempty"`
}
