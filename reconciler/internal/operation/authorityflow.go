package operation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// The groups of a rotation that other code refers to.
const (
	approvalGroup = "approval"
	clientsGroup  = "clients"
	recheckGroup  = "recheck"
	trustGroup    = "trust"
	publishSuffix = "-publish"
)

// tokenReload is a little longer than a Go client takes to read its token again.
const tokenReload = 70 * time.Second

// restartsFor lists the components that have to be restarted in each phase, because they read the authority's files only when they
// start. An API server reloads some of its client certificates too, but only after minutes.
var restartsFor = map[v1alpha1.Authority]map[v1alpha1.AuthorityPhase][]v1alpha1.Component{
	v1alpha1.AuthorityCluster: {
		v1alpha1.AuthorityExtend:  {apiServer, controllerManager, scheduler},
		v1alpha1.AuthorityTrust:   {apiServer, controllerManager},
		v1alpha1.AuthorityClients: {apiServer, controllerManager, scheduler},
		v1alpha1.AuthorityDrop:    {apiServer, scheduler}, // The step Signer restarts the controller manager.
	},
	v1alpha1.AuthorityFrontProxy: {
		v1alpha1.AuthorityExtend:  {apiServer},
		v1alpha1.AuthorityClients: {apiServer},
	},
	v1alpha1.AuthorityEtcd: {
		v1alpha1.AuthorityExtend:  {etcd, apiServer},
		v1alpha1.AuthorityTrust:   {etcd, apiServer},
		v1alpha1.AuthorityClients: {apiServer},
		v1alpha1.AuthorityDrop:    {etcd, apiServer},
	},
	v1alpha1.AuthorityServiceAccount: {
		v1alpha1.AuthorityTrust:   {apiServer},
		v1alpha1.AuthorityClients: {apiServer, controllerManager},
		v1alpha1.AuthorityDrop:    {apiServer, controllerManager},
	},
}

const (
	etcd              = v1alpha1.ComponentEtcd
	apiServer         = v1alpha1.ComponentAPIServer
	controllerManager = v1alpha1.ComponentControllerManager
	scheduler         = v1alpha1.ComponentScheduler
)

// flow builds the groups that change one authority, either forwards or on the way back.
type flow struct {
	authority v1alpha1.Authority
	back      bool
	groups    []v1alpha1.WorkflowGroup
}

// stepsOfWorkers are the steps that can run on a worker.
var stepsOfWorkers = []v1alpha1.AuthorityStep{
	v1alpha1.AuthorityCheck, v1alpha1.AuthorityKubelet, v1alpha1.AuthorityProxyToken, v1alpha1.AuthorityRecheck,
}

type commands = []v1alpha1.Command

func (f *flow) steps(phase v1alpha1.AuthorityPhase, steps ...v1alpha1.AuthorityStep) (all commands) {
	for _, step := range steps {
		all = append(all, v1alpha1.Command{ChangeAuthority: &v1alpha1.ChangeAuthorityCommand{
			Authority: f.authority, Phase: phase, Step: step, Back: f.back,
		}})
	}
	return all
}

// ifCluster is like steps, for steps that only the cluster CA has.
func (f *flow) ifCluster(phase v1alpha1.AuthorityPhase, steps ...v1alpha1.AuthorityStep) commands {
	if f.authority != v1alpha1.AuthorityCluster {
		return nil
	}
	return f.steps(phase, steps...)
}

func restarts(components []v1alpha1.Component) (all commands) {
	for _, component := range v1alpha1.Components() {
		if slices.Contains(components, component) {
			all = append(all, v1alpha1.Command{RestartComponent: &v1alpha1.RestartComponentCommand{Component: component}})
		}
	}
	return all
}

// add adds a group that goes through its nodes one at a time, unless it has no command.
func (f *flow) add(name string, nodes v1alpha1.NodeSelector, filter v1alpha1.NodeFilter, parts ...commands) {
	if f.back {
		name = "undo-" + name
	}
	if all := slices.Concat(parts...); len(all) > 0 {
		f.groups = append(f.groups, serial(name, nodes, filter, all...))
	}
}

func (f *flow) onControlPlane(name string, parts ...commands) {
	f.add(name, onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterAll, parts...)
}

func (f *flow) once(name string, parts ...commands) {
	f.add(name, onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterHead, parts...)
}

func (f *flow) onWorkers(name string, parts ...commands) {
	f.add(name, workers(), v1alpha1.NodeFilterAll, parts...)
}

// involved selects the nodes that have files of the authority, or whose kubelets have to be restarted for it.
func involved(authority v1alpha1.Authority) v1alpha1.NodeSelector {
	if authority.InvolvesKubelets() {
		return v1alpha1.NodeSelector{}
	}
	return onControlPlane(v1alpha1.NodeSelector{})
}

