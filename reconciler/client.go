package reconciler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/history"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
)

// The code in this file lets a client, such as the plugin, run the loop's own code with its user's rights. That way a preview
// cannot disagree with what the manager does.

// View is the control plane as the loop would read it now. Nothing is written through it.
type View struct {
	cluster *clusterconfiguration.Cluster
}

// Look reads the control plane. namespace is the operator's namespace.
func Look(ctx context.Context, c client.Client, namespace string) (*View, error) {
	snapshot, err := observe.ReadControlPlane(ctx, observe.Source{Reader: c, Namespace: namespace, Now: time.Now()})
	if err != nil {
		return nil, err
	}
	pass := &nodeconfiguration.Pass{Snapshot: snapshot, Client: client.NewDryRunClient(c)}
	pass.Jobs = runner.New(snapshot.JobObjects, pass.Client, nodejob.Template{Namespace: namespace}, nodejob.Refusals{}, pass.Now)
	return &View{clusterconfiguration.Collect(ctx, pass)}, nil
}

// Proposal holds the objects that a user is about to apply. For any object that it lacks, the one in the cluster is used.
type Proposal struct {
	Cluster *v1alpha1.ClusterConfiguration
	Nodes   []v1alpha1.NodeConfiguration
	Sources effective.Sources
}

