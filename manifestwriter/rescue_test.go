package manifestwriter

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	rescueAfter       = 30 * time.Second
	kubeletClientFile = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	bootstrapFile     = "/etc/kubernetes/bootstrap-kubelet.conf"
)

func (n *node) setRescuePod(pod *corev1.Pod) {
	n.apply(plan.Request{Version: plan.Version, ID: "rescue", Rescue: &plan.RescueRequest{Pod: pod}}, v1alpha1.OutcomeApplied)
}

// moment is something that a test does at a time since the rescue pod has started.
type moment struct {
	at time.Duration
	do func()
}

// runRescue runs the rescue pod until the last moment, and returns its actions.
func (n *node) runRescue(moments ...moment) []v1alpha1.RescueAction {
	n.t.Helper()
	n.setRescuePod(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "node", Image: "operator"}}}})
	program := n.path("program")
	write(n.t, program, "the operator")
	ctx, stop := context.WithCancel(n.t.Context())
	defer stop()
	start := n.Now()
	n.onPoll = func() {
		for len(moments) > 0 && n.Since(start) >= moments[0].at {
			if moments[0].do != nil {
				moments[0].do()
			}
			moments = moments[1:]
		}
		if len(moments) == 0 {
			stop()
		}
	}
	must(n.t, n.host.Rescue(ctx, RescueSettings{After: rescueAfter, Program: program}))
	n.onPoll = func() {}
	return n.rescueReport().Actions
}

func (n *node) rescueReport() *plan.RescueReport {
	found, err := n.host.Inspect(n.t.Context())
	must(n.t, err)
	return found.Rescue
}

func wantActions(t *testing.T, actions []v1alpha1.RescueAction, want ...string) {
	t.Helper()
	var have []string
	for _, a := range actions {
		t.Log(a)
		have = append(have, fmt.Sprint(a.Remedy, " ", a.Outcome))
	}
	equal(t, "the actions", want, have)
}

func (n *node) replaceInManifest(from, to string) {
	write(n.t, n.file, strings.Replace(read(n.t, n.file), from, to, 1))
}

func (n *node) breakByHand() { n.replaceInManifest("--fate=healthy", "--fate=crashes") }

func TestTheRescuePodUndoesAnEditThatBreaksTheAPIServer(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]string{"it crashes": "--fate=crashes", "it is never ready": "--fate=never-ready", "it is not YAML": "[--fate"} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, apiServer)
			n.mayBreak = true
			wantActions(t, n.runRescue(
				moment{time.Minute, func() { n.replaceInManifest("--fate=healthy", edit) }},
				moment{time.Minute + rescueAfter - time.Second, func() {
					equal(t, "writes before rescue.after", 0, len(n.installs))
					found, err := n.host.Diagnose(t.Context())
					must(t, err)
					equal(t, "the diagnosis names the rescue pod", true, strings.Contains(fmt.Sprint(found), "the node has a rescue pod"))
				}},
				moment{at: 4 * time.Minute},
			), "RestoreManifest Applied")
			n.wantRunning("")
			revisions, err := n.host.Revisions(apiServer)
			must(t, err)
			equal(t, "the edit is among the backups", true, slices.ContainsFunc(revisions, func(r Revision) bool {
				return strings.Contains(read(t, r.Path), edit)
			}))
		})
	}
}

func TestTheRescuePodGoesBackToTheLastEditThatWorked(t *testing.T) {
	t.Parallel()
	n := newNode(t, apiServer)
	wantActions(t, n.runRescue(
		moment{time.Minute, func() { n.editByHand() }}, moment{3 * time.Minute, n.breakByHand}, moment{at: 5 * time.Minute},
	), "RestoreManifest Applied")
	text := read(t, n.file)
	equal(t, "the first edit is kept, and the second is not", true, strings.Contains(text, "--by-hand") && !strings.Contains(text, "crashes"))
}

func TestTheRescuePodStaysAway(t *testing.T) {
	t.Parallel()
	for name, reason := range map[string]func(*node){
		"the node is on hold": func(n *node) { n.hold() },
		"kubeadm upgrade is running": func(n *node) {
			dir := n.path("/etc/kubernetes/tmp/kubeadm-upgraded-manifests1")
			must(n.t, os.MkdirAll(dir, 0o700))
			must(n.t, os.Chtimes(dir, n.Now(), n.Now()))
		},
		"the manifest was moved away": func(n *node) { must(n.t, os.Remove(n.file)) },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, apiServer)
			n.mayBreak = true
			wantActions(t, n.runRescue(moment{time.Minute, func() { n.breakByHand(); reason(n) }}, moment{at: 3 * time.Minute}))
			equal(t, "writes of the manifest", 0, len(n.installs))
		})
	}
}

