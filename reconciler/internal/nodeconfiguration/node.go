// Package nodeconfiguration is the part of the loop that concerns one control-plane node: reading its manifests
// through Jobs, comparing them with the specs, writing them, and saying so in its NodeConfiguration.
package nodeconfiguration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
)

// RoleLabel marks control-plane nodes.
const RoleLabel = "node-role.kubernetes.io/control-plane"

// MirrorLabels select the control plane's mirror pods.
var MirrorLabels = client.MatchingLabels{"tier": "control-plane"}

// Pass is what all nodes share during one pass of the loop.
type Pass struct {
	// Client reads from the API server, not from a cache: a stale read could start a second Job.
	Client    client.Client
	Events    events.EventRecorder
	Jobs      *runner.Runner
	Namespace string
	Now       time.Time
	// User is the operator's own name in the cluster.
	User string
	// Logs reads a pod's log through one API server.
	Logs probation.LogReader

	// Watched are the nodes whose inspections an Operation or an agent waits for.
	Watched []string
	// Moved is true if there is more to do at once.
	Moved bool

	// leftovers are the records of Nodes that are gone.
	leftovers []corev1.Secret
	// unanswered is set once a dry run has had no answer, so that the pass does not wait for more.
	unanswered bool
}

// Node is one control-plane node during one pass.
type Node struct {
	*Pass
	Object *corev1.Node
	// Config is nil until the node is adopted.
	Config  *v1alpha1.NodeConfiguration
	Mirrors map[v1alpha1.Component]*corev1.Pod

	// Unsaved is true if this pass could not store its record or its status.
	Unsaved bool

	record record
	// recordError says why the stored record must be left as it is.
	recordError error
	secret      *corev1.Secret
	status      v1alpha1.NodeConfigurationStatus
	components  []*assessment
	// news become Events once the status that they go with is stored.
	news []condition.Finding
	// logs is nil until its API server has been asked for a log in this pass.
	logs *probation.Verdict
}

// Read returns the control-plane nodes, sorted by name, with the results of their Jobs taken in. It also returns
// the NodeConfigurations that belong to none of them.
func (p *Pass) Read(ctx context.Context) ([]*Node, []v1alpha1.NodeConfiguration, error) {
	var objects corev1.NodeList
	var configs v1alpha1.NodeConfigurationList
	var mirrors corev1.PodList
	var records corev1.SecretList
	for _, read := range []struct {
		list    client.ObjectList
		options []client.ListOption
	}{
		{&objects, []client.ListOption{client.HasLabels{RoleLabel}}},
		{&configs, nil},
		{&mirrors, []client.ListOption{client.InNamespace(metav1.NamespaceSystem), MirrorLabels}},
		{&records, []client.ListOption{client.InNamespace(p.Namespace), client.HasLabels{RecordLabel}}},
	} {
		if err := p.Client.List(ctx, read.list, read.options...); err != nil {
			return nil, nil, fmt.Errorf("read the control plane: %w", err)
		}
	}
	unlabelled, err := p.unlabelled(ctx, objects.Items, records.Items, mirrors.Items)
	if err != nil {
		return nil, nil, err
	}
	objects.Items = append(objects.Items, unlabelled...)
	var nodes []*Node
	for i := range objects.Items {
		n := &Node{Pass: p, Object: &objects.Items[i], Mirrors: mirrorsOn(objects.Items[i].Name, mirrors.Items)}
		if n.Config = take(&configs.Items, n.Object.Name); n.Config != nil && n.Config.Status.NodeUID == n.Object.UID {
			n.status = *n.Config.Status.DeepCopy()
		}
		n.loadRecord(take(&records.Items, recordName(n.Object.UID)))
		n.collectWrite(ctx)
		n.collectCommand(ctx)
		n.dropStarted()
		n.collectInspection()
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Object.Name, b.Object.Name) })
	return nodes, configs.Items, nil
}

// unlabelled returns the Nodes that have lost the role label and still count as control-plane nodes, because they have
// a record and either mirror pods or a writer.
func (p *Pass) unlabelled(ctx context.Context, labelled []corev1.Node, records []corev1.Secret, mirrors []corev1.Pod) ([]corev1.Node, error) {
	p.leftovers = slices.Clone(records)
	for _, node := range labelled {
		take(&p.leftovers, recordName(node.UID))
	}
	if len(p.leftovers) == 0 {
		return nil, nil
	}
	all := &metav1.PartialObjectMetadataList{}
	all.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := p.Client.List(ctx, all); err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	var nodes []corev1.Node
	for _, found := range all.Items {
		if take(&p.leftovers, recordName(found.UID)) == nil || len(mirrorsOn(found.Name, mirrors)) == 0 && p.Jobs.Writer(found.UID) == nil {
			continue
		}
		var node corev1.Node
		if err := p.Client.Get(ctx, client.ObjectKey{Name: found.Name}, &node); err != nil {
			return nil, fmt.Errorf("read Node %s: %w", found.Name, err)
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// DeleteLeftovers deletes the records of Nodes that are gone.
func (p *Pass) DeleteLeftovers(ctx context.Context) error {
	for i, record := range p.leftovers {
		if err := p.Client.Delete(ctx, &p.leftovers[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete Secret %s: %w", record.Name, err)
		}
	}
	return nil
}

// take removes the object of that name from items and returns it, or returns nil.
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

// Mirrors returns the mirror pods of each control-plane node.
func Mirrors(ctx context.Context, c client.Client) (map[string]map[v1alpha1.Component]*corev1.Pod, error) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	if err := c.List(ctx, &nodes, client.HasLabels{RoleLabel}); err != nil {
		return nil, err
	}
	if err := c.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), MirrorLabels); err != nil {
		return nil, err
	}
	all := map[string]map[v1alpha1.Component]*corev1.Pod{}
	for _, node := range nodes.Items {
		all[node.Name] = mirrorsOn(node.Name, pods.Items)
	}
	return all, nil
}

func mirrorsOn(node string, pods []corev1.Pod) map[v1alpha1.Component]*corev1.Pod {
	mirrors := map[v1alpha1.Component]*corev1.Pod{}
	for i, pod := range pods {
		component := v1alpha1.Component(pod.Labels["component"])
		if pod.Spec.NodeName != node || mirrorHash(&pod) == "" || !slices.Contains(v1alpha1.Components(), component) {
			continue
		}
		// Another static pod may have been made from a copy of the manifest, labels and all.
		if mirrors[component] == nil || pod.Name == string(component)+"-"+node {
			mirrors[component] = &pods[i]
		}
	}
	return mirrors
}

// mirrorHash changes whenever the manifest that the kubelet runs does. It is empty for no mirror.
func mirrorHash(mirror *corev1.Pod) string {
	if mirror == nil {
		return ""
	}
	return mirror.Annotations[corev1.MirrorPodAnnotationKey]
}

// Ready reports whether a Node's kubelet is in touch, so that a Job would reach it.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && (c.Status == corev1.ConditionTrue || c.Status == corev1.ConditionFalse && onlyNetwork(c))
	})
}

// onlyNetwork is true for a kubelet that lacks nothing but a pod network, which neither static pods nor Jobs need.
func onlyNetwork(ready corev1.NodeCondition) bool {
	return strings.HasPrefix(ready.Message, "container runtime network not ready")
}
