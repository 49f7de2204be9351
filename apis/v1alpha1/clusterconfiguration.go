package v1alpha1

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ClusterName is the name of the only ClusterConfiguration.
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

	// spec holds the settings for every control-plane node. They are applied on top of kubeadm's defaults.
	// +optional
	// +kubebuilder:default={}
	Spec ClusterConfigurationSpec `json:"spec"`
	// status shows what is running now.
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

// ClusterConfigurationSpec holds the settings for every control-plane node.
type ClusterConfigurationSpec struct {
	ControlPlane `json:",inline"`

	// pools hold settings of the kubelet and of kube-proxy for groups of nodes. They override the settings in this spec, and a
	// NodeConfiguration overrides them.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Pools []Pool `json:"pools,omitempty"`
	// kubernetesVersion is the lowest version that the cluster should run, such as v1.34.3. If a component runs a lower
	// version, the operator creates an Operation that upgrades the cluster.
	// +optional
	KubernetesVersion Version `json:"kubernetesVersion,omitempty"`
	// upgrade configures the Operation that is created when kubernetesVersion is raised.
	// +optional
	Upgrade Upgrade `json:"upgrade,omitzero"`
	// certificates says when the control plane's certificates are renewed.
	// +optional
	Certificates Certificates `json:"certificates,omitzero"`
	// rescue lets each control-plane node repair itself while its API server or etcd is down. It is off by default.
	// +optional
	Rescue Rescue `json:"rescue,omitzero"`
	// updateKubeadmConfig makes the operator copy the settings into the ConfigMap kubeadm-config once they run on every
	// node, so that `kubeadm join` and `kubeadm upgrade` keep them. Set it to false if another tool manages that ConfigMap.
	// +optional
	// +kubebuilder:default=true
	UpdateKubeadmConfig *bool `json:"updateKubeadmConfig,omitempty"`
	// rollout says when and how changes reach the nodes.
	// +optional
	// +kubebuilder:default={}
	Rollout Rollout `json:"rollout,omitzero"`
}

// PortSharingFlag is the API server flag that the Surge strategy turns on.
const PortSharingFlag = "permit-port-sharing"

// Default fills in the rollout's defaults, and adds the flag that the Surge strategy needs. Do not store the result,
// because the user did not write that flag.
func (s *ClusterConfigurationSpec) Default() {
	s.Rollout.Default()
	named := slices.ContainsFunc(s.APIServer.ExtraArgs, func(arg Arg) bool { return strings.ReplaceAll(arg.Name, "_", "-") == PortSharingFlag })
	if s.Rollout.APIServerStrategy == StrategySurge && !named {
		s.APIServer.ExtraArgs = append(slices.Clip(s.APIServer.ExtraArgs), Arg{Name: PortSharingFlag, Value: "true"})
	}
}

// Mode says whether changes start automatically, start after an approval, or are only checked.
// +kubebuilder:validation:Enum=Auto;Controlled;DryRun
type Mode string

// The modes of a rollout.
const (
	ModeAuto       Mode = "Auto"
	ModeControlled Mode = "Controlled"
	ModeDryRun     Mode = "DryRun"
)

