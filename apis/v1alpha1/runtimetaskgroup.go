package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxGroupNodes is the most nodes that one group may select.
const MaxGroupNodes = 5000

// RuntimeTaskGroup has one RuntimeTask for each of its nodes. An Operation makes it, and it is not to be edited.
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

	// spec is what to do, and where.
	Spec RuntimeTaskGroupSpec `json:"spec"`
	// status is how far it has got.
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

// NodeFilter picks among the selected nodes, sorted by name.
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

// RuntimeTaskGroupSpec is what to do, and where.
// +kubebuilder:validation:XValidation:rule="!has(self.maxUnavailable) || self.strategy == 'Parallel'",message="maxUnavailable needs the strategy Parallel"
type RuntimeTaskGroupSpec struct {
	// nodeSelector selects nodes, once, when the Operation is first seen. By default it is all of them.
	// +optional
	NodeSelector NodeSelector `json:"nodeSelector,omitzero"`
	// nodeFilter keeps All of them; the Head, which is the first by name; or the Tail, which is the rest.
	// +optional
	// +kubebuilder:default=All
	NodeFilter NodeFilter `json:"nodeFilter,omitempty"`
	// strategy is Serial, by name, or Parallel. Commands that run in a Job still take turns.
	// +optional
	// +kubebuilder:default=Serial
	Strategy Strategy `json:"strategy,omitempty"`
	// maxUnavailable is the most tasks that run at once under Parallel. By default there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
	// template is what each task does.
	Template TaskTemplate `json:"template"`
}

// NodeSelector is a label selector, with limits.
type NodeSelector struct {
	// matchLabels must all be on the node.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`
	// matchExpressions must all hold.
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
	// operator relates it to the values.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// values are for In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	Values []string `json:"values,omitempty"`
}

// LabelSelector returns the selector in Kubernetes' own type.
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

// RuntimeTaskGroupStatus is how far a group has got.
type RuntimeTaskGroupStatus struct {
	Run `json:",inline"`

	// nodes are those that were selected, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Nodes []string `json:"nodes,omitempty"`
	// joinedNodes are the control-plane nodes that have joined during an upgrade, and that get a task too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	JoinedNodes []string `json:"joinedNodes,omitempty"`
}
