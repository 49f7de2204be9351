package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// manifest is a static pod's file, as a kubelet reads it.
type manifest struct {
	data []byte
	pod  *corev1.Pod
	hash string
	// component is the component that the pod runs, even if it is a temporary pod. It is empty for the operator's own pods.
	component v1alpha1.Component
}

// parseManifest returns nil for a file that is not a whole Pod.
func parseManifest(data []byte) *manifest {
	m := &manifest{data: data, pod: &corev1.Pod{}}
	if yaml.Unmarshal(data, m.pod) != nil || len(m.pod.Spec.Containers) == 0 || !bytes.HasSuffix(data, []byte("\nstatus: {}\n")) {
		return nil
	}
	m.hash = cmp.Or(string(m.pod.UID), digest.Of(string(data)))
	if command := m.pod.Spec.Containers[0].Command; len(command) > 0 {
		m.component = v1alpha1.Component(command[0])
	}
	return m
}

func (m *manifest) flag(name string) (value string) {
	for _, word := range m.pod.Spec.Containers[0].Command {
		if rest, found := strings.CutPrefix(word, "--"+name+"="); found {
			value = rest
		}
	}
	return value
}

// podSlot is the kubelet's state for one file in the manifests directory.
type podSlot struct {
	n *node
	// file is empty for a pod that the kubelet has forgotten.
	file string
	// parsed caches the content that was last parsed. wanted is the manifest that the kubelet has read, or nil if there should be
	// no pod.
	parsed, wanted *manifest
	// pod is the pod that exists under this name now. The wanted pod cannot start until this pod has ended.
	pod *staticPod
	// beforeReboot is the pod that a power cut has ended. If the manifest is unchanged after the reboot, the new pod continues
	// with the old pod's restart count.
	beforeReboot *staticPod
	beginAt      time.Time
	// deletingMirror is true once the kubelet has asked for the old mirror pod to be deleted.
	deletingMirror bool
	// mirrorAt is when the kubelet next tries to bring the mirror pod up to date.
	mirrorAt time.Time
}

type staticPod struct {
	*manifest
	// process is nil between two runs, and the next run begins at startAt.
	process *process
	startAt time.Time
	// runs counts the runs that have begun, and crashes counts how many runs in a row have failed.
	runs, crashes int
	lastRun       *corev1.ContainerStateTerminated
	// gracePeriod is in seconds. It is nil unless the manifest has been updated with one.
	gracePeriod *int64
	// goneAt is when the pod will have ended. It is zero until the kubelet begins to stop the pod.
	goneAt time.Time
}

func (n *node) podSlot(file string) *podSlot {
	if at := slices.IndexFunc(n.podSlots, func(s *podSlot) bool { return s.file == file }); at >= 0 {
		return n.podSlots[at]
	}
	n.podSlots = append(n.podSlots, &podSlot{n: n, file: file})
	return n.podSlots[len(n.podSlots)-1]
}

// onDisk returns the manifest as it is now, or nil.
func (s *podSlot) onDisk() *manifest {
	data := s.n.disk.Get(s.file)
	if data == nil {
		return nil
	}
	if s.parsed == nil || !bytes.Equal(data, s.parsed.data) {
		s.parsed = parseManifest(data)
	}
	return s.parsed
}

// manifest returns a component's manifest. While a restore has removed the file, it returns the manifest that was there last.
func (n *node) manifest(component v1alpha1.Component) *manifest {
	s := n.podSlot(manifestPath(component))
	if m := s.onDisk(); m != nil || !n.stoppedByRestore() {
		return m
	}
	return s.parsed
}

// container returns the operator's code that the pod runs, or nil.
func (s *podSlot) container() *container {
	if s.pod == nil || s.pod.process == nil {
		return nil
	}
	return s.pod.process.container
}

func (n *node) runStaticPods() {
	if n.scanned != n.disk.Changes {
		n.scanned = n.disk.Changes
		for _, name := range n.disk.Names(manifestsDir) {
			if !strings.HasPrefix(name, ".") {
				n.podSlot(manifestsDir + "/" + name)
			}
		}
		for _, s := range n.podSlots {
			s.read()
		}
	}
	for _, s := range n.podSlots {
		s.replacePod()
		if p := s.pod; p != nil && p.process == nil && p.goneAt.IsZero() && reached(p.startAt) && s.file != "" {
			s.startProcess()
		}
		if n.online() {
			s.postMirror()
		}
	}
}

func (s *podSlot) read() {
	m := s.onDisk()
	if s.pod != nil && s.pod.goneAt.IsZero() && sameManifest(m, s.pod.manifest) {
		s.pod.gracePeriod = m.pod.DeletionGracePeriodSeconds
	}
	if !sameManifest(m, s.wanted) {
		s.wanted = m
		s.beginAt = time.Now()
		s.deletingMirror = false
	}
}

