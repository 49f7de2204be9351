package nodeservice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

const (
	daemonSetName = "kube-proxy's DaemonSet"
)

var errNoDaemonSet = errors.New("there is no DaemonSet kube-system/kube-proxy, which the operator needs as a template. " +
	"To create it again, run `kubeadm init phase addon kube-proxy` on a control-plane node")

// daemonSet is kubeadm's kube-proxy DaemonSet, together with its ConfigMap, its service account and its pods.
type daemonSet struct {
	*Services
	// used is false while the operator manages nothing about kube-proxy, in any spec or on any node. Nothing more is read
	// then.
	used bool
	// onNodes is true while the spec asks for static pods, or while any node still has one.
	onNodes bool
	// keptOff is true once this pass has made sure that the DaemonSet has the node affinity.
	keptOff bool
	// object is nil if the DaemonSet has been deleted.
	object   *appsv1.DaemonSet
	affinity nodeaffinity.RequiredNodeAffinity
	config   kubeadmConfigMap
	account  corev1.ServiceAccount
	ca       corev1.ConfigMap
	// pods are the DaemonSet's pods, and mirrors are the mirror pods of the static kube-proxies. Both are indexed by node
	// name.
	pods, mirrors map[string]*corev1.Pod
	renders       map[renderInputs]rendered
	configChange
}

func (d *daemonSet) static() bool {
	return d.Config != nil && d.Config.Spec.Proxy.Mode == v1alpha1.ProxyStaticPod
}

func (d *daemonSet) read(ctx context.Context, configs []*v1alpha1.NodeConfiguration) error {
	if err := d.config.readReplaced(ctx); err != nil {
		return err
	}
	d.onNodes = d.static() || slices.ContainsFunc(configs, hasProxy)
	if !d.onNodes {
		// A static kube-proxy may still run although its NodeConfiguration has been deleted.
		marked, err := d.NodeNames(ctx, client.HasLabels{v1alpha1.ProxyLabel})
		if err != nil {
			return err
		}
		d.onNodes = len(marked) > 0
	}
	d.used = d.onNodes || d.Config != nil && (d.Config.Spec.Proxy.Config != nil || d.Config.Status.Proxy.DesiredRevision != "") ||
		len(d.config.replaced) > 0
	if !d.used {
		return nil
	}
	key, object := client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: proxy.Name}, &appsv1.DaemonSet{}
	if err := errors.Join(client.IgnoreNotFound(d.Reader.Get(ctx, key, object)), d.config.readStored(ctx)); err != nil {
		return err
	}
	if object.UID != "" {
		d.object = object
		d.affinity = nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: object.Spec.Template.Spec})
	}
	if !d.onNodes && !d.noneReady() && !d.begun() {
		return nil
	}
	d.pods = map[string]*corev1.Pod{}
	d.mirrors = map[string]*corev1.Pod{}
	d.renders = map[renderInputs]rendered{}
	pods, err := d.ProxyPods(ctx)
	for _, pod := range pods {
		if metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) {
			d.mirrors[pod.Spec.NodeName] = pod
		} else if pod.DeletionTimestamp == nil {
			d.pods[pod.Spec.NodeName] = pod
		}
	}
	return errors.Join(err,
		client.IgnoreNotFound(d.Reader.Get(ctx, key, &d.account)),
		client.IgnoreNotFound(d.Reader.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: trust.RootCAName}, &d.ca)))
}

func (d *daemonSet) noneReady() bool {
	return d.object != nil && d.object.Status.DesiredNumberScheduled > 0 && d.object.Status.NumberReady == 0
}

// broken reports whether a change to the DaemonSet counts as a repair. It does only if no pod is Ready, because one failing
// pod is no reason to restart all the others.
func (d *daemonSet) broken() bool {
	return d.noneReady() && slices.ContainsFunc(slices.Collect(maps.Values(d.pods)), d.staysUnready)
}

// covers reports whether the DaemonSet would run on a node if the node did not have ProxyLabel.
func (d *daemonSet) covers(node *corev1.Node) bool {
	if d.object == nil {
		return true
	}
	if labelled(node) {
		node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: maps.Clone(node.Labels)}}
		delete(node.Labels, v1alpha1.ProxyLabel)
	}
	// There can be no error, because the API server has validated the affinity.
	matches, _ := d.affinity.Match(node)
	return matches
}

// keepOffLabelled adds the node affinity that keeps the DaemonSet off nodes with ProxyLabel. `kubeadm upgrade` removes that
// affinity. The operator never removes it, because that would needlessly restart every pod.
func (d *daemonSet) keepOffLabelled(ctx context.Context) error {
	if d.object == nil || d.keptOff {
		return nil
	}
	err := d.patch(ctx, func(object *appsv1.DaemonSet) {
		spec := &object.Spec.Template.Spec
		if spec.Affinity == nil {
			spec.Affinity = &corev1.Affinity{}
		}
		if spec.Affinity.NodeAffinity == nil {
			spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
		}
		required := &spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		if *required == nil {
			*required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		}
		for i := range (*required).NodeSelectorTerms {
			term := &(*required).NodeSelectorTerms[i]
			if !slices.ContainsFunc(term.MatchExpressions,
				func(r corev1.NodeSelectorRequirement) bool { return r.Key == v1alpha1.ProxyLabel }) {
				term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
					Key: v1alpha1.ProxyLabel, Operator: corev1.NodeSelectorOpNotIn, Values: []string{string(v1alpha1.ProxyStaticPod)},
				})
			}
		}
	})
	d.keptOff = err == nil
	return err
}

// patch edits the DaemonSet, and writes only if the edit changes something. It does not use Update, which would drop the
// fields that a later release of Kubernetes has added.
func (d *daemonSet) patch(ctx context.Context, edit func(*appsv1.DaemonSet)) error {
	next := d.object.DeepCopy()
	edit(next)
	if equality.Semantic.DeepEqual(next, d.object) {
		return nil
	}
	if err := d.Client.Patch(ctx, next, client.StrategicMergeFrom(d.object)); err != nil {
		return fmt.Errorf("change %s: %w", daemonSetName, err)
	}
	d.object = next
	d.Moved = true
	return nil
}
