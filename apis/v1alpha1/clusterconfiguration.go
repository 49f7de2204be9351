package v1alpha1

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterName is the name of the one ClusterConfiguration.
const ClusterName = "cluster"

// ClusterConfiguration holds the control-plane settings that every node shares.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="the only name allowed is cluster"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=`.status.nodes.total`
// +kubebuilder:printcolumn:name=In sync,type=integer,JSONPath=`.status.nodes.inSync`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is what should run on every control-plane node, over kubeadm's defaults.
	// +optional
	// +kubebuilder:default={}
	Spec ClusterConfigurationSpec `json:"spec"`
	// status is what does run.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status ClusterConfigurationStatus `json:"status,omitzero"`
}

// ClusterConfigurationList is a list of ClusterConfigurations.
// +kubebuilder:object:root=true
type ClusterConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterConfiguration `json:"items"`
}

// ClusterConfigurationSpec is what should run on every control-plane node.
type ClusterConfigurationSpec struct {
	ControlPlane `json:",inline"`

	// kubernetesVersion is a floor. If a component runs a lower one, an Operation is created that upgrades the cluster.
	// +optional
	KubernetesVersion Version `json:"kubernetesVersion,omitempty"`
	// upgrade says how that Operation runs.
	// +optional
	Upgrade Upgrade `json:"upgrade,omitzero"`
	// certificates says when they are renewed.
	// +optional
	Certificates Certificates `json:"certificates,omitzero"`
	// updateKubeadmConfig has the settings written into the ConfigMap kubeadm-config once they run everywhere, so that
	// kubeadm keeps them at a join or an upgrade. Set it to false where another tool owns that ConfigMap.
	// +optional
	// +kubebuilder:default=true
	UpdateKubeadmConfig *bool `json:"updateKubeadmConfig,omitempty"`
	// rollout says when and how changes reach the nodes.
	// +optional
	// +kubebuilder:default={}
	Rollout Rollout `json:"rollout,omitzero"`
}

// PortSharingFlag is the API server's flag that Surge turns on.
const PortSharingFlag = "permit-port-sharing"

// Default fills in the rollout's defaults, and the flag that Surge implies. The result is for acting on, not for storing.
func (s *ClusterConfigurationSpec) Default() {
	s.Rollout.Default()
	named := slices.ContainsFunc(s.APIServer.ExtraArgs, func(arg Arg) bool { return strings.ReplaceAll(arg.Name, "_", "-") == PortSharingFlag })
	if s.Rollout.APIServerStrategy == StrategySurge && !named {
		s.APIServer.ExtraArgs = append(slices.Clip(s.APIServer.ExtraArgs), Arg{Name: PortSharingFlag, Value: "true"})
	}
}

// Mode says who lets a change start.
// +kubebuilder:validation:Enum=Auto;Controlled;DryRun
type Mode string

// The modes of a rollout.
const (
	ModeAuto       Mode = "Auto"
	ModeControlled Mode = "Controlled"
	ModeDryRun     Mode = "DryRun"
)

// DriftPolicy says what becomes of a hand edit.
// +kubebuilder:validation:Enum=Correct;Report
type DriftPolicy string

// The drift policies.
const (
	DriftCorrect DriftPolicy = "Correct"
	DriftReport  DriftPolicy = "Report"
)

// APIServerStrategy says how an API server is replaced.
// +kubebuilder:validation:Enum=Replace;Surge
type APIServerStrategy string

// The strategies.
const (
	StrategyReplace APIServerStrategy = "Replace"
	StrategySurge   APIServerStrategy = "Surge"
)

