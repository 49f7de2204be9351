package manifestwriter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// fate is what a simulated component does. The flag --fate in its manifest selects the fate.
type fate string

const (
	healthy       fate = "healthy"
	crashes       fate = "crashes"
	passesThenDie fate = "passes-then-dies"
	neverReady    fate = "never-ready"
	rejected      fate = "rejected"
	// unreachable runs, but does not listen where it is probed.
	unreachable fate = "deaf"
	// alone is an etcd member that runs, but has not rejoined its cluster.
	alone fate = "alone"
)

const (
	// teardown is how long a pod takes to terminate after its process has exited.
	teardown = 600 * time.Millisecond
	// retry is how long the kubelet waits before it retries a pod that had to wait for its predecessor.
	retry   = 12 * time.Second
	boot    = 400 * time.Millisecond
	backOff = 10 * time.Second
)

// fakeKubelet runs one static pod with the timing of a real kubelet. It acts only when step is called.
type fakeKubelet struct {
	t         *testing.T
	root      string
	component v1alpha1.Component
	port      int

	// shutdown is how long a process lives after it is told to stop.
	shutdown time.Duration
	// mirrorDelay is how long the deletion of the old mirror pod hangs before a new pod is created.
	mirrorDelay time.Duration
	// logsElsewhere leaves /var/log/pods empty.
	logsElsewhere bool
	// forced, if set, is the fate of every instance that starts from now on.
	forced fate
	// stuck makes the kubelet replace no pod, like a real one that has reached no API server since it started.
	stuck bool
	// shared makes the process listen at the wildcard address, on a port that it shares with others.
	shared bool
	// token, if set, is the Authorization header that the probe must carry.
	token string

	wanted  *corev1.Pod
	startAt time.Time
	delayed bool
	pod     *runningPod
	// started has the fate of every pod that was created.
	started []fate
	// stopped is when the process of a replaced pod last exited.
	stopped time.Time
}

type runningPod struct {
	spec   *corev1.Pod
	fate   fate
	begun  time.Time
	run    int
	runAt  time.Time
	stopAt time.Time
	server *httptest.Server
	// gracePeriod is zero unless the pod has been updated with one.
	gracePeriod time.Duration
}

func podHash(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	if pod.UID != "" {
		return string(pod.UID)
	}
	return strings.Repeat(digest.JSON(pod), 2)
}

func (k *fakeKubelet) step(now time.Time, manifest *corev1.Pod) {
	if podHash(manifest) != podHash(k.wanted) && !k.stuck {
		k.wanted = manifest
		k.startAt = now
		k.delayed = false
		if k.pod != nil && k.pod.stopAt.IsZero() {
			k.pod.stopAt = now.Add(min(k.shutdown, cmp.Or(k.pod.gracePeriod, k.shutdown)))
		}
	}
	if k.pod != nil && podHash(manifest) == podHash(k.pod.spec) {
		k.pod.gracePeriod = time.Duration(ptr.Deref(manifest.DeletionGracePeriodSeconds, 0)) * time.Second
	}
	if p := k.pod; p != nil && !p.stopAt.IsZero() && !now.Before(p.stopAt) {
		k.closeServer()
		k.stopped = p.stopAt
		if !now.Before(p.stopAt.Add(teardown)) {
			must(k.t, os.RemoveAll(k.logDir()))
			k.pod = nil
		}
	}
	if !k.startAt.IsZero() && !now.Before(k.startAt) {
		k.start(now)
	}
	if k.pod != nil && k.pod.stopAt.IsZero() {
		k.runProcess(now)
	}
}

func (k *fakeKubelet) start(now time.Time) {
	if k.pod != nil {
		k.startAt = now.Add(retry)
		return
	}
	if k.mirrorDelay > 0 && !k.delayed {
		k.startAt = now.Add(k.mirrorDelay)
		k.delayed = true
		return
	}
	k.startAt = time.Time{}
	if k.wanted == nil {
		return
	}
	f := k.forced
	if text, err := os.ReadFile(filepath.Join(k.root, fateFile)); err == nil {
		f = fate(strings.TrimSpace(string(text)))
	}
	if f == "" {
		f = fateOf(k.wanted)
	}
	if f == rejected {
		return
	}
	k.pod = &runningPod{spec: k.wanted, fate: f, begun: now, runAt: now.Add(boot / 2)}
	k.started = append(k.started, f)
	if !k.logsElsewhere {
		must(k.t, os.MkdirAll(k.logDir(), 0o700))
	}
}

func (k *fakeKubelet) runProcess(now time.Time) {
	p := k.pod
	switch age := now.Sub(p.runAt); {
	case age < 0, p.fate == rejected:
	case p.fate == crashes && age >= boot, p.fate == passesThenDie && age >= 2*boot:
		var env []string
		for _, v := range p.spec.Spec.Containers[0].Env {
			env = append(env, v.Value)
		}
		k.writeLog(fmt.Sprintf(`E0102 03:04:05.000000       1 run.go:72] "command failed" err=%q`, strings.Join(append(env, "no luck"), " ")))
		k.closeServer()
		p.runAt = now.Add(boot/2 + time.Duration(p.run)*backOff)
		p.run++
	case p.server == nil:
		k.writeLog("I0102 03:04:05.000000       1 server.go:1] starting")
		if age >= boot && p.fate != unreachable {
			k.listen()
		}
	}
}

func (k *fakeKubelet) listen() {
	var listener net.Listener
	var err error
	if k.shared {
		listener, err = machine.ListenShared(k.t.Context(), int32(k.port))
	} else {
		listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(k.port)))
	}
	if errors.Is(err, syscall.EADDRINUSE) { // A temporary pod has the port.
		return
	}
	must(k.t, err)
	f := k.pod.fate
	token := k.token
	server := &httptest.Server{Listener: listener, Config: &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Authorization") != token:
				w.WriteHeader(http.StatusUnauthorized)
			case (f == neverReady || f == alone) && r.URL.Path != "/livez":
				http.Error(w, "[+]ping ok\n[-]sync failed: reason withheld", http.StatusInternalServerError)
			}
		}),
	}}
	k.pod.server = server
	if k.component == v1alpha1.ComponentEtcd {
		server.Start()
	} else {
		server.StartTLS()
	}
}

func (k *fakeKubelet) closeServer() {
	if k.pod != nil && k.pod.server != nil {
		k.pod.server.Close()
		k.pod.server = nil
	}
}

func (k *fakeKubelet) logDir() string {
	return filepath.Join(k.root, podLogsDir, fmt.Sprintf("kube-system_%s-cp-1_%s", k.pod.spec.Name, podHash(k.pod.spec)))
}

func (k *fakeKubelet) writeLog(line string) {
	if !k.logsElsewhere {
		write(k.t, filepath.Join(k.logDir(), string(k.component), fmt.Sprint(k.pod.run, ".log")),
			"2026-01-02T03:04:05.000000000Z stderr F "+line+"\n")
	}
}

func fateOf(pod *corev1.Pod) fate {
	return fate(staticpod.FlagValue(&pod.Spec.Containers[0], "fate"))
}