func sameManifest(a, b *manifest) bool { return a == b || a != nil && b != nil && a.hash == b.hash }

// replacePod stops a pod whose manifest has changed, and starts the new pod. It models the kubelet's delays that docs/rollouts.md
// and docs/failures.md describe.
func (s *podSlot) replacePod() {
	if p := s.pod; p != nil && p.goneAt.IsZero() && !sameManifest(p.manifest, s.wanted) && s.n.kubelet.sawAPI {
		s.stopPod()
	}
	if p := s.pod; p != nil && !p.goneAt.IsZero() && reached(p.goneAt) {
		s.removePod()
	}
	switch {
	case s.wanted == nil || !reached(s.beginAt):
	case s.pod != nil && (!s.pod.goneAt.IsZero() || !sameManifest(s.pod.manifest, s.wanted)):
		s.beginAt = time.Now().Add(s.n.w.between(10*time.Second, 15*time.Second))
	case s.pod != nil:
	case s.file == manifestPath(etcd) && !s.deletingMirror && s.n.kubelet.sawAPI &&
		s.n.listener(apiServer) != nil && !s.n.apiServes:
		// The kubelet first asks the API server to delete the old mirror pod. Without its etcd, the API server lets that request
		// hang.
		s.deletingMirror = true
		s.beginAt = time.Now().Add(34 * time.Second)
	default:
		s.beginPod()
	}
}

func (s *podSlot) beginPod() {
	s.pod = &staticPod{manifest: s.wanted, startAt: time.Now().Add(s.n.w.between(tick, 2*time.Second))}
	if old := s.beforeReboot; old != nil && old.hash == s.pod.hash {
		s.pod.runs = old.runs
	} else if old != nil {
		s.n.disk.Delete(s.logDir(old))
	}
	s.beforeReboot = nil
	s.n.disk.PutDirectory(s.logDir(s.pod))
	s.n.changes++
}

func (s *podSlot) stopPod() {
	shutdown := s.n.w.between(tick, 2*time.Second)
	if p := s.pod.process; p != nil {
		if s.pod.component == apiServer && p.served && s.file == manifestPath(apiServer) {
			// An API server does not exit while clients have watches open, so it runs until the kubelet kills it.
			shutdown = time.Duration(ptr.Deref(s.pod.gracePeriod, 30)) * time.Second
		}
		p.listening = false
		p.stopping = true
		p.container.terminate()
	}
	s.pod.goneAt = time.Now().Add(shutdown)
	s.n.changes++
}

func (s *podSlot) removePod() {
	s.container().kill()
	s.n.disk.Delete(s.logDir(s.pod))
	s.pod = nil
	s.n.changes++
}

// forgetRemovedPod is called when the kubelet starts. It removes a pod whose manifest has changed, and which the kubelet could
// not end before its restart. If a component's manifest is gone, the kubelet does not know the pod. Its process then keeps running until
// the kubelet has seen the API, but is not restarted.
func (s *podSlot) forgetRemovedPod() {
	switch {
	case s.pod == nil || s.file == "" || sameManifest(s.pod.manifest, s.onDisk()):
	case s.onDisk() == nil && s.pod.process != nil && s.pod.component != "":
		s.n.podSlots = append(s.n.podSlots, &podSlot{n: s.n, pod: s.pod})
		s.pod = nil
	default:
		s.removePod()
		s.beginAt = time.Now()
	}
}

func (s *podSlot) losePod() {
	s.container().kill()
	s.beforeReboot = cmp.Or(s.pod, s.beforeReboot)
	s.pod = nil
	s.wanted = nil
}

func (s *podSlot) logDir(p *staticPod) string {
	return fmt.Sprintf("%s/%s_%s-%s_%s", podLogsDir, p.pod.Namespace, p.pod.Name, s.n.name, p.hash)
}

func (s *podSlot) writeLog(line string) {
	file := fmt.Sprintf("%s/%s/%d.log", s.logDir(s.pod), s.pod.pod.Spec.Containers[0].Name, s.pod.runs-1)
	s.n.disk.Put(file, fmt.Appendf(bytes.Clone(s.n.disk.Get(file)), "2000-01-01T00:00:00.000000000Z stderr F %s\n", line))
	s.n.changes++
}

// backOff is how long a kubelet waits before it restarts a container that has crashed that many times in a row.
func backOff(crashes int) time.Duration {
	if crashes <= 1 {
		return time.Second
	}
	return min(5*time.Minute, 10*time.Second<<min(crashes-2, 5))
}
