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
	// fatalMaxPods is the value in its config with which a kubelet exits.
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
	// cutOff counts the partitions that keep it from every other node.
	cutOff      int
	clockOffset time.Duration
	boots       int
	flushed     time.Time

	kubelet kubeletProcess
	// slots are its static pods, and scanned is the disk's count of changes when their manifests were last read.
	slots   []*slot
	scanned int
	jobs    []*jobPod

	// etcdServes and apiServes are kept up to date by refreshHealth.
	etcdServes, apiServes bool
	// downSince has the time since which etcd or the API server has not served, for as long as it does not.
	downSince map[v1alpha1.Component]time.Time
	heartbeat time.Time
	// changes counts what makes a waiting writer look again at once.
	changes int
	record  nodeRecord
}

type kubeletProcess struct {
	// pid is 0 while it does not run. It starts again at startAt.
	pid, starts      int
	startAt, started time.Time
	version          string
	doomed           bool
	// losesLogs passes its health check, and renewed is when it last renewed its lease.
	losesLogs bool
	renewed   time.Time
	// sawAPI is false until it has listed its pods. Until then it ends no pod and restarts no Job's container.
	sawAPI bool
}

// now is the time by the node's own clock.
func (n *node) now() time.Time { return time.Now().Add(n.clockOffset) }

func (n *node) timestamp() metav1.Time { return metav1.NewTime(n.now()).Rfc3339Copy() }

func (n *node) object() *corev1.Node { return memapi.Get[*corev1.Node](&n.w.api, "", n.name) }

// config is nil while the node has no NodeConfiguration.
func (n *node) config() *v1alpha1.NodeConfiguration {
	return memapi.Get[*v1alpha1.NodeConfiguration](&n.w.api, "", n.name)
}

func (n *node) reaches(other *node) bool {
	return n.powered && other.powered && (n == other || n.cutOff == 0 && other.cutOff == 0)
}

// reachesAPI is for a client that goes through the load balancer.
func (n *node) reachesAPI() bool {
	return slices.ContainsFunc(n.w.nodes, func(other *node) bool { return other.apiServes && n.reaches(other) })
}

// inTouch reports whether the kubelet can talk to the API. That of a control-plane node uses only its own API server.
func (n *node) inTouch() bool {
	return n.kubeletHealthy() && (n.apiServes || n.worker && n.reachesAPI())
}

func (n *node) kubeletHealthy() bool { return n.kubelet.pid != 0 && !n.kubelet.doomed }

func (n *node) boot() {
	n.powered = true
	n.boots++
	n.kubelet.startAt = time.Now().Add(2 * time.Second)
}

// cutPower ends every process with no warning.
func (n *node) cutPower() {
	n.powered = false
	n.stopKubelet(0)
	for _, s := range n.slots {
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
	for _, s := range n.slots {
		s.runProcess()
	}
	if !n.kubeletHealthy() {
		return
	}
	if n.inTouch() {
		n.kubelet.sawAPI = true
		n.postStatus()
		n.renewLease()
	}
	n.runStaticPods()
	n.runJobPods()
}

func (n *node) runKubelet() {
	k := &n.kubelet
	switch {
	case k.pid == 0 && reached(k.startAt):
		k.starts++
		k.pid = 1000 + k.starts
		k.started = time.Now()
		k.version = string(n.disk.Get(kubeletProgram))
		k.doomed = bytes.Contains(n.disk.Get(kubelet.ConfigFile), []byte(fatalMaxPods))
		k.losesLogs = bytes.Contains(n.disk.Get(kubelet.ConfigFile), []byte("maxPods: 17\n"))
		n.scanned = -1
		n.changes++
		if !k.doomed {
			n.w.note(n.name, "the kubelet starts")
		}
		if n.boots > 1 || k.starts > 1 {
			n.w.judge.restarted = time.Now()
		}
		for _, s := range n.slots {
			s.forgetRemovedPod()
		}
	case k.pid != 0 && k.doomed && time.Since(k.started) >= 2*time.Second:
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
	n.record.backInTouch = time.Now()
	memapi.Edit(&n.w.api, object, func(object *corev1.Node) {
		object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		object.Status.NodeInfo = corev1.NodeSystemInfo{BootID: bootID, KubeletVersion: n.kubelet.version}
	})
}

func nodeReady(object *corev1.Node) bool {
	return len(object.Status.Conditions) > 0 && object.Status.Conditions[0].Status == corev1.ConditionTrue
}