// Rollout says when and how changes reach the nodes.
type Rollout struct {
	// paused keeps new changes from starting. One that has started runs to its end.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// mode is Auto; Controlled, where each restart needs an entry in approvals; or DryRun, where changes are
	// rehearsed and shown, and nothing is written.
	// +optional
	// +kubebuilder:default=Auto
	Mode Mode `json:"mode,omitempty"`
	// approvals let changes through in Controlled mode. The Ready message quotes the entry to add.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Approvals []Approval `json:"approvals,omitempty"`
	// retry, set to any new value, tries a refused or rolled-back revision again.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Retry string `json:"retry,omitempty"`
	// allowUnsafe lets changes past guards and cluster checks. A refusal or a rollback quotes the entry to add, which covers that change alone.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	AllowUnsafe []Waiver `json:"allowUnsafe,omitempty"`
	// customChecks are checks of your own, which run with the cluster checks before and after a change of a control-plane component.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	CustomChecks []CustomCheck `json:"customChecks,omitempty"`
	// confirmWithin puts each change of a control-plane component on trial: the nodes take it back by themselves unless it
	// is confirmed within this time. It also covers the edit that sets it. Repairs, upgrades and changes of kubelets and
	// kube-proxy are not put on trial.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9.]+[hms])+$') && duration(self) >= duration('30s') && duration(self) <= duration('168h')",message="must be a duration from 30s to 168h. Write days as hours, such as 48h"
	ConfirmWithin *metav1.Duration `json:"confirmWithin,omitempty"`
	// confirmed keeps the change that is on trial, if it has the value of status.trial.name.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Confirmed string `json:"confirmed,omitempty"`
	// driftPolicy is Correct, which undoes hand edits, or Report, which shows them and leaves them.
	// +optional
	// +kubebuilder:default=Correct
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`
	// excludeNodes are neither written to nor waited for. They still count for etcd's quorum and for a new encryption key.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=253
	ExcludeNodes []string `json:"excludeNodes,omitempty"`
	// windows are the times at which changes, upgrades and automatic renewals may start. Without any, they start at once.
	// Repairs and automatic rollbacks never wait for a window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Windows []Window `json:"windows,omitempty"`
	// timeout is how long one component has to become healthy before its change is rolled back.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be a duration from 10s to 24h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// minReadySeconds is how long a restarted component must then stay healthy.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	MinReadySeconds *int32 `json:"minReadySeconds,omitempty"`
	// balancerTimeout is the longest wait for a load balancer to take a restarted API server back.
	// +optional
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s') && duration(self) <= duration('1h')",message="must be a duration from 0s to 1h"
	BalancerTimeout *metav1.Duration `json:"balancerTimeout,omitempty"`
	// apiServerStrategy is Replace, or Surge, where a stand-in serves on the same port meanwhile. Surge turns on
	// --permit-port-sharing, which takes one restart without a stand-in.
	// +optional
	// +kubebuilder:default=Replace
	APIServerStrategy APIServerStrategy `json:"apiServerStrategy,omitempty"`
}

// Default fills in what the API server would, for an object that was read from a file.
func (r *Rollout) Default() {
	if r.Mode == "" {
		r.Mode = ModeAuto
	}
	if r.DriftPolicy == "" {
		r.DriftPolicy = DriftCorrect
	}
	if r.APIServerStrategy == "" {
		r.APIServerStrategy = StrategyReplace
	}
	if r.Timeout == nil {
		r.Timeout = &metav1.Duration{Duration: 5 * time.Minute}
	}
	if r.MinReadySeconds == nil {
		r.MinReadySeconds = new(int32(5))
	}
	if r.BalancerTimeout == nil {
		r.BalancerTimeout = &metav1.Duration{Duration: 30 * time.Second}
	}
}

// Approval lets one change through on one node.
type Approval struct {
	// node is the node's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// change is the value of status.components[].change, status.kubelet.change or status.proxy.change in that node's NodeConfiguration.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`
}

// ClusterConfigurationStatus is what runs on the control plane.
type ClusterConfigurationStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Progressing, Degraded, InSync and Available.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// version is the lowest version among the running API servers.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`
	// nodes counts the control-plane nodes.
	// +optional
	Nodes NodeCounts `json:"nodes,omitzero"`
	// effective is what a node without overrides adds to kubeadm's defaults. Env values, inline files and patches are digests.
	// +optional
	Effective ControlPlane `json:"effective,omitzero"`
	// overrides are the node settings that shadow a value of this spec.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Overrides []Override `json:"overrides,omitempty"`
	// nextWindow is when spec.rollout.windows next let a change start. It is absent while a change may start.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// trial describes the change that is waiting for spec.rollout.confirmed. It is absent if there is none.
	// +optional
	Trial *Trial `json:"trial,omitempty"`
	// certificates sums up those of the nodes.
	// +optional
	Certificates CertificatesStatus `json:"certificates,omitzero"`
	// proxy describes the config of kube-proxy's DaemonSet, once this spec has one.
	// +optional
	Proxy AgentStatus `json:"proxy,omitzero"`
	// kubeadmConfig says what kubeadm would do differently at a join or an upgrade.
	// +optional
	KubeadmConfig KubeadmConfigStatus `json:"kubeadmConfig,omitzero"`
	// relatedObjects name the control-plane nodes' NodeConfigurations, and the Job that is writing on one of those nodes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	RelatedObjects []ObjectReference `json:"relatedObjects,omitempty"`
}

// Trial is a change that the nodes take back unless it is confirmed.
type Trial struct {
	// name is the value for spec.rollout.confirmed. It is absent until every control-plane node has the change.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name,omitempty"`
	// deadline is when the first node takes the change back, by that node's clock. The other nodes follow.
	Deadline metav1.Time `json:"deadline"`
}

// NodeCounts counts the control-plane nodes.
type NodeCounts struct {
	// total is all of them.
	Total int32 `json:"total"`
	// ready are those whose NodeConfiguration is Ready.
	Ready int32 `json:"ready"`
	// inSync are those whose manifests mean what the specs say.
	InSync int32 `json:"inSync"`
	// excluded are those in spec.rollout.excludeNodes.
	Excluded int32 `json:"excluded"`
}

// Override is a node setting that shadows a cluster value.
type Override struct {
	// node is the node's name.
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// component is the static pod.
	Component Component `json:"component"`
	// field is the setting, such as --v.
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
}

// KubeadmConfigStatus says what kubeadm would do differently.
type KubeadmConfigStatus struct {
	// omitted are the settings that kubeadm would not write. The operator puts them in afterwards.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Omitted []Omission `json:"omitted,omitempty"`
	// warnings are what the guards have against the manifests that kubeadm would write.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
}

// Omission is a setting that kubeadm-config does not hold.
type Omission struct {
	// node is empty for a setting of the cluster's.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// component is the static pod.
	Component Component `json:"component"`
	// field is the setting, such as --v.
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
}

// ObjectReference names another object.
type ObjectReference struct {
	// apiVersion is the object's group and version.
	// +kubebuilder:validation:MaxLength=320
	APIVersion string `json:"apiVersion"`
	// kind is the object's kind.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// namespace is empty for a cluster-scoped object.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}
