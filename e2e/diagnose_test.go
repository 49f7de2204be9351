//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

// TestDiagnose breaks one node in many ways. The operator is not installed, so nothing repairs the node in between.
func TestDiagnose(t *testing.T) {
	skipIfShort(t, "it breaks a node many times")
	c := newCluster(t, lab.Options{})
	node := c.ControlPlanes[0]
	c.putFile(t, node, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
	script := func(text string) func(*testing.T) { return func(t *testing.T) { c.run(t, node, "sh", "-ec", text) } }
	edit := func(pairs ...string) func(*testing.T) {
		return func(t *testing.T) { c.handEdit(t, node, apiServer, pairs...) }
	}
	awaitDiagnosis := func(t *testing.T, words string) {
		eventuallyWithin(t, 5*time.Minute, "diagnose says "+words, func() error {
			out := c.run(t, node, "sh", "-c", "/opt/kubeadm-operator node diagnose 2>&1; true")
			if first, _, _ := strings.Cut(out, "\nWhat to do"); !strings.Contains(first, words) {
				return errors.New(out)
			}
			t.Log(out)
			return nil
		})
	}
	c.handEdit(t, node, etcd, "- etcd\n", "- etcd\n    - --quota-backend-bytes=67108864\n")
	c.waitRunning(t, node, etcd, "--quota-backend-bytes=67108864")
	script("mkdir /opt/good; cp -a /etc/kubernetes /var/lib/kubelet/config.yaml /opt/good; cp " + kubeletClientFile + " /opt/good/client.pem")(t)
	const putBack = `cp -a /opt/good/kubernetes /etc; cp /opt/good/config.yaml /var/lib/kubelet; cp /opt/good/client.pem ` + kubeletClientFile +
		`; systemctl restart kubelet`

	for _, fault := range []struct {
		cause         string
		breaks, mends func(*testing.T)
	}{
		{"the kubelet is not running", script("systemctl stop kubelet"), nil},
		{"its configuration cannot be read", script("echo '[' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet"), nil},
		{"the kubelet's client certificate expired", func(t *testing.T) { c.shortenKubeletCertificate(t, node) },
			script("/opt/kubeadm-operator node renew --kubelet")},
		{"these certificates have expired", func(t *testing.T) { c.shortenCertificates(t, time.Second) }, nil},
		{"the manifest of kube-apiserver cannot be read", edit("spec:", "spec: ["), nil},
		{"kube-apiserver has no manifest", script("rm " + manifestPath(apiServer)), nil},
		{"kube-apiserver refuses a flag", edit("--allow-privileged", "--allow-everything"), nil},
		{"/etc/kubernetes/pki/ca.cert, which does not exist", edit("client-ca-file="+pkiDir+"ca.crt", "client-ca-file="+pkiDir+"ca.cert"), nil},
		{"which is not mounted in its container", edit("--allow-privileged=true", "--audit-policy-file=/opt/audit.yaml"), nil},
		{"cannot connect to any address in --etcd-servers", edit("127.0.0.1:2379", "127.0.0.1:2397"), nil},
		{"unable to get the image", edit("image: ", "image: localhost/missing/"), nil},
		{"does not match its key", script("cp " + pkiDir + "sa.key " + pkiDir + "apiserver.key; pkill -KILL -x kube-apiserver"), nil},
		{"another process has its port", edit("--secure-port=6443", "--secure-port=10250"), nil},
		{"alarm NOSPACE", c.churnUntilFull, script("/opt/kubeadm-operator node etcd recover")},
		{"etcd has a corrupt database", func(t *testing.T) { c.corruptDatabase(t, node) }, nil},
	} {
		c.step(t, fault.cause, func(t *testing.T) {
			awaitDiagnosis(t, "Nothing is wrong")
			fault.breaks(t)
			awaitDiagnosis(t, fault.cause)
			if fault.mends != nil {
				fault.mends(t)
			} else {
				script(putBack)(t)
			}
		})
	}
}
