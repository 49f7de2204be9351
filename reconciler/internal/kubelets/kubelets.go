// Package kubelets is the part of the loop that concerns the kubelets' configuration, on workers too. It reads nothing
// of the workers until a spec has one.
package kubelets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// maxWrites bounds the objects that one pass creates or updates, so that thousands of nodes leave time for a repair.
const maxWrites = 200

// Kubelets are those for which something is managed, during one pass.
type Kubelets struct {
	*clusterconfiguration.Cluster
	// Watched are the control-plane nodes whose inspections a change waits for.
	Watched []string
	// Moved is true if there is more to do at once.
	Moved bool

	// nodes are in the order of a rollout: workers first, since a bad config costs least there, and then by name.
	nodes    []*node
	defaults defaults
	checks   int
}

// Read reads them, and takes in the results of their writers. It writes nothing.
func Read(ctx context.Context, cluster *clusterconfiguration.Cluster) (*Kubelets, error) {
	all := &Kubelets{Cluster: cluster}
	if err := all.readReplaced(ctx); err != nil {
		return nil, err
	}
	configs := map[string]*v1alpha1.NodeConfiguration{}
	for _, config := range slices.Concat(cluster.NodeConfigs(), cluster.Others) {
		configs[config.Name] = config
	}
	everywhere := cluster.Config != nil && cluster.Config.Spec.Kubelet.Config != nil || len(all.defaults.replaced) > 0
	managed := func(config *v1alpha1.NodeConfiguration) bool {
		return config != nil && (config.Spec.Kubelet.Config != nil || config.Status.Kubelet.DesiredRevision != "")
	}
	if !everywhere && !slices.ContainsFunc(slices.Concat(cluster.NodeConfigs(), cluster.Others), managed) {
		return all, nil
	}
	objects, err := cluster.AllNodes(ctx)
	if err := errors.Join(err, all.readStored(ctx)); err != nil {
		return nil, err
	}
	var controlPlane []*node
	for i, object := range objects {
		n := &node{Kubelets: all, object: &objects[i], config: configs[object.Name], status: &v1alpha1.KubeletStatus{}}
		switch own := cluster.Node(object.Name); {
		case !everywhere && !managed(n.config), object.Labels[corev1.LabelOSStable] == string(corev1.Windows):
			continue
		case own != nil:
			n.status, controlPlane = own.Kubelet(), append(controlPlane, n)
		default:
			if n.worker, all.nodes = true, append(all.nodes, n); n.config != nil && n.config.Status.NodeUID == object.UID {
				n.status = n.config.Status.Kubelet.DeepCopy()
			}
		}
		n.collectWrite()
	}
	all.nodes = append(all.nodes, controlPlane...)
	return all, nil
}

// Manages reports whether there is any kubelet to look after.
func (all *Kubelets) Manages() bool { return len(all.nodes) > 0 }

// Writing returns the change that has been decided on and has no result yet, or nil.
func (all *Kubelets) Writing() *rollout.Step {
	for _, n := range all.nodes {
		if n.writing() {
			return new(n.step())
		}
	}
	return nil
}

// Assess compares each kubelet with the specs, as far as its checks have got.
func (all *Kubelets) Assess(ctx context.Context) {
	for _, n := range all.nodes {
		n.assess(ctx)
	}
}

// Decide gives the slot to the next change, unless the control plane has one. It sets state.Writing if it does.
func (all *Kubelets) Decide(ctx context.Context, state *rollout.State, decision rollout.Decision) error {
	ahead, stop := state.Ahead(decision), all.stop()
	for _, n := range all.nodes {
		if n.pending() && n.mayStart(state, stop, &ahead) {
			state.Writing = new(n.step())
			if err := n.begin(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// stop returns the failure that keeps every other kubelet from changing, or "".
func (all *Kubelets) stop() string {
	for _, n := range all.nodes {
		if why := n.stops(); why != "" && !all.Excludes(n.object.Name) {
			return why
		}
	}
	return ""
}

// ReportOn says what stands between one node's kubelet and Ready.
func (all *Kubelets) ReportOn(name string) condition.Report {
	if at := slices.IndexFunc(all.nodes, func(n *node) bool { return n.object.Name == name }); at >= 0 {
		return all.nodes[at].report()
	}
	return condition.Report{Sync: condition.InSync}
}

// Sum is the report on all kubelets.
func (all *Kubelets) Sum() condition.Report {
	sum := condition.Report{Sync: condition.InSync}
	for _, n := range all.nodes {
		if !all.Excludes(n.object.Name) || n.writing() {
			sum = sum.And(n.report())
		}
	}
	return sum
}

// SaveWrites stores the workers on which a write has just begun or ended. No Job may come or go unless this succeeds.
func (all *Kubelets) SaveWrites(ctx context.Context) error {
	for _, n := range all.nodes {
		if n.worker && len(n.news) > 0 {
			if err := n.save(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Save stores the statuses of the workers, and deals with the other NodeConfigurations of no control-plane node.
func (all *Kubelets) Save(ctx context.Context) (err error) {
	ours, writes := map[string]bool{}, 0
	for _, n := range all.nodes {
		if ours[n.object.Name] = true; !n.worker {
			continue
		}
		version := cmp.Or(n.config, &v1alpha1.NodeConfiguration{}).ResourceVersion
		if all.Moved = all.Moved || writes >= maxWrites; writes < maxWrites {
			err = errors.Join(err, n.save(ctx))
		}
		if n.config != nil && n.config.ResourceVersion != version {
			writes++
		}
	}
	for _, config := range all.Others {
		if !ours[config.Name] {
			err = errors.Join(err, all.Orphan(ctx, config))
		}
	}
	return err
}

func (n *node) save(ctx context.Context) error {
	if n.config == nil && (!n.assessed || len(n.request.Config) == 0) {
		return nil
	}
	if n.config == nil {
		config := &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: n.object.Name}}
		if err := n.Client.Create(ctx, config); err != nil {
			return fmt.Errorf("create NodeConfiguration %s: %w", config.Name, err)
		}
		n.config, n.Moved = config, true
	}
	status := v1alpha1.NodeConfigurationStatus{NodeUID: n.object.UID, Kubelet: *n.status.DeepCopy()}
	if n.Config != nil {
		status.Effective.Kubelet = kubelet.Effective(n.Config.Spec.Kubelet, n.config.Spec.Kubelet)
	}
	return n.SaveWorker(ctx, n.config, status, n.report())
}

// Act asks for the Jobs of what is stored, and tells the news.
func (all *Kubelets) Act(ctx context.Context) (err error) {
	for _, n := range all.nodes {
		if n.writing() {
			all.Jobs.Want(n.status.LastAttempt.Job, n.object)
		}
		for _, news := range n.news {
			condition.Announce(all.Events, n.config, news)
		}
		if n.checkJob != "" && all.Jobs.HasPlan(n.checkJob) {
			all.checks++
		}
	}
	for _, n := range all.nodes {
		err = errors.Join(err, n.check(ctx))
	}
	return err
}
