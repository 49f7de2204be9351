package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

const (
	// RoleLabel marks control-plane nodes.
	RoleLabel = "node-role.kubernetes.io/control-plane"
	// RecordLabel marks the Secrets in which the manager keeps what it knows about each node.
	RecordLabel = "kubeadm-operator.dev/node-record"
)

// RecordName returns the name of the Secret that holds a node record.
func RecordName(node types.UID) string { return "node-" + string(node) }

// Node is one control-plane node. Config and Record are nil if they do not exist.
type Node struct {
	Object  *corev1.Node
	Config  *v1alpha1.NodeConfiguration
	Record  *corev1.Secret
	Mirrors map[v1alpha1.Component]*corev1.Pod
}

func (s *Snapshot) readNodes(ctx context.Context) error {
	var labelled corev1.NodeList
	var mirrors corev1.PodList
	var records corev1.SecretList
	var configs []*v1alpha1.NodeConfiguration
	err := s.Reader.List(ctx, &labelled, client.HasLabels{RoleLabel})
	if err == nil {
		s.Memory.noteStart(s.JobObjects.Slots.ResourceVersion, Revision(labelled.ResourceVersion))
		configs, err = s.readConfigs(ctx, labelled.Items)
	}
	if err == nil {
		err = s.Reader.List(ctx, &mirrors, client.InNamespace(metav1.NamespaceSystem), MirrorLabels)
	}
	if err == nil {
		err = s.Reader.List(ctx, &records, client.InNamespace(s.Namespace), client.HasLabels{RecordLabel})
	}
	if err != nil {
		return fmt.Errorf("read the control plane: %w", err)
	}
	s.Revision = Revision(records.ResourceVersion)
	unlabelled, err := s.unlabelled(ctx, labelled.Items, records.Items, mirrors.Items, configs)
	if err != nil {
		return err
	}
	for _, object := range slices.Concat(labelled.Items, unlabelled) {
		node := Node{Object: &object, Record: take(&records.Items, RecordName(object.UID)), Mirrors: mirrorsOn(object.Name, mirrors.Items)}
		if at, found := Search(configs, object.Name); found {
			node.Config = configs[at]
			configs = slices.Delete(configs, at, at+1)
		}
		s.ControlPlane = append(s.ControlPlane, node)
	}
	slices.SortFunc(s.ControlPlane, func(a, b Node) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	s.OtherConfigs = configs
	return nil
}

// unlabelled returns the Nodes that have lost the role label but still count as control-plane nodes. A Node still counts if
// its writer holds the control plane's writer slot. It also counts if it was managed as a control-plane node, which its node
// record or its status shows, and still has mirror pods or a writer.
//
// unlabelled also sets LeftoverRecords to the node records whose Nodes no longer exist.
func (s *Snapshot) unlabelled(
	ctx context.Context, labelled []corev1.Node, records []corev1.Secret, mirrors []corev1.Pod, configs []*v1alpha1.NodeConfiguration,
) ([]corev1.Node, error) {
	s.LeftoverRecords = slices.Clone(records)
	hasStatus := map[string]bool{}
	for _, config := range configs {
		if len(config.Status.Components) > 0 && len(mirrorsOn(config.Name, mirrors)) > 0 {
			hasStatus[config.Name] = true
		}
	}
	writing := s.JobObjects.controlPlaneWriter()
	for _, node := range labelled {
		take(&s.LeftoverRecords, RecordName(node.UID))
		delete(hasStatus, node.Name)
		if node.UID == writing {
			writing = ""
		}
	}
	if len(s.LeftoverRecords) == 0 && len(hasStatus) == 0 && writing == "" {
		return nil, nil
	}
	all, err := s.nodeMetadata(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []corev1.Node
	for _, found := range all {
		hasRecord := take(&s.LeftoverRecords, RecordName(found.UID)) != nil
		counts := found.UID == writing || hasStatus[found.Name] ||
			hasRecord && (len(mirrorsOn(found.Name, mirrors)) > 0 || s.JobObjects.hasWriter(found.UID))
		if !counts {
			continue
		}
		var node corev1.Node
		if err := s.Reader.Get(ctx, client.ObjectKey{Name: found.Name}, &node); err != nil {
			return nil, fmt.Errorf("read Node %s: %w", found.Name, err)
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// take removes the object with the given name from items and returns it. It returns nil if there is none.
func take[T any, P interface {
	*T
	GetName() string
}](items *[]T, name string) P {
	for i, item := range *items {
		if P(&item).GetName() == name {
			*items = slices.Delete(*items, i, i+1)
			return &item
		}
	}
	return nil
}

// AllNodes returns every Node, including the workers, sorted by name and without images and managed fields. It lists them, so
// it is for rare decisions that must not rely on a watch. Whatever runs in every pass has to use KnownNodes.
func (s *Snapshot) AllNodes(ctx context.Context) ([]corev1.Node, error) {
	if s.allNodes != nil {
		return s.allNodes, nil
	}
	var all []corev1.Node
	err := InPages(ctx, s.Reader, func(page *corev1.NodeList) {
		for _, node := range page.Items {
			node.ManagedFields = nil
			node.Status.Images = nil
			all = append(all, node)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	s.allNodes = all
	return all, nil
}

// NodeNames returns the sorted names of the Nodes that match the options. It reads only their metadata.
func (s *Snapshot) NodeNames(ctx context.Context, which ...client.ListOption) ([]string, error) {
	nodes, err := s.nodeMetadata(ctx, which...)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	slices.Sort(names)
	return names, err
}

func (s *Snapshot) nodeMetadata(ctx context.Context, which ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := s.Reader.List(ctx, nodes, which...); err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	return nodes.Items, nil
}
