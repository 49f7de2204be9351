package manifestwriter

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func TestDiagnoseNamesTheCauseFirst(t *testing.T) {
	t.Parallel()
	pki := kubeadmPKI(t)
	edit := func(from, to string) func(*node) { return func(n *node) { n.replaceInManifest(from, to) } }
	exitsWith := func(line string) func(*node) {
		return func(n *node) {
			n.breakByHand()
			n.pass(16 * time.Second)
			n.pod.fate = rejected // The process is not started again.
			n.closeServer()
			n.writeLog(line)
		}
	}
	for _, c := range []struct {
		component     v1alpha1.Component
		fault         func(*node)
		cause, repair string
	}{
		{apiServer, func(n *node) {
			n.disk.space = func(string) (int64, int64, error) { return 1 << 20, 1 << 30, nil }
		}, "is full: it has 1 MiB free", "Free some space"},
		{apiServer, func(n *node) { n.Step(2 * time.Hour) }, "these certificates have expired", "node renew"},
		{apiServer, func(n *node) { n.Step(11 * 365 * 24 * time.Hour) }, "the certificate authority", "node extend-ca"},
		{apiServer, func(n *node) { n.Step(-time.Hour) }, "this node's clock is behind", "Correct the clock"},
		{apiServer, func(n *node) { must(n.t, os.RemoveAll(n.path("/proc"))) }, "the kubelet is not running", "systemctl start kubelet"},
		{apiServer, func(n *node) {
			must(n.t, os.RemoveAll(n.path("/proc")))
			write(n.t, n.path("/var/lib/kubelet/config.yaml"), "[")
		}, "its configuration cannot be read", "Correct /var/lib/kubelet/config.yaml"},
		{apiServer, func(n *node) {
			write(n.t, n.path(pkiDir, "apiserver.key"), read(n.t, n.path(pkiDir, "sa.key")))
			n.breakByHand()
		}, "apiserver.crt does not match its key", "node renew"},
		{apiServer, edit("spec:", "spec: ["), "the manifest of kube-apiserver cannot be read", "Correct the file"},
		{apiServer, func(n *node) { must(n.t, os.Remove(n.path(pkiDir, "apiserver.key"))); n.breakByHand() }, "apiserver.key, which does not exist", "put the file back"},
		{apiServer, edit("--fate=healthy", "--fate=crashes\n    - --audit-policy-file=/opt/a"), "/opt/a, which is not mounted", "kube-apiserver.yaml"},
		{apiServer, exitsWith("Error: unknown flag: --typo"), "unknown flag: --typo", "kube-apiserver.yaml"},
		{apiServer, exitsWith("listen tcp 0.0.0.0:6443: bind: address already in use"), "another process has its port", "ss -ltnp"},
		{apiServer, exitsWith("context deadline exceeded"), "cannot connect to any address in --etcd-servers", "check the network"},
		{etcd, exitsWith(`{"level":"panic","msg":"failed to open database","error":"invalid database"}`), "etcd has a corrupt database", "etcd replace"},
		{etcd, exitsWith("the member has been permanently removed from the cluster"), "has been removed from its cluster", "etcd replace"},
		{etcd, exitsWith("panic: something new"), "etcd keeps exiting", "etcd.yaml"},
		{etcd, edit("--fate=healthy", "--fate=rejected"), "the kubelet has not started etcd", "journalctl"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			n := newCertifiedNode(t, pki, c.component, func(_ *node, pod *corev1.Pod) {
				container := &pod.Spec.Containers[0]
				staticpod.SetFlag(container, "tls-cert-file", []string{pkiDir + "apiserver.crt"})
				staticpod.SetFlag(container, "tls-private-key-file", []string{pkiDir + "apiserver.key"})
				must(t, staticpod.SetVolume(pod, container, v1alpha1.HostPathMount{Name: "pki", HostPath: pkiDir, MountPath: pkiDir}))
			})
			if c.component != etcd {
				must(t, os.RemoveAll(n.path(pkiDir, "etcd"))) // The node then uses an external etcd.
			}
			n.mayBreak = true
			n.runKubelet("")
			c.fault(n)
			n.pass(16 * time.Second)
			found, err := n.host.Diagnose(t.Context())
			must(t, err)
			if !strings.Contains(found[0].Cause, c.cause) || !strings.Contains(found[0].Repair, c.repair) {
				t.Errorf("want %q with the repair %q first, have %q", c.cause, c.repair, found)
			}
		})
	}
}

func TestDiagnoseRefusesAMachineWithNoControlPlane(t *testing.T) {
	root := t.TempDir()
	must(t, os.MkdirAll(root+manifestsDir, 0o700))
	if _, err := NewHost(root, t.Output()).Diagnose(t.Context()); err == nil || !strings.Contains(err.Error(), "on a control-plane node") {
		t.Errorf("the error is %v", err)
	}
}