// DriftPolicy says what the operator does when somebody edits a node's files by hand.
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
	// paused stops new changes from starting. A change that is in progress still finishes.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// mode is Auto, Controlled or DryRun. In Auto, changes start by themselves. In Controlled, each restart needs an entry
	// in approvals. In DryRun, changes are rehearsed and shown in status, but nothing is written.
	// +optional
	// +kubebuilder:default=Auto
	Mode Mode `json:"mode,omitempty"`
	// approvals allow changes to start in Controlled mode. The message of the Ready condition shows the entry to add.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Approvals []Approval `json:"approvals,omitempty"`
	// retry makes the operator try a refused or rolled-back change again. Set it to any new value.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Retry string `json:"retry,omitempty"`
	// allowUnsafe lets a change go ahead although a guard refuses it or a cluster check fails. The message about the refusal
	// or the rollback shows the entry to add. Each entry applies to one change only.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	AllowUnsafe []Waiver `json:"allowUnsafe,omitempty"`
	// customChecks are checks that you define. They run with the built-in cluster checks, before and after each change of a
	// control-plane component.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	CustomChecks []CustomCheck `json:"customChecks,omitempty"`
	// confirmWithin puts each change of a control-plane component on trial. Unless you confirm the change within this time,
	// the nodes roll it back by themselves. This also applies to changes in the same edit that sets this field. Repairs,
	// upgrades, and changes of the kubelet or kube-proxy are not put on trial.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9.]+[hms])+$') && duration(self) >= duration('30s') && duration(self) <= duration('168h')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use hours, such as 48h for 2 days' : ''",message="must be a duration from 30s to 168h, such as 10m"
	ConfirmWithin *metav1.Duration `json:"confirmWithin,omitempty"`
	// confirmed confirms the change that is on trial, so that it is kept. Set it to the value of status.trial.name.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Confirmed string `json:"confirmed,omitempty"`
	// acceptRestore accepts the older specs that came back with a restore of etcd. Until then the operator changes nothing.
	// Set it to the value of status.etcd.restore.id.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	AcceptRestore string `json:"acceptRestore,omitempty"`
	// driftPolicy says what happens when somebody edits a node's files by hand. Correct undoes the edit. Report shows the
	// edit in status and leaves it in place.
	// +optional
	// +kubebuilder:default=Correct
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`
	// excludeNodes lists nodes that the operator does not change and does not wait for. They still count for etcd's quorum,
	// and a new encryption key is not used until they can read it too.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=253
	ExcludeNodes []string `json:"excludeNodes,omitempty"`
	// windows are the times at which changes, upgrades and automatic certificate renewals may start. If there are no
	// windows, they may start at any time. Repairs and automatic rollbacks never wait for a window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Windows []Window `json:"windows,omitempty"`
	// maxUnavailableWorkers lets several workers be changed or upgraded at once, in waves that begin with one worker of each
	// pool and then double. It is a number, or a percentage of all workers such as 10%. Workers that are not Ready count
	// against it, unless they are in excludeNodes. If it is not set, workers are changed one at a time.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 100000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 100000 without quotes, or a percentage from 1% to 100%"
	// +kubebuilder:validation:MaxLength=16
	MaxUnavailableWorkers *intstr.IntOrString `json:"maxUnavailableWorkers,omitempty"`
	// timeout is how long a changed component has to become healthy. After this time the change is rolled back.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('10s') && duration(self) <= duration('24h')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use hours, such as 24h for 1 day' : ''",message="must be a duration from 10s to 24h, such as 5m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// minReadySeconds is how long a restarted component must stay healthy before the change counts as successful.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	MinReadySeconds *int32 `json:"minReadySeconds,omitempty"`
	// balancerTimeout is the longest time to wait for a load balancer to send traffic to a restarted API server again.
	// +optional
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$') && duration(self) >= duration('0s') && duration(self) <= duration('1h')",messageExpression="self.matches('[0-9] ?[dD]') ? 'days are not supported. Use minutes or seconds, up to 1h' : ''",message="must be a duration from 0s to 1h, such as 30s"
	BalancerTimeout *metav1.Duration `json:"balancerTimeout,omitempty"`
	// apiServerStrategy is Replace or Surge. Replace stops the old API server and then starts the new one. With Surge, a
	// temporary API server serves on the same port during the restart. Surge turns on --permit-port-sharing, and the restart
	// that adds this flag has no temporary API server yet.
	// +optional
	// +kubebuilder:default=Replace
	APIServerStrategy APIServerStrategy `json:"apiServerStrategy,omitempty"`
}

// Default fills in the same defaults as the API server. An object that was read from a file needs this.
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

// Approval allows one change on one node.
type Approval struct {
	// node is the node's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// change identifies the change. Copy it from status.components[].change, status.kubelet.change or status.proxy.change in
	// the node's NodeConfiguration.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`
}