func (o *operation) extensionWorkflow() ([]v1alpha1.WorkflowGroup, error) {
	const phase = v1alpha1.AuthorityExtend
	wanted := o.object.Spec.ExtendCA.Authorities
	if slices.Contains(wanted, v1alpha1.AuthorityEtcd) && o.HasExternalEtcd() {
		return nil, errExternalEtcdCA
	}
	f := &flow{}
	var sign, write, publish commands
	var restarted []v1alpha1.Component
	for _, authority := range v1alpha1.CertificateAuthorities() {
		if len(wanted) > 0 && !slices.Contains(wanted, authority) || authority == v1alpha1.AuthorityEtcd && o.HasExternalEtcd() {
			continue
		}
		f.authority = authority
		name := map[v1alpha1.Authority]string{
			v1alpha1.AuthorityCluster: "check-cluster", v1alpha1.AuthorityFrontProxy: "check-front-proxy", v1alpha1.AuthorityEtcd: "check-etcd",
		}[authority]
		f.groups = append(f.groups, checking(name, involved(authority), f.steps(phase, v1alpha1.AuthorityCheck)...))
		sign = append(sign, f.steps(phase, v1alpha1.AuthorityCreate)...)
		write = append(write, f.steps(phase, v1alpha1.AuthorityFiles)...)
		publish = append(publish, f.steps(phase, v1alpha1.AuthorityPublish)...)
		restarted = append(restarted, restartsFor[authority][phase]...)
	}
	if o.dryRun() {
		return f.groups, nil
	}
	f.authority = sign[0].ChangeAuthority.Authority // The cluster CA comes first, if it is extended at all.
	f.once("sign", sign)
	f.onControlPlane("control-plane", write, restarts(restarted), f.ifCluster(phase, v1alpha1.AuthorityKubelet))
	f.once("publish", publish)
	f.onWorkers("workers", f.ifCluster(phase, v1alpha1.AuthorityKubelet))
	f.once("add-ons", f.ifCluster(phase, v1alpha1.AuthorityRestartAddons))
	return f.groups, nil
}

var errExternalEtcdCA = errors.New("etcd is external, so its CA is not kubeadm's, and the operator cannot extend or replace it")

// rotationWorkflow ends with the groups of the way back, which run only after an abort.
func (o *operation) rotationWorkflow() ([]v1alpha1.WorkflowGroup, error) {
	authority := o.object.Spec.Rotates()
	if authority == v1alpha1.AuthorityEtcd && o.HasExternalEtcd() {
		return nil, errExternalEtcdCA
	}
	var names []string
	for _, n := range o.Nodes {
		if o.Excludes(n.Object.Name) {
			return nil, fmt.Errorf("every control-plane node has to take part in a rotation, and %s is in spec.rollout.excludeNodes", n.Object.Name)
		}
		names = append(names, n.Object.Name)
	}
	f := &flow{authority: authority}
	f.groups = append(f.groups, checking("check", involved(authority), f.steps(v1alpha1.AuthorityTrust, v1alpha1.AuthorityCheck)...))
	if o.dryRun() {
		return f.groups, nil
	}
	var backup commands
	if !o.HasExternalEtcd() {
		backup = commands{backupCommand}
	}
	f.once(backupGroup, backup)
	f.distribute(o.creatorFirst(names))
	f.trust()
	f.move(v1alpha1.AuthorityClients)
	if authority == v1alpha1.AuthorityCluster || authority == v1alpha1.AuthorityEtcd {
		f.onControlPlane("servers", f.steps(v1alpha1.AuthorityServers, v1alpha1.AuthorityFiles, v1alpha1.AuthorityProve))
	}
	f.restartAddOns()
	f.awaitApproval()
	f.drop()
	// The backups from before a rotation of the cluster CA can no longer be restored.
	f.once("new-backup", backup)

	f.back = true
	f.onControlPlane("check", f.steps(v1alpha1.AuthorityTrust, v1alpha1.AuthorityProve))
	f.move(v1alpha1.AuthorityServers)
	if authority == v1alpha1.AuthorityServiceAccount {
		f.restartAddOns()
	}
	f.drop()
	if backup != nil { // The backups from during the rotation can no longer be restored, and they may have replaced all earlier ones.
		f.once("new-backup", f.steps(v1alpha1.AuthorityDrop, v1alpha1.AuthorityProve), backup)
	}
	return f.groups, nil
}

// creatorFirst puts first a node on which the rotation has already begun, so that the Operation continues that rotation.
func (o *operation) creatorFirst(names []string) []string {
	return o.preferring(names, func(n *nodeconfiguration.Node) bool {
		return slices.Contains(n.Inspection().Rotating, o.object.Spec.Rotates())
	})
}

