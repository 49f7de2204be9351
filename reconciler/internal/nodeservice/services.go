// Package nodeservice is the part of the loop that handles the node services, which run on every node including the workers:
// the kubelet and kube-proxy. It reads nothing about the workers until a spec has settings for them.
package nodeservice

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Services holds, for one pass, the kubelets and kube-proxies that the specs manage.
type Services struct {
	*clusterconfiguration.Cluster

	// nodes are in the order of a rollout: workers first, because a bad config does the least harm there, and then by name.
	nodes         []*node
	services      []*service
	kubeletConfig kubeadmConfigMap
	daemonSet     daemonSet
	checks        int
	// limit is the number of workers that may be unavailable, or 0 if workers are changed one at a time.
	limit int
	// known are all Nodes. It is nil if no node service is managed.
	known []*corev1.Node
	// uncertified is the finding of a kubelet that is waiting for its certificate, or nil.
	uncertified *condition.Finding
	// rollingOut has the revisions that some worker is still to get.
	rollingOut map[string]bool
	// repeatedOn has the worker on which a change is going to be tried again, because a check had no result.
	repeatedOn map[string]string
	// Thousands of nodes may have the same settings, so these hold what has been worked out from them.
	kubeletPlans map[kubeletInputs]*kubeletPlan
	shown        map[shownInputs]nodeconfiguration.ShownServices
	waivers      string
	// servingRequests are indexed by the kubelet's user name. The map is nil until it is needed.
	servingRequests map[string]servingRequest
}

// node is a node with at least one managed service.
type node struct {
	*Services
	object *corev1.Node
	worker bool
	// config is nil until the node has a NodeConfiguration. next is the status that will be stored in it.
	config *v1alpha1.NodeConfiguration
	next   *v1alpha1.NodeConfigurationStatus
	own    []*service
	pools  *pool.Layer
	// spec is the spec of the node's NodeConfiguration, with the settings of its pools filled in.
	spec serviceSpec
	// unsaved is true if the start or the end of a write could not be stored.
	unsaved bool
}

// serviceSpec is the part of a NodeConfiguration's spec that concerns the node services.
type serviceSpec struct {
	Paused  bool
	Kubelet v1alpha1.Kubelet
	Proxy   v1alpha1.Proxy
}

// ownSpec returns the spec of the node's NodeConfiguration alone.
func (n *node) ownSpec() (spec v1alpha1.NodeConfigurationSpec) {
	if n.config != nil {
		spec = n.config.Spec
	}
	return spec
}

// Read reads the node services, and collects the results of their writers. It writes nothing.
func Read(ctx context.Context, cluster *clusterconfiguration.Cluster) (*Services, error) {
	all := &Services{
		Cluster: cluster, rollingOut: map[string]bool{}, repeatedOn: map[string]string{},
		kubeletPlans: map[kubeletInputs]*kubeletPlan{}, shown: map[shownInputs]nodeconfiguration.ShownServices{},
	}
	all.kubeletConfig = kubeadmConfigMap{
		all: all, schema: kubelet.Schema, name: kubelet.ConfigMapName, key: kubelet.ConfigMapKey, recordName: kubeletRecord,
	}
	all.daemonSet = daemonSet{
		Services: all,
		config:   kubeadmConfigMap{all: all, schema: proxy.Schema, name: proxy.Name, key: proxy.ConfigKey, recordName: proxyRecord},
	}
	configs := slices.Concat(cluster.NodeConfigs(), cluster.Others)
	if err := errors.Join(all.kubeletConfig.readReplaced(ctx), all.daemonSet.read(ctx, configs)); err != nil {
		return nil, err
	}
	everyKubelet := cluster.Config != nil && cluster.Config.Spec.Kubelet.Config != nil || len(all.kubeletConfig.replaced) > 0
	if !everyKubelet && cluster.Pools == nil && !slices.ContainsFunc(configs, hasKubelet) && !all.daemonSet.onNodes {
		return all, nil
	}
	var err error
	all.known, err = cluster.KnownNodes(ctx)
	if err := errors.Join(err, all.kubeletConfig.readStored(ctx)); err != nil {
		return nil, err
	}
	if cluster.Config != nil {
		all.limit = wave.Limit(cluster.Config.Spec.Rollout, len(all.known)-len(cluster.Nodes))
		all.waivers = digest.JSON(cluster.Config.Spec.Rollout.AllowUnsafe)
	}
	all.addNodes(configs, everyKubelet)
	for _, s := range all.services {
		work.PullBackAttempt(all.Now, s.status.LastAttempt)
		if s.status.LastCheck != nil {
			work.PullBack(all.Now, &s.status.LastCheck.Time.Time)
		}
		s.collectWrite(ctx)
		if s.worker && s.status.AppliedRevision != s.status.DesiredRevision {
			all.rollingOut[s.status.DesiredRevision] = true
		}
	}
	return all, nil
}

