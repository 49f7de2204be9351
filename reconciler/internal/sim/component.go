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

// fate is what a component does. Its flag --fate says which, or else the file that its flag --settings-file names.
type fate string

const (
	works fate = ""
	// refused exits, and does so in a rehearsal too. The other fates all pass a rehearsal.
	refused    fate = "refused"
	exits      fate = "exits"
	neverReady fate = "never-ready"
	// failsAsLeader is for the controller manager, and losesLogs for the API server.
	failsAsLeader fate = "fails-as-leader"
	losesLogs     fate = "loses-logs"
	failsLate     fate = "fails-late"
	// These pass their probes. breaksCluster fails a cluster check, and delaysVerdicts keeps most custom checks from ending.
	breaksCluster  fate = "breaks-cluster"
	delaysVerdicts fate = "delays-verdicts"
	// locksOut is for the API server, and passes the cluster checks too.
	locksOut fate = "locks-out"
)

// runsOn reports whether a component that behaves in this way keeps running.
func (f fate) runsOn() bool {
	return f == works || f == losesLogs || f == breaksCluster || f == delaysVerdicts || f == locksOut
}

var probePorts = map[v1alpha1.Component]int{etcd: 2381, apiServer: 6443, controllerManager: 10257, scheduler: 10259}

// process is one run of a static pod's container.
type process struct {
	started    time.Time
	startStamp metav1.Time
	fate       fate
	// keys are the encryption keys that an API server has loaded. It writes with the first.
	keys                []string
	listening, stopping bool
	// ready is what its probe answers, since readyChanged. served is true once it has been ready.
	ready, served bool
	readyChanged  time.Time
	// container is set for the reboot guard, which runs real code.
	container *container
}

// kubeletSeesReady lags behind, since the kubelet first probes after 10 s and then wants three failures in a row.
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

func (s *slot) startProcess() {
	n, p := s.n, s.pod
	p.runs++
	p.process = &process{started: time.Now(), startStamp: n.timestamp(), readyChanged: time.Now()}
	s.writeLog("I0101 00:00:00.000000       1 server.go:1] starting")
	if p.component == "" {
		p.process.container = n.startContainer(p.pod, nil, func(code int32, message string) { s.exit(code, message) })
		return
	}
	n.w.judge.restarted = time.Now()
	p.process.fate = fateOf(p.manifest, n.disk.Get)
	if p.component == apiServer {
		p.process.keys = keysIn(n.disk.Get(p.flag(encryption.Flag)))
	}
	if p.pod.Name != string(p.component) {
		n.w.count("rollback", "with a stand-in")
	}
	n.w.note(n.name, "%s starts (%s)", p.pod.Name, cmp.Or(p.process.fate, "works"))
}

// exit prints the container's environment and settings, as careless programs do.
func (s *slot) exit(code int32, why string) {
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

func (s *slot) runProcess() {
	if s.pod == nil || s.pod.process == nil || s.pod.component == "" || s.pod.process.stopping {
		return
	}
	p, component := s.pod.process, s.pod.component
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
		p.listening = true
		s.n.changes++
	case p.ready || p.fate == neverReady && age < 250*time.Second:
	case component == apiServer && !p.served && age > 20*time.Second && !s.n.etcdServes:
		s.exit(255, "it cannot reach etcd")
	case s.n.kubeletHealthy() && (!p.served && age >= 250*time.Second || p.served && component == apiServer && unready > 80*time.Second):
		s.exit(137, "the kubelet has killed it for failing its probe")
	}
}

// listener returns the slot whose process has a component's port, or nil.
func (n *node) listener(component v1alpha1.Component) *slot {
	for _, s := range n.slots {
		if s.pod != nil && s.pod.component == component && s.pod.process != nil && s.pod.process.listening {
			return s
		}
	}
	return nil
}

// sound reports whether a component runs, and would be ready if what it depends on were.
func (n *node) sound(component v1alpha1.Component) bool {
	s := n.listener(component)
	return s != nil && s.pod.process.fate != neverReady && time.Since(s.pod.process.started) >= 3*time.Second
}

// serving returns a component's process if that is ready, or nil.
func (n *node) serving(component v1alpha1.Component) *process {
	if s := n.listener(component); s != nil && s.pod.process.ready {
		return s.pod.process
	}
	return nil
}

// refreshHealth works out who has a quorum, and which API servers therefore serve.
func (w *world) refreshHealth() {
	members := w.controlPlane()
	connected := 0
	for _, n := range members {
		if n.cutOff == 0 && n.sound(etcd) {
			connected++
		}
	}
	for _, n := range members {
		n.etcdServes = n.sound(etcd) && (len(members) == 1 || n.cutOff == 0 && connected > len(members)/2)
		n.apiServes = n.etcdServes && n.sound(apiServer)
		n.setReady(etcd, n.etcdServes)
		n.setReady(apiServer, n.apiServes)
		n.setReady(controllerManager, n.sound(controllerManager))
		n.setReady(scheduler, n.sound(scheduler))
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
		// The kubelet has failed to post these, and tries again only at each pod's next sync.
		for _, s := range n.slots {
			s.mirrorAt = time.Now().Add(pick(n.w, 0, 0, 5*time.Second, 20*time.Second))
		}
	}
}