// distribute creates the new key on the first node, and takes it to the others.
func (f *flow) distribute(nodes []string) {
	const phase = v1alpha1.AuthorityTrust
	f.once("create", f.steps(phase, v1alpha1.AuthorityCreate))
	if len(nodes) < 2 {
		return
	}
	var seal commands
	for _, receiver := range nodes[1:] {
		seal = append(seal, f.steps(phase, v1alpha1.AuthoritySeal)...)
		seal[len(seal)-1].ChangeAuthority.Receiver = receiver
	}
	others := onControlPlane(v1alpha1.NodeSelector{})
	f.add("offer", others, v1alpha1.NodeFilterTail, f.steps(phase, v1alpha1.AuthorityOffer))
	f.once("seal", seal)
	f.add("stage", others, v1alpha1.NodeFilterTail, f.steps(phase, v1alpha1.AuthorityStage))
}

func (f *flow) trust() {
	const phase = v1alpha1.AuthorityTrust
	f.onControlPlane(trustGroup, f.ifCluster(phase, v1alpha1.AuthoritySigner), f.steps(phase, v1alpha1.AuthorityFiles),
		restarts(restartsFor[f.authority][phase]), f.steps(phase, v1alpha1.AuthorityProve), f.ifCluster(phase, v1alpha1.AuthorityKubelet))
	f.once(trustGroup+publishSuffix, f.steps(phase, v1alpha1.AuthorityPublish))
	f.onWorkers("trust-workers", f.ifCluster(phase, v1alpha1.AuthorityKubelet))
}

// move gives the clients their credentials. On the way back, it moves the servers at the same time. The kubelets come last, because
// every controller manager has to sign with the right key by then.
func (f *flow) move(phase v1alpha1.AuthorityPhase) {
	f.onControlPlane(clientsGroup, f.steps(phase, v1alpha1.AuthorityFiles), restarts(restartsFor[f.authority][v1alpha1.AuthorityClients]),
		f.steps(phase, v1alpha1.AuthorityProve))
	kubelets := f.ifCluster(phase, v1alpha1.AuthorityKubelet)
	if f.authority == v1alpha1.AuthorityServiceAccount {
		kubelets = f.steps(phase, v1alpha1.AuthorityKubelet, v1alpha1.AuthorityProxyToken)
	}
	f.add("kubelets", v1alpha1.NodeSelector{}, v1alpha1.NodeFilterAll, kubelets)
}

func (f *flow) restartAddOns() {
	if !f.authority.InvolvesKubelets() {
		return
	}
	all := f.steps(v1alpha1.AuthorityServers, v1alpha1.AuthorityRestartAddons)
	if f.authority == v1alpha1.AuthorityServiceAccount {
		all = append(all, v1alpha1.Command{Wait: &v1alpha1.WaitCommand{Duration: metav1.Duration{Duration: tokenReload}}})
	}
	f.once("add-ons", all)
}

func (f *flow) awaitApproval() {
	const phase = v1alpha1.AuthorityServers
	if f.authority.InvolvesKubelets() {
		f.once("list-pods", f.steps(phase, v1alpha1.AuthorityListPods))
	}
	if f.authority == v1alpha1.AuthorityServiceAccount {
		f.onControlPlane("list-tokens", f.steps(phase, v1alpha1.AuthorityListTokens))
	}
	f.once(approvalGroup, f.steps(phase, v1alpha1.AuthorityProve))
	nodes := onControlPlane(v1alpha1.NodeSelector{})
	if f.authority == v1alpha1.AuthorityCluster {
		nodes = involved(f.authority)
	}
	f.groups = append(f.groups, checking(recheckGroup, nodes, f.steps(phase, v1alpha1.AuthorityRecheck)...))
}

// drop begins with the control plane. So as long as the control plane trusts the old authority, every worker does too.
func (f *flow) drop() {
	const phase = v1alpha1.AuthorityDrop
	f.onControlPlane("drop", f.steps(phase, v1alpha1.AuthorityFiles), restarts(restartsFor[f.authority][phase]),
		f.ifCluster(phase, v1alpha1.AuthoritySigner), f.steps(phase, v1alpha1.AuthorityProve), f.ifCluster(phase, v1alpha1.AuthorityKubelet))
	f.once("drop"+publishSuffix, f.steps(phase, v1alpha1.AuthorityPublish))
	f.onWorkers("drop-workers", f.ifCluster(phase, v1alpha1.AuthorityKubelet))
	f.onControlPlane("finish", f.steps(phase, v1alpha1.AuthorityFinish))
}
