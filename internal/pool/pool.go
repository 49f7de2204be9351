// Package pool works out which pools a node is in, and merges their settings. It does no I/O.
package pool

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Set is a list of pools that is ready to be matched against nodes. A nil Set has no pools.
type Set struct {
	pools     []v1alpha1.Pool
	selectors []labels.Selector
	invalid   error
	// layers has one entry for each combination of pools, because thousands of nodes may share it.
	layers map[string]*Layer
}

// NewSet returns nil if there are no pools.
func NewSet(pools []v1alpha1.Pool) *Set {
	if len(pools) == 0 {
		return nil
	}
	s := &Set{pools: pools, layers: map[string]*Layer{}}
	for _, p := range pools {
		selector, err := metav1.LabelSelectorAsSelector(p.NodeSelector.LabelSelector())
		if err != nil {
			selector = labels.Nothing()
			s.invalid = fmt.Errorf("the nodeSelector of the pool %s is not valid: %w", p.Name, err)
		}
		s.selectors = append(s.selectors, selector)
	}
	return s
}

// Invalid returns an error if a pool's selector is not valid.
func (s *Set) Invalid() error {
	if s == nil {
		return nil
	}
	return s.invalid
}

var noPools = &Layer{}

// For returns the merged settings of the pools that a node with those labels is in. The caller must not change the result.
func (s *Set) For(nodeLabels map[string]string) *Layer {
	if s == nil {
		return noPools
	}
	var names []string
	var matching []*v1alpha1.Pool
	for i, selector := range s.selectors {
		if selector.Matches(labels.Set(nodeLabels)) {
			names = append(names, s.pools[i].Name)
			matching = append(matching, &s.pools[i])
		}
	}
	key := strings.Join(names, " ")
	if s.layers[key] == nil {
		layer := merge(matching)
		layer.Names = names
		// If a selector is not valid, nobody can tell which nodes belong to the pool, so every node gets the error. Skipping the
		// pool instead would remove its settings from the nodes that have them.
		if s.invalid != nil {
			layer.KubeletError = s.invalid
			layer.ProxyError = s.invalid
		}
		s.layers[key] = layer
	}
	return s.layers[key]
}
