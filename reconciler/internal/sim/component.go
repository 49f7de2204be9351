package sim

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
)

// fate is how a modelled component behaves. The component's flag --fate sets it. Without that flag, the file that --settings-file
// names sets it.
type fate string

const (
	works fate = ""
	// With the fate refused, a component exits, even in a rehearsal. All other fates pass a rehearsal.
	refused    fate = "refused"
	exits      fate = "exits"
	neverReady fate = "never-ready"
	// failsAsLeader applies only to the controller manager, and losesLogs only to the API server.
	failsAsLeader fate = "fails-as-leader"
	losesLogs     fate = "loses-logs"
	failsLate     fate = "fails-late"
	// A component with one of the next two fates passes its probes. With breaksCluster it fails a cluster check, and with
	// delaysVerdicts most custom checks do not end in time.
	breaksCluster  fate = "breaks-cluster"
	delaysVerdicts fate = "delays-verdicts"
	// locksOut applies only to the API server. The server passes its probes and the cluster checks, but the user cannot use it.
	locksOut fate = "locks-out"
)

// keepsRunning reports whether a component with this fate keeps running.
func (f fate) keepsRunning() bool {
	return f == works || f == losesLogs || f == breaksCluster || f == delaysVerdicts || f == locksOut
}

var probePorts = map[v1alpha1.Component]int{etcd: 2381, apiServer: 6443, controllerManager: 10257, scheduler: 10259}

// process is one run of a static pod's container.
type process struct {
	pid        int
	started    time.Time
	startStamp metav1.Time
	fate       fate
	// keys are the encryption keys that an API server has loaded. It writes with the first.
	keys                []string
	listening, stopping bool
	// ready is what the readiness probe answers, and readyChanged is when that answer last changed. served is true once the
	// process has been ready.
	ready, served bool
	readyChanged  time.Time
	// loaded has the certificates and keys as they were at the start. An API server reads the CAs of its clients again, at
	// reloadAt, into reloaded.
	loaded, reloaded loadedFiles
	reloadAt         time.Time
	// cluster is set for an etcd that listens.
	cluster *etcdCluster
	// container is set only for the operator's own static pods, which run real code.
	container *container
}

// kubeletSeesReady lags behind the process's real state. The kubelet first probes after 10 s, and it marks a process as not ready
// only after three failures in a row.
func (p *process) kubeletSeesReady() bool {
	return time.Since(p.started) >= 10*time.Second && (p.ready || p.served && time.Since(p.readyChanged) < 3*time.Second)
}

// fateOf reads the files that the manifest names, as the component does when it starts.
func fateOf(m *manifest, read func(name string) []byte) fate {
	for _, flag := range []string{settingsFlag, encryption.Flag} {
		if name := m.flag(flag); name != "" && read(name) == nil {
			return refused
		}
	}
	return cmp.Or(fate(m.flag(fateFlag)), fate(setting(read(m.flag(settingsFlag)), fateFlag)))
}

func (s *podSlot) startProcess() {
	n, p := s.n, s.pod
	p.runs++
	p.process = &process{pid: n.nextPID(), started: time.Now(), startStamp: n.timestamp(), readyChanged: time.Now()}
	s.writeLog("I0101 00:00:00.000000       1 server.go:1] starting")
	if p.component == "" {
		p.process.container = n.startContainer(p.pod, nil, func(code int32, message string) { s.exit(code, message) })
		return
	}
	n.w.judge.restarted = time.Now()
	p.process.fate = fateOf(p.manifest, n.disk.Get)
	p.process.loaded = n.load(readAtStart[p.component]...)
	p.process.reloaded = p.process.loaded
	if p.component == apiServer {
		p.process.keys = keysIn(n.disk.Get(p.flag(encryption.Flag)))
	}
	if p.pod.Name != string(p.component) {
		n.w.count("rollback", "with a stand-in")
	}
	n.w.note(n.name, "%s starts (%s)", p.pod.Name, cmp.Or(p.process.fate, "works"))
}

// exit ends the process. Its last log line includes the values of its environment variables, as a careless component's would, so
// that the checks can see whether the operator quotes a secret.
func (s *podSlot) exit(code int32, why string) {
	p := s.pod
	s.n.w.note(s.n.name, "%s exits: %s", p.pod.Name, why)
	for _, variable := range p.pod.Spec.Containers[0].Env {
		why += " " + variable.Value
	}
	s.writeLog(fmt.Sprintf(`E0101 00:00:00.000000       1 run.go:72] "command failed" err=%q`, why))
	p.crashes++
	if time.Since(p.process.started) > 10*time.Minute {
		p.crashes = 1
	}
	p.lastRun = &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: p.process.startStamp, FinishedAt: s.n.timestamp()}
	p.process = nil
	p.startAt = time.Now().Add(backOff(p.crashes))
}