// Change is what a rollout would do to one component on one node.
type Change struct {
	Node      string             `json:"node"`
	Component v1alpha1.Component `json:"component"`
	// Name identifies the change in spec.rollout.approvals and spec.rollout.allowUnsafe.
	Name  string           `json:"change,omitempty"`
	Drift []v1alpha1.Drift `json:"drift,omitempty"`
	// Refusal, if set, says why nothing would be written.
	Refusal string `json:"refusal,omitempty"`
	// Stops is true if the refusal also keeps every other change from being applied.
	Stops    bool     `json:"stops,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Restarts int      `json:"restarts"`
	// APIAway is true if the cluster's API would be unavailable during a restart.
	APIAway bool `json:"apiAway"`
	// Pools are the node's pools. They are given for changes of the kubelet and of kube-proxy.
	Pools []string `json:"pools,omitempty"`
	// InWave is true if the change would run together with those of other workers.
	InWave bool `json:"inWave,omitempty"`
}

// Preview returns the changes that a proposal would lead to, in the order of the rollout. It does not rehearse them.
func (v *View) Preview(ctx context.Context, p Proposal) ([]Change, error) {
	cluster := v.cluster
	if p.Cluster != nil {
		cluster.Config = p.Cluster
		cluster.Pools = pool.NewSet(p.Cluster.Spec.Pools)
	}
	if idle := cluster.Idle(); idle != nil {
		return nil, errors.New(idle.Message)
	}
	if why := cluster.TooNew(); why != "" {
		return nil, errors.New(why)
	}
	for i, config := range p.Nodes {
		if n, err := v.node(config.Name); err == nil {
			n.Config = &p.Nodes[i]
		} else {
			cluster.SetOther(&p.Nodes[i])
		}
	}
	if cluster.Config == nil {
		return nil, fmt.Errorf("the operator has not adopted the cluster yet. Run `kubectl -n %s get events` to see why", cluster.Namespace)
	}
	if err := cluster.Pools.Invalid(); err != nil {
		return nil, err
	}
	cluster.Config.Spec.Default()
	shared, err := cluster.Shared(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(shared.Sources.ConfigMaps, p.Sources.ConfigMaps)
	maps.Copy(shared.Sources.Secrets, p.Sources.Secrets)
	var changes []Change
	add := func(node string, c nodeconfiguration.Pending) {
		changes = append(changes, Change{
			Node: node, Component: c.Component, Name: c.Name, Drift: c.Drift, Refusal: c.Refusal, Stops: c.Stops, Warnings: c.Warnings,
			Restarts: c.Restarts, APIAway: c.Restarts > 0 && v.interruptsAPI(c.Component) &&
				(!c.CanSurge || cluster.Config.Spec.Rollout.APIServerStrategy != v1alpha1.StrategySurge),
		})
	}
	for _, n := range cluster.Nodes {
		if cluster.Excludes(n.Object.Name) {
			continue
		}
		n.Assess(ctx, shared)
		pending, err := n.Pending()
		if err != nil {
			return nil, err
		}
		for _, c := range pending {
			add(n.Object.Name, c)
		}
		if runs, wanted := n.Inspection().Rescue != nil, cluster.Config.Spec.Rescue.Enabled; runs != wanted {
			add(n.Object.Name, nodeconfiguration.Pending{Component: plan.RescuePodName, Drift: []v1alpha1.Drift{
				{Field: "rescue.enabled", Actual: new(strconv.FormatBool(runs)), Desired: new(strconv.FormatBool(wanted))},
			}})
		}
	}
	all, err := nodeservice.Read(ctx, cluster)
	if err != nil {
		return nil, err
	}
	all.Pending(func(node string, c nodeservice.Pending) {
		add(node, c.Pending)
		changes[len(changes)-1].Pools = c.Pools
		changes[len(changes)-1].InWave = c.InWave
	})
	upgrades, err := v.upgradeChanges(ctx)
	return append(changes, upgrades...), err
}

// interruptsAPI reports whether the cluster's API is unavailable while a component restarts. An etcd with two members loses its
// quorum when either one restarts. Without a controlPlaneEndpoint, every client talks to the same node.
func (v *View) interruptsAPI(component v1alpha1.Component) bool {
	nodes := len(v.cluster.Nodes)
	return component.CarriesAPI() &&
		(nodes == 1 || v.cluster.Kubeadm.ControlPlaneEndpoint == "" || nodes == 2 && component == v1alpha1.ComponentEtcd)
}

// CheckNode returns an error if there is no control-plane node with that name.
func (v *View) CheckNode(name string) error {
	_, err := v.node(name)
	return err
}

func (v *View) node(name string) (*nodeconfiguration.Node, error) {
	var names []string
	for _, n := range v.cluster.Nodes {
		names = append(names, n.Object.Name)
		if n.Object.Name == name {
			return n, nil
		}
	}
	return nil, fmt.Errorf("there is no control-plane node named %s. The control-plane nodes are: %s", name, strings.Join(names, ", "))
}

// ErrUninspected says that a node's manifests have changed since the operator last read them.
var ErrUninspected = nodeconfiguration.ErrUninspected

// Adopt returns a node's NodeConfiguration, changed so that its manifests have no drift.
func (v *View) Adopt(node string) (*v1alpha1.NodeConfiguration, error) {
	if idle := v.cluster.Idle(); idle != nil {
		return nil, errors.New(idle.Message)
	}
	n, err := v.node(node)
	if err != nil {
		return nil, err
	}
	if v.cluster.Config == nil {
		return nil, fmt.Errorf("%s: %w", node, ErrUninspected)
	}
	return n.Readopted(&v.cluster.Config.Spec.ControlPlane, v.cluster.Kubeadm)
}

// Sources reads the ConfigMaps and Secrets that the specs' files refer to. The entry for one that does not exist is nil.
func Sources(ctx context.Context, c client.Client, namespace string, specs ...*v1alpha1.ControlPlane) (effective.Sources, error) {
	sources := effective.NewSources()
	return sources, observe.ReadSources(ctx, c, namespace, sources, specs...)
}

// Survey is what can be found out about a cluster in which the operator is not installed.
type Survey struct {
	Kubeadm *kubeadm.Config
	// Mirrors has the mirror pods of each control-plane node. They may differ from the manifests, because admission can change
	// them.
	Mirrors map[string]map[v1alpha1.Component]*corev1.Pod
}

// SurveyCluster reads a Survey. If the operator does not support the cluster, the error says why.
func SurveyCluster(ctx context.Context, c client.Client) (*Survey, error) {
	mirrors, err := observe.Mirrors(ctx, c)
	if err != nil {
		return nil, err
	}
	stored, err := observe.KubeadmMap(ctx, c)
	if err != nil {
		return nil, err
	}
	config, err := clusterconfiguration.Supported(stored, len(mirrors))
	return &Survey{config, mirrors}, err
}

// PastSpec is a history entry: the settings that an object had, starting at Time.
type PastSpec struct {
	Revision int64
	Time     time.Time
	Settings v1alpha1.ControlPlane
	// WasReady is true if the object has been Ready with these settings.
	WasReady bool
	// Pools is empty for a NodeConfiguration.
	Pools []v1alpha1.Pool
}

// History returns the history entries of a ClusterConfiguration or a NodeConfiguration, oldest first.
func History(ctx context.Context, c client.Client, namespace string, object client.Object) ([]PastSpec, error) {
	all, err := history.List(ctx, c, namespace)
	var past []PastSpec
	for _, r := range all[object.GetUID()] {
		settings, pools, errSettings := history.Settings(r)
		past = append(past, PastSpec{r.Revision, r.CreationTimestamp.Time, settings, history.WasReady(r), pools})
		err = errors.Join(err, errSettings)
	}
	return past, err
}

// BackupReaderPod returns the pod through which a backup of etcd is downloaded from a node. manager is a Pod of the manager.
func BackupReaderPod(manager *corev1.Pod, node string) *corev1.Pod {
	return loop.JobTemplate(manager).BackupReader(node)
}

// CheckLocalEtcd returns an error if the cluster has an external etcd. It returns nil if kubeadm's configuration cannot be read,
// because the manager makes the same check.
func CheckLocalEtcd(ctx context.Context, c client.Reader) error {
	stored, _ := observe.KubeadmMap(ctx, c)
	if config, _ := clusterconfiguration.Supported(stored, 1); config != nil && config.Facts.External(v1alpha1.ComponentEtcd) {
		return clusterconfiguration.ErrExternalEtcd
	}
	return nil
}