func (all *Services) addNodes(configs []*v1alpha1.NodeConfiguration, everyKubelet bool) {
	byName := make(map[string]*v1alpha1.NodeConfiguration, len(configs))
	for _, config := range configs {
		byName[config.Name] = config
	}
	var firstOfPools, workers, controlPlane []*node
	hasFirst := map[*pool.Layer]bool{}
	for _, object := range all.known {
		switch n := all.newNode(object, byName[object.Name], everyKubelet); {
		case len(n.own) == 0, nodeconfiguration.IsWindows(object):
		case !n.worker:
			controlPlane = append(controlPlane, n)
		case all.limit > 0 && !hasFirst[n.pools] && n.available() && nodeconfiguration.RunsWorkloads(object) && !n.spec.Paused:
			// The first wave should not have to wait until thousands of other workers have been checked.
			hasFirst[n.pools] = true
			firstOfPools = append(firstOfPools, n)
		default:
			workers = append(workers, n)
		}
	}
	all.nodes = slices.Concat(firstOfPools, workers, controlPlane)
	for _, n := range all.nodes {
		all.services = append(all.services, n.own...)
	}
}

func (all *Services) newNode(object *corev1.Node, config *v1alpha1.NodeConfiguration, everyKubelet bool) *node {
	n := &node{Services: all, object: object, config: config, pools: all.Pools.For(object.Labels)}
	layered := n.pools.Under(n.ownSpec())
	n.spec = serviceSpec{layered.Paused, layered.Kubelet, layered.Proxy}
	if own := all.Node(object.Name); own != nil {
		n.next = own.Status()
	} else {
		n.worker = true
		n.next = &v1alpha1.NodeConfigurationStatus{}
	}
	if n.worker && config != nil && config.Status.NodeUID == object.UID {
		config.Status.Kubelet.DeepCopyInto(&n.next.Kubelet)
		config.Status.Proxy.DeepCopyInto(&n.next.Proxy)
		// Only a node that has lost its role label has any components here.
		n.next.Components = config.Status.Components
	}
	// A node in a pool has a kubelet service even with no config, so that its status can name its pools and their errors.
	if everyKubelet || hasKubelet(config) || len(n.pools.Names) > 0 {
		n.own = append(n.own, newKubelet(n))
	}
	if hasProxy(config) || n.spec.Proxy.Config != nil || labelled(object) || all.daemonSet.static() && all.daemonSet.covers(object) {
		n.own = append(n.own, newProxy(n))
	}
	return n
}

// available reports whether the operator may run a Job on the node now.
func (n *node) available() bool {
	return nodeconfiguration.Ready(n.object) && !n.Excludes(n.object.Name)
}

// Manages reports whether the operator manages any node service.
func (all *Services) Manages() bool { return len(all.services) > 0 || all.daemonSet.used }

// Busy reports whether something is in progress that has no Job, so that the manager has to poll for it.
func (all *Services) Busy() bool {
	return all.daemonSet.begun() || slices.ContainsFunc(all.services, func(s *service) bool { return s.kind.startingUp() != "" })
}

