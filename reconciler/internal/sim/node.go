package sim

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memdisk"
)

const (
	// fatalMaxPods is the line of configuration that makes a modelled kubelet exit.
	fatalMaxPods = "maxPods: 13\n"
	// kubeletRestart is the RestartSec of the kubelet's unit.
	kubeletRestart = 10 * time.Second
)

// node is one machine with its kubelet.
type node struct {
	w             *world
	name, address string
	worker        bool
	disk          *memdisk.Disk
	// joined is zero for a node that the cluster was built with.
	joined time.Time

	powered bool
	// cutOff counts the network partitions that currently separate this node from all other nodes.
	cutOff      int
	clockOffset time.Duration
	boots       int
	flushed     time.Time
	lastPID     int

	kubelet kubeletProcess
	// podSlots hold the node's static pods. scanned is the value of the disk's change counter when the kubelet last read the
	// manifests.
	podSlots []*podSlot
	scanned  int
	jobs     []*jobPod

	// refreshHealth keeps these three up to date. memberOf is the cluster of the etcd that is up on the node, or nil.
	memberOf              *etcdCluster
	etcdServes, apiServes bool
	// downSince says when etcd or the API server stopped serving. A component that serves has no entry.
	downSince map[v1alpha1.Component]time.Time
	heartbeat time.Time
	// changes counts the events on the node that should wake a waiting writer at once.
	changes int
	history nodeHistory

	// mailbox is nil unless a restore pod has the peer port. aimed is a fault that waits for a step of that pod, or nil.
	mailbox *mailbox
	aimed   *waitingFault
	restore restoreHistory
	rescue  rescueHistory
	// silentUntil is when the member's defragmentation ends.
	silentUntil time.Time
}

type kubeletProcess struct {
	// pid is 0 while the kubelet does not run. The kubelet starts again at startAt.
	pid, starts      int
	startAt, started time.Time
	version          string
	misconfigured    bool
	// losesLogs is true for a kubelet that passes its health check but serves no pod logs.
	losesLogs bool
	// server is the node whose API server the kubelet uses, or nil for the load balancer.
	server *node
	loaded loadedFiles
	// tokenKey has signed the tokens of the node's pods, at tokenTime. It is empty until the kubelet has reached the API.
	tokenKey  string
	tokenTime time.Time
	// renewed is when the kubelet last renewed its lease.
	renewed time.Time
	// sawAPI is false until the kubelet has listed its pods from the API. Until then it ends no pod, and restarts no Job's
	// container.
	sawAPI bool
}

// now returns the time on the node's own clock.
func (n *node) now() time.Time { return time.Now().Add(n.clockOffset) }

func (n *node) timestamp() metav1.Time { return metav1.NewTime(n.now()).Rfc3339Copy() }

func (n *node) object() *corev1.Node { return memapi.Get[*corev1.Node](&n.w.api, "", n.name) }

// config returns the node's NodeConfiguration, or nil if there is none.
func (n *node) config() *v1alpha1.NodeConfiguration {
	return memapi.Get[*v1alpha1.NodeConfiguration](&n.w.api, "", n.name)
}

func (n *node) reaches(other *node) bool {
	return n.powered && other.powered && (n == other || n.cutOff == 0 && other.cutOff == 0)
}

// reachesAPI reports whether a client on this node can reach an API server through the load balancer.
func (n *node) reachesAPI() bool {
	return slices.ContainsFunc(n.w.nodes, func(other *node) bool { return other.apiServes && n.reaches(other) })
}

// online reports whether the kubelet can talk to the API. The kubelet of a control-plane node uses only the API server in
// its kubeconfig, which is normally the node's own.
func (n *node) online() bool {
	server := n.kubelet.server
	return n.kubeletHealthy() && (server != nil && server.apiServes && n.reaches(server) || n.worker && n.reachesAPI())
}

func (n *node) kubeletHealthy() bool { return n.kubelet.pid != 0 && !n.kubelet.misconfigured }

func (n *node) boot() {
	n.powered = true
	n.boots++
	n.kubelet.startAt = time.Now().Add(2 * time.Second)
}

// cutPower ends every process with no warning.
func (n *node) cutPower() {
	n.powered = false
	n.stopKubelet(0)
	for _, s := range n.podSlots {
		s.losePod()
	}
	for _, j := range n.jobs {
		j.container.kill()
	}
	n.jobs = nil
	if n.disk.CutPower(n.w.random) {
		n.w.count("fault", "unsynced data lost")
	}
}

func (n *node) stopKubelet(restartAfter time.Duration) {
	n.kubelet.pid = 0
	n.kubelet.sawAPI = false
	n.kubelet.startAt = time.Now().Add(restartAfter)
	n.changes++
}

func (n *node) tick() {
	if !n.powered {
		return
	}
	if time.Since(n.flushed) > 30*time.Second {
		n.disk.Flush()
		n.flushed = time.Now()
	}
	n.runKubelet()
	for _, s := range n.podSlots {
		s.runProcess()
	}
	n.reloadClientCAs()
	if !n.kubeletHealthy() {
		return
	}
	if n.online() {
		n.kubelet.sawAPI = true
		n.postStatus()
		n.renewLease()
		n.refreshTokens()
	}
	n.runStaticPods()
	n.runJobPods()
}

func (n *node) runKubelet() {
	k := &n.kubelet
	switch {
	case k.pid == 0 && reached(k.startAt):
		k.starts++
		k.pid = n.nextPID()
		k.started = time.Now()
		k.server = n.kubeletServer()
		k.loaded = n.load(readAtStart[kubeletComponent]...)
		k.tokenKey = ""
		k.version = string(n.disk.Get(kubeletBinary))
		k.misconfigured = bytes.Contains(n.disk.Get(kubelet.ConfigFile), []byte(fatalMaxPods))
		k.losesLogs = bytes.Contains(n.disk.Get(kubelet.ConfigFile), []byte("maxPods: 17\n"))
		n.scanned = -1
		n.changes++
		if !k.misconfigured {
			n.w.note(n.name, "the kubelet starts")
		}
		if n.boots > 1 || k.starts > 1 {
			n.w.judge.restarted = time.Now()
		}
		for _, s := range n.podSlots {
			s.forgetRemovedPod()
		}
	case k.pid != 0 && k.misconfigured && time.Since(k.started) >= 2*time.Second:
		n.stopKubelet(kubeletRestart)
	}
}

func (n *node) postStatus() {
	n.heartbeat = time.Now()
	object := n.object()
	bootID := strconv.Itoa(n.boots)
	if info := object.Status.NodeInfo; nodeReady(object) && info.BootID == bootID && info.KubeletVersion == n.kubelet.version {
		return
	}
	n.w.note(n.name, "is Ready")
	n.history.backOnline = time.Now()
	memapi.Edit(&n.w.api, object, func(object *corev1.Node) {
		object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		object.Status.NodeInfo = corev1.NodeSystemInfo{BootID: bootID, KubeletVersion: n.kubelet.version}
	})
}

func nodeReady(object *corev1.Node) bool {
	return len(object.Status.Conditions) > 0 && object.Status.Conditions[0].Status == corev1.ConditionTrue
}
