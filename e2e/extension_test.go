//go:build e2e

package e2e

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestExtension(t *testing.T) {
	c := withWitnesses(t, lab.Options{ControlPlanes: 3})
	c.set(t, "", "kubelet: {allowRestart: true}")
	join := c.joinCommand(t)
	c.step(t, "the CAs are extended", c.extend)
	c.step(t, "a node joins with the old discovery hash", func(t *testing.T) { c.joinWith(t, join) })
	c.step(t, "a cluster whose CAs have expired is brought back on its nodes", c.extendExpired)
}

func (c *cluster) joinCommand(t *testing.T) []string {
	return strings.Fields(c.run(t, c.ControlPlanes[0], "kubeadm", "token", "create", "--print-join-command"))
}

// joinWith resets the worker, and joins it again with a command that kubeadm has printed.
func (c *cluster) joinWith(t *testing.T, command []string) {
	t.Helper()
	c.kubectl(t, "delete", "apiservice/v1.lab.example.org", "pod/aggregated")
	c.rejoinWith(t, c.Workers[0], append(command, "--skip-phases=preflight")...)
}

func (c *cluster) extend(t *testing.T) {
	first := c.ControlPlanes[0]
	c.run(t, first, "cp", pkiDir+"ca.crt", "/opt/old-ca.crt")
	wanted := time.Now().Add(100_000 * time.Hour).Truncate(time.Second)
	pod, outside := c.watchFromPod(t), c.watchFromOutside(t)
	c.cli(t, "certs extend-ca --validity=100000h", 0)
	outside()
	pod()
	c.requireEverythingWorks(t)

	requireExtended := func(where, text string) {
		t.Helper()
		found, err := certutil.ParseCertsPEM([]byte(text))
		if err != nil || len(found) != 1 || found[0].NotAfter.Before(wanted) {
			t.Errorf("%s does not have exactly the extended CA: %v\n%s", where, err, text)
		}
	}
	requireExtended("kube-root-ca.crt", c.kubectl(t, "get", "configmap/kube-root-ca.crt", `--output=jsonpath={.data.ca\.crt}`))
	c.put(t, first, "/opt/cluster-info", []byte(c.kubectl(t, "get", "configmap/cluster-info", "--namespace=kube-public", "--output=jsonpath={.data.kubeconfig}")))
	requireExtended("cluster-info", c.trustedBy(t, first, "/opt/cluster-info"))
	for _, node := range slices.Concat(c.ControlPlanes, c.Workers) {
		files, kubeconfigs := []string{"ca"}, []string{"kubelet"}
		if slices.Contains(c.ControlPlanes, node) {
			files, kubeconfigs = append(files, "front-proxy-ca", "etcd/ca"), append(kubeconfigs, "admin", "controller-manager", "scheduler")
		}
		for _, name := range files {
			requireExtended(node+" "+name, c.run(t, node, "cat", pkiDir+name+".crt"))
		}
		for _, name := range kubeconfigs {
			requireExtended(node+" "+name, c.trustedBy(t, node, "/etc/kubernetes/"+name+".conf"))
		}
	}
	// The nodes' curl uses OpenSSL, and kubectl uses Go's library.
	requireWords(t, c.run(t, first, "curl", "--version"), "OpenSSL")
	for _, ca := range []string{"/opt/old-ca.crt", pkiDir + "ca.crt"} {
		for _, node := range c.ControlPlanes {
			address := "https://" + node + ":6443"
			c.run(t, first, "curl", "--silent", "--show-error", "--fail", "--cacert", ca, address+"/readyz")
			c.run(t, first, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--certificate-authority="+ca, "--server="+address, "get", "--raw=/readyz")
		}
	}
}

func (c *cluster) trustedBy(t *testing.T, node, kubeconfig string) string {
	return c.run(t, node, "sh", "-ec", `sed -n 's/^ *certificate-authority-data: //p' "$0" | base64 --decode`, kubeconfig)
}

// expiredCA returns a node's CA with the same key, and with an end that has just passed.
func (c *cluster) expiredCA(t *testing.T, node, name string) []byte {
	ca := c.certificateOnDisk(t, node, name)
	key, err := keyutil.ParsePrivateKeyPEM([]byte(c.run(t, node, "cat", pkiDir+name+".key")))
	must(t, err)
	ca.NotAfter = time.Now().Add(-time.Minute)
	raw, err := x509.CreateCertificate(rand.Reader, ca, ca, ca.PublicKey, key.(crypto.Signer))
	must(t, err)
	expired, err := certutil.EncodeCertificates(&x509.Certificate{Raw: raw})
	must(t, err)
	return expired
}

// extendExpired runs the commands of the runbook.
func (c *cluster) extendExpired(t *testing.T) {
	first, worker := c.ControlPlanes[0], c.Workers[0]
	// A kubelet's certificate ends with its CA at the latest.
	for _, node := range slices.Concat(c.ControlPlanes, c.Workers) {
		c.shortenKubeletCertificate(t, node)
	}
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		expired := c.expiredCA(t, first, name)
		for _, node := range c.ControlPlanes {
			c.put(t, node, pkiDir+name+".crt", expired)
		}
	}
	c.put(t, worker, pkiDir+"ca.crt", []byte(c.run(t, first, "cat", pkiDir+"ca.crt")))
	nodes := slices.Concat(c.ControlPlanes, c.Workers)
	for _, node := range nodes {
		c.run(t, node, "sh", "-ec", `sed -i "s|certificate-authority-data: .*|certificate-authority-data: $(base64 -w0 "$0")|" /etc/kubernetes/*.conf`, pkiDir+"ca.crt")
		must(t, c.PowerOff(t.Context(), node))
	}
	for _, node := range nodes {
		must(t, c.PowerOn(t.Context(), node))
	}
	c.requireAPIStaysDown(t)

	for _, node := range nodes {
		c.putFile(t, node, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
	}
	for _, node := range c.ControlPlanes {
		t.Log(c.run(t, node, "/opt/kubeadm-operator", "node", "extend-ca"))
	}
	c.put(t, worker, "/opt/ca.crt", []byte(c.run(t, first, "cat", pkiDir+"ca.crt")))
	var token string
	eventually(t, "kubeadm creates a token", func() (err error) {
		token, err = c.Exec(t.Context(), first, nil, "kubeadm", "token", "create")
		return err
	})
	t.Log(c.run(t, worker, "/opt/kubeadm-operator", "node", "extend-ca", "--ca-file=/opt/ca.crt", "--token="+strings.TrimSpace(token)))
	c.requireWorking(t)
	c.waitReady(t)
	c.cli(t, "certs extend-ca --validity=110000h", 0)
	c.requireNewServiceWorks(t)
}