// Attempts returns the writes that have no result yet.
func (all *Services) Attempts() (attempts []work.Attempt) {
	for _, s := range all.services {
		if s.writing() {
			attempts = append(attempts, s.lastAttempt())
		}
	}
	return attempts
}

// Assess compares each node service with the specs, using the checks that have finished so far.
func (all *Services) Assess(ctx context.Context) {
	for _, s := range all.services {
		s.assess(ctx)
		if !all.Excludes(s.object.Name) {
			all.uncertified = cmp.Or(all.uncertified, s.certificate)
		}
	}
	all.daemonSet.assess(ctx)
}

// Propose returns the changes that Assess has found, in the order of a rollout, and the renewals that are due.
// current is nil unless the workers are changed in waves.
func (all *Services) Propose(ctx context.Context, current *wave.Wave) ([]work.Proposal, error) {
	proposals, err := all.daemonSet.propose(ctx)
	var others []work.Proposal
	var starting, unread string
	for _, s := range all.services {
		if !all.Excludes(s.object.Name) {
			starting = cmp.Or(starting, s.kind.startingUp())
			s.noteRepetition()
		}
	}
	for _, s := range all.services {
		after := starting
		if !s.worker {
			after = cmp.Or(starting, unread)
		} else if s.awaitsCheck() && unread == "" {
			unread = "workers are changed first, and " + s.step().String() + " is still being checked" + work.NoAction
		}
		switch {
		case !s.pending():
		case s.inWave() && !current.HasSucceeded(s.waveChange()): // A pool's first worker gets its place before any other.
			proposals = append(proposals, s.propose(after))
		default:
			others = append(others, s.propose(after))
		}
		others = append(others, s.kind.renewal()...)
	}
	return append(proposals, others...), err
}

// Failure returns the failure that blocks the changes to all other node services, or nil.
func (all *Services) Failure() *condition.Finding {
	for _, s := range all.services {
		if why := s.stops(); why != nil && !all.Excludes(s.object.Name) {
			return why
		}
	}
	return nil
}

// ReportOn says what keeps one node's services from being Ready.
func (all *Services) ReportOn(name string) condition.Report {
	if at := slices.IndexFunc(all.nodes, func(n *node) bool { return n.object.Name == name }); at >= 0 {
		return all.nodes[at].report()
	}
	return condition.Report{Sync: condition.InSync}
}

func (n *node) report() condition.Report {
	sum := condition.Report{Sync: condition.InSync}
	for _, s := range n.own {
		sum = sum.And(s.report())
	}
	return sum
}

// Sum returns the combined report for all node services and for kube-proxy's DaemonSet.
func (all *Services) Sum() condition.Report {
	return all.sum(func(*service) bool { return true }).And(all.daemonSet.report())
}

func (all *Services) sum(chosen func(*service) bool) condition.Report {
	sum := condition.Report{Sync: condition.InSync}
	for _, s := range all.services {
		if chosen(s) && (!all.Excludes(s.object.Name) || s.writing()) {
			// Do not use Report.And, which would copy all of the findings for each service.
			r := s.report()
			sum.Findings = append(sum.Findings, r.Findings...)
			sum.Sync = sum.Sync.And(r.Sync)
		}
	}
	return sum
}

// Act publishes the Events, runs the checks, and makes the changes that need no Job. If hurry is true, a writer of the control
// plane is waiting for the end of this pass, so no check of a worker is begun or judged.
func (all *Services) Act(ctx context.Context, hurry bool) error {
	saved := slices.DeleteFunc(slices.Clone(all.services), func(s *service) bool { return s.unsaved })
	for _, s := range saved {
		for _, announcement := range s.announcements {
			condition.Announce(all.Events, s.config, announcement)
		}
		if s.checkJob != "" && all.Jobs.Planned(s.checkJob) {
			all.checks++
		}
	}
	var errs []error
	for _, s := range saved {
		errs = append(errs, s.check(ctx, hurry), s.kind.act(ctx))
	}
	return errors.Join(append(errs, all.sendCheckResults(ctx, saved, hurry), all.daemonSet.act(ctx))...)
}