func (s *podSlot) runProcess() {
	if s.pod == nil || s.pod.process == nil || s.pod.component == "" || s.pod.process.stopping {
		return
	}
	p := s.pod.process
	component := s.pod.component
	age := time.Since(p.started)
	unready := time.Since(p.readyChanged)
	switch {
	case age < time.Second:
	case p.fate == exits || p.fate == refused:
		s.exit(1, "a setting is not valid")
	case p.fate == failsLate && age > 100*time.Second:
		s.exit(2, "a setting has taken effect at last")
	case !p.listening && s.n.listener(component) != nil:
		s.exit(1, "its port is in use")
	case !p.listening:
		s.startListening()
	case p.ready || p.fate == neverReady && age < 250*time.Second:
	case component == apiServer && !p.served && age > 20*time.Second && !s.n.etcdServes:
		s.exit(255, "it cannot reach etcd")
	case s.n.kubeletHealthy() &&
		(!p.served && age >= 250*time.Second || p.served && component == apiServer && unready > 80*time.Second):
		s.exit(137, "the kubelet has killed it for failing its probe")
	}
}

func (s *podSlot) startListening() {
	p := s.pod.process
	if s.pod.component == etcd {
		cluster, err := s.n.openData(s.pod.manifest)
		if err != nil {
			s.exit(1, err.Error())
			return
		}
		p.cluster = cluster
	}
	p.listening = true
	s.n.changes++
}

// listener returns the podSlot whose process listens on the component's port, or nil.
func (n *node) listener(component v1alpha1.Component) *podSlot {
	for _, s := range n.podSlots {
		if s.pod != nil && s.pod.component == component && s.pod.process != nil && s.pod.process.listening {
			return s
		}
	}
	return nil
}

// isUp reports whether a component runs, and would be ready if everything that it depends on were ready.
func (n *node) isUp(component v1alpha1.Component) bool {
	s := n.listener(component)
	return s != nil && s.pod.process.fate != neverReady && time.Since(s.pod.process.started) >= 3*time.Second &&
		(component != apiServer || !n.history.expiredCertificate)
}

// serving returns the component's process if that process is ready, or nil.
func (n *node) serving(component v1alpha1.Component) *process {
	if s := n.listener(component); s != nil && s.pod.process.ready {
		return s.pod.process
	}
	return nil
}

// refreshHealth works out which etcd members have a quorum, and therefore which API servers serve.
func (w *world) refreshHealth() {
	members := w.controlPlane()
	for _, n := range members {
		n.memberOf = nil
		if n.isUp(etcd) {
			n.memberOf = n.listener(etcd).pod.process.cluster
		}
	}
	for _, n := range members {
		n.etcdServes = n.hasQuorum()
		n.apiServes = n.etcdServes && n.isUp(apiServer)
		n.setReady(etcd, n.etcdServes)
		n.setReady(apiServer, n.apiServes)
		n.setReady(controllerManager, n.isUp(controllerManager))
		n.setReady(scheduler, n.isUp(scheduler))
	}
	w.checkClusters()
	for _, n := range members {
		if n.apiServes && n.memberOf != w.etcd.live && !n.memberOf.replaced {
			w.serveRestoredData(n)
		}
	}
}

func (n *node) setReady(component v1alpha1.Component, ready bool) {
	s := n.listener(component)
	if s != nil && s.pod.process.ready != ready {
		s.pod.process.ready = ready
		s.pod.process.served = true
		s.pod.process.readyChanged = time.Now()
		n.changes++
	}
	if !component.CarriesAPI() || ready == n.downSince[component].IsZero() {
		return
	}
	if !ready {
		n.downSince[component] = time.Now()
		n.w.note(n.name, "%s does not serve", component)
		return
	}
	delete(n.downSince, component)
	n.w.note(n.name, "%s serves", component)
	if component == apiServer {
		// The kubelet could not update the mirror pods while its API server was down, and tries again only at each pod's next
		// sync.
		for _, s := range n.podSlots {
			s.mirrorAt = time.Now().Add(pick(n.w, 0, 0, 5*time.Second, 20*time.Second))
		}
	}
}