// ClusterConfigurationStatus shows what is running on the control plane.
type ClusterConfigurationStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// firstRevision is the object's resourceVersion when the operator first saw it. After a restore of etcd, it shows
	// whether the object came back with the backup.
	// +optional
	FirstRevision int64 `json:"firstRevision,omitempty"`
	// conditions are Ready, Progressing, Degraded, Stalled, InSync and Available.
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
	// pools has an entry for each pool in the spec.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	Pools []PoolStatus `json:"pools,omitempty"`
	// effective shows what a node with no settings of its own adds to kubeadm's defaults. The values of environment
	// variables, the content of inline files and patches are shown as digests.
	// +optional
	Effective ControlPlane `json:"effective,omitzero"`
	// overrides lists the settings in NodeConfigurations that override a value in this spec.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Overrides []Override `json:"overrides,omitempty"`
	// nextWindow is the next time at which spec.rollout.windows allows a change to start. It is absent if a change may start now.
	// +optional
	NextWindow *metav1.Time `json:"nextWindow,omitempty"`
	// trial describes the change that is waiting for spec.rollout.confirmed. It is absent if there is none.
	// +optional
	Trial *Trial `json:"trial,omitempty"`
	// certificates summarizes the certificates of all control-plane nodes.
	// +optional
	Certificates CertificatesStatus `json:"certificates,omitzero"`
	// etcd describes etcd's members, its backups and its last restore.
	// +optional
	Etcd EtcdStatus `json:"etcd,omitzero"`
	// proxy describes the configuration of the kube-proxy DaemonSet. It is filled in once spec.proxy.config is set.
	// +optional
	Proxy AgentStatus `json:"proxy,omitzero"`
	// kubeadmConfig shows how the manifests that `kubeadm join` or `kubeadm upgrade` would write differ from the specs.
	// +optional
	KubeadmConfig KubeadmConfigStatus `json:"kubeadmConfig,omitzero"`
	// relatedObjects lists the NodeConfigurations of the control-plane nodes, and the writer Job that is running on one of
	// those nodes, if any.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	RelatedObjects []ObjectReference `json:"relatedObjects,omitempty"`
}

// Trial is a change that the nodes roll back unless it is confirmed in time.
type Trial struct {
	// name is the value to put into spec.rollout.confirmed. It is absent until every control-plane node has the change.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name,omitempty"`
	// deadline is when the first node rolls the change back, by that node's clock. The other nodes roll back after it.
	Deadline metav1.Time `json:"deadline"`
}

// NodeCounts counts the control-plane nodes.
type NodeCounts struct {
	// total is the number of control-plane nodes.
	Total int32 `json:"total"`
	// ready is the number of control-plane nodes whose NodeConfiguration is Ready.
	Ready int32 `json:"ready"`
	// inSync is the number of control-plane nodes whose manifests match the specs.
	InSync int32 `json:"inSync"`
	// excluded is the number of control-plane nodes in spec.rollout.excludeNodes.
	Excluded int32 `json:"excluded"`
}

// Override is a setting in a NodeConfiguration that overrides a value in the ClusterConfiguration.
type Override struct {
	// node is the node's name.
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// component is the component that the setting belongs to.
	Component Component `json:"component"`
	// field is the setting, such as --v.
	// +kubebuilder:validation:MaxLength=1024
	Field string `json:"field"`
}

// KubeadmConfigStatus shows how the manifests that kubeadm would write differ from the specs.
type KubeadmConfigStatus struct {
	// omitted lists the settings that kubeadm would not write. The operator adds them after kubeadm has run.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Omitted []Omission `json:"omitted,omitempty"`
	// warnings lists the problems that the guards find in the manifests that kubeadm would write.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	Warnings []string `json:"warnings,omitempty"`
}

// Omission is a setting that is missing from the ConfigMap kubeadm-config.
type Omission struct {
	// node names the node whose NodeConfiguration has the setting. It is empty if the ClusterConfiguration has it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// component is the component that the setting belongs to.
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