func TestTheRescuePodTriesARemedyOnlyOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, apiServer)
	actions := n.runRescue(moment{time.Minute, func() { n.breakByHand(); n.forced = crashes }}, moment{at: 20 * time.Minute})
	equal(t, "the number of actions", 1, len(actions))
	equal(t, "the number of actions after the pod has started again", 1, len(n.runRescue(moment{at: 5 * time.Minute})))
}

// reading gives the component a flag that names a file with that text.
func reading(flag, file, text string) func(*node, *corev1.Pod) {
	return func(n *node, pod *corev1.Pod) {
		c := &pod.Spec.Containers[0]
		staticpod.SetFlag(c, flag, []string{file})
		must(n.t, staticpod.SetVolume(pod, c, v1alpha1.HostPathMount{Name: "config", HostPath: "/etc/kubernetes", MountPath: "/etc/kubernetes"}))
		write(n.t, n.path(file), text)
	}
}

func TestTheRescuePodNeverDropsAKey(t *testing.T) {
	t.Parallel()
	const config = `{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [{"resources": ["secrets"],
		"providers": [{"secretbox": {"keys": [%s{"name": "old", "secret": "YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWE="}]}}]}]}`
	withNewKey := fmt.Sprintf(config, `{"name": "new", "secret": "YmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmI="}, `)
	for _, edit := range []string{"--fate=crashes", "[--fate"} {
		n := newNode(t, apiServer, reading("encryption-provider-config", encryptionConfig, fmt.Sprintf(config, "")))
		n.mayBreak = true
		actions := n.runRescue(moment{time.Minute, func() {
			write(t, n.path(encryptionConfig), withNewKey)
			n.replaceInManifest("--fate=healthy", edit)
		}}, moment{at: 5 * time.Minute})
		wantActions(t, actions, "RestoreManifest Refused")
		equal(t, "the encryption config", withNewKey, read(t, n.path(encryptionConfig)))
		equal(t, "the message has the key itself", false, strings.Contains(actions[0].String(), "YmJi"))
	}
}

func TestTheRescuePodDoesNotTrustAFileThatWasNeverLoaded(t *testing.T) {
	t.Parallel()
	const policy = "/etc/kubernetes/audit.yaml"
	n := newNode(t, apiServer, reading("audit-policy-file", policy, "good"))
	n.runRescue(moment{time.Minute, func() { write(t, n.path(policy), "bad") }}, moment{at: 2 * time.Minute})
	n.runRescue(moment{2 * time.Minute, func() { n.pod.fate = crashes }}, moment{at: 4 * time.Minute})
	equal(t, "the file", "good", read(t, n.path(policy)))
}

func TestTheRescuePodLeavesWorkOnEtcdsMembersAlone(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--initial-cluster=cp-1=https://a,cp-2=https://b", "--initial-cluster-state=existing", "--force-new-cluster"} {
		n := newNode(t, etcd)
		wantActions(t, n.runRescue(
			moment{time.Minute, func() { n.replaceInManifest("--fate=healthy", "--fate=alone\n    - "+flag) }}, moment{at: 4 * time.Minute},
		), "RestoreManifest Refused")
	}
}

func TestTheRescuePodNeverBringsForceNewClusterBack(t *testing.T) {
	t.Parallel()
	const forced = "--fate=healthy\n    - --force-new-cluster"
	n := newNode(t, etcd)
	wantActions(t, n.runRescue(
		moment{time.Minute, func() { n.replaceInManifest("--fate=healthy", forced) }},
		moment{3 * time.Minute, func() { n.replaceInManifest(forced, "--fate=crashes") }}, moment{at: 6 * time.Minute},
	), "RestoreManifest Applied")
	equal(t, "the manifest has the flag", false, strings.Contains(read(t, n.file), "force-new-cluster"))
}

func TestAnIdleRescuePodWritesNothingAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	n := newNode(t, apiServer)
	var written []string
	wantActions(t, n.runRescue(moment{time.Minute, func() {
		equal(t, "the pod is ready", true, n.rescueReport().Ready)
		n.onWrite = func(file string, _ int) error {
			written = append(written, file)
			return nil
		}
	}}, moment{at: 15 * time.Minute}))
	equal(t, "the files that were written", nil, written)
	equal(t, "the copy of the program", "the operator", read(t, n.path(stateDir, "bin/kubeadm-operator")))

	n.setRescuePod(nil)
	for _, file := range []string{manifestsDir + "/kubeadm-operator-rescue.yaml", stateDir + "/rescue.json", stateDir + "/bin"} {
		equal(t, file+" exists", false, n.host.node.Exists(file))
	}
}

// runKubelet adds a kubelet to the node's process table, and returns how often it has been killed.
func (n *node) runKubelet(flags string) (kills *int) {
	(&initNode{node: n, config: "/var/lib/kubelet/config.yaml", flags: flags}).process(100, 1)
	processes := &countedKills{Processes: n.host.node.Processes}
	n.host.node.Processes = processes
	return &processes.kills
}

// countedKills sends no real signal.
type countedKills struct {
	machine.Processes
	kills int
}

func (p *countedKills) Kill(int) error {
	p.kills++
	return nil
}

// giveKubeletACertificate uses one that the cluster's CA has issued for another client.
func (n *node) giveKubeletACertificate() {
	write(n.t, n.path(kubeletClientFile), read(n.t, n.path(pkiDir, "apiserver-kubelet-client.crt"))+read(n.t, n.path(pkiDir, "apiserver-kubelet-client.key")))
	write(n.t, n.path("/etc/kubernetes/kubelet.conf"), read(n.t, n.path("/etc/kubernetes/admin.conf")))
}

func TestTheRescuePodRenewsExpiredCertificates(t *testing.T) {
	t.Parallel()
	n := newCertifiedNode(t, kubeadmPKI(t), apiServer)
	n.giveKubeletACertificate()
	kills := n.runKubelet("--bootstrap-kubeconfig=" + bootstrapFile)
	wantActions(t, n.runRescue(moment{at: time.Minute}))
	bootstrap := read(t, n.path(bootstrapFile))
	equal(t, "the bootstrap kubeconfig has a server, and no key", true, strings.Contains(bootstrap, "server:") && !strings.Contains(bootstrap, "client-key"))

	n.Step(2 * time.Hour)
	wantActions(t, n.runRescue(moment{at: 5 * time.Minute}), "RenewCertificates Applied")
	expires, err := pki.Expiry(kubeletClientFile, []byte(read(t, n.path(kubeletClientFile))))
	must(t, err)
	for name, expires := range map[string]time.Time{"kubelet": expires, "API server": n.leaf("apiserver").NotAfter, "etcd": n.leaf("etcd/peer").NotAfter} {
		equal(t, "the days that the certificate of "+name+" has left", 364, int(expires.Sub(n.Now()).Hours()/24))
	}
	equal(t, "restarts of the kubelet", 1, *kills)
	n.setRescuePod(nil)
	equal(t, "the bootstrap kubeconfig exists after the pod's removal", false, n.host.node.Exists(bootstrapFile))
}

func TestTheRescuePodNoticesSoonThatAnExpiredCertificateWasPutBack(t *testing.T) {
	t.Parallel()
	n := newCertifiedNode(t, kubeadmPKI(t), apiServer)
	n.runKubelet("")
	actions := n.runRescue(moment{time.Minute, func() {
		store := pki.Store{Dir: pkiDir, Linked: func(string) bool { return false }, Read: n.host.node.ReadFile}
		expired, err := store.Reissue("apiserver", nil, n.Now(), time.Second)
		must(t, err)
		for name, data := range expired.Files {
			write(t, n.path(name), string(data))
		}
		n.pod.fate = crashes
	}}, moment{at: 3 * time.Minute})
	wantActions(t, actions, "RenewCertificates Applied")
}

func TestTheRescuePodTriesAgainAfterAFullDisk(t *testing.T) {
	t.Parallel()
	n := newNode(t, apiServer)
	n.mayBreak = true
	full := true
	actions := n.runRescue(moment{time.Minute, func() {
		n.breakByHand()
		n.onWrite = func(file string, _ int) error {
			if full && !strings.Contains(file, "rescue.json") {
				return syscall.ENOSPC
			}
			return nil
		}
	}}, moment{2 * time.Minute, func() { full = false }}, moment{at: 5 * time.Minute})
	equal(t, "the first action has found the disk full", true, strings.Contains(actions[0].Message, "no space left"))
	equal(t, "the last outcome", v1alpha1.OutcomeApplied, actions[len(actions)-1].Outcome)
}
