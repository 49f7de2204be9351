package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxGroupNodes is the largest number of nodes that one group may select.
const MaxGroupNodes = 5000

// RuntimeTaskGroup is one step of an Operation. It has one RuntimeTask for each of its nodes. The operator creates it.
// Do not edit it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=kubeadm
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Tasks,type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type RuntimeTaskGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says which commands to run, and on which nodes.
	Spec RuntimeTaskGroupSpec `json:"spec"`
	// status shows the group's progress.
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status RuntimeTaskGroupStatus `json:"status,omitzero"`
}

// RuntimeTaskGroupList is a list of RuntimeTaskGroups.
// +kubebuilder:object:root=true
type RuntimeTaskGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RuntimeTaskGroup `json:"items"`
}

// NodeFilter keeps a part of the selected nodes, which are sorted by name.
// +kubebuilder:validation:Enum=All;Head;Tail
type NodeFilter string

// The filters.
const (
	NodeFilterAll  NodeFilter = "All"
	NodeFilterHead NodeFilter = "Head"
	NodeFilterTail NodeFilter = "Tail"
)

// Strategy says how many of a group's tasks run at once.
// +kubebuilder:validation:Enum=Serial;Parallel
type Strategy string

// The strategies.
const (
	StrategySerial   Strategy = "Serial"
	StrategyParallel Strategy = "Parallel"
)

// RuntimeTaskGroupSpec says which commands to run, and on which nodes.
// +kubebuilder:validation:XValidation:rule="!has(self.maxUnavailable) || self.strategy == 'Parallel'",message="maxUnavailable needs the strategy Parallel. Set strategy: Parallel, or remove maxUnavailable"
type RuntimeTaskGroupSpec struct {
	// nodeSelector selects the group's nodes. It is evaluated once, when the operator first sees the Operation. The default
	// is all nodes.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
	// nodeFilter keeps a part of the selected nodes, which are sorted by name. All keeps every node, Head keeps only the
	// first, and Tail keeps all but the first.
	// +optional
	// +kubebuilder:default=All
	NodeFilter NodeFilter `json:"nodeFilter,omitempty"`
	// strategy is Serial or Parallel. Serial runs one task at a time, in the order of the nodes' names. Parallel runs
	// several tasks at once, but commands that need a Job still take turns.
	// +optional
	// +kubebuilder:default=Serial
	Strategy Strategy `json:"strategy,omitempty"`
	// maxUnavailable is the largest number of tasks that run at once with the Parallel strategy. By default there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
	// template says what each task does.
	Template TaskTemplate `json:"template"`
}

// NodeSelector is a label selector whose size is limited.
type NodeSelector struct {
	// matchLabels selects the nodes that have all of these labels.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`
	// matchExpressions selects the nodes that meet all of these requirements.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
type LabelValue string

// LabelRequirement is a condition on one label.
type LabelRequirement struct {
	// key is the label's name.
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`
	// operator says how the label is compared with the values.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// values lists the label values for the operators In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	Values []string `json:"values,omitempty"`
}

// LabelSelector converts the selector to the standard Kubernetes type.
func (s NodeSelector) LabelSelector() *metav1.LabelSelector {
	selector := &metav1.LabelSelector{}
	for key, value := range s.MatchLabels {
		metav1.AddLabelToSelector(selector, key, string(value))
	}
	for _, requirement := range s.MatchExpressions {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement(requirement))
	}
	return selector
}

// RuntimeTaskGroupStatus shows a group's progress.
type RuntimeTaskGroupStatus struct {
	Run `json:",inline"`

	// nodes lists the selected nodes, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitempty"`
	// joinedNodes lists the control-plane nodes that joined the cluster during an upgrade, or the workers that joined during a
	// change of a CA or key. Each of them also gets a task.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	JoinedNodes []string `json:"joinedNodes,omitempty"`
}
