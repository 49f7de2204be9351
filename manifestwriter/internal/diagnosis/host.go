package diagnosis

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

// leastFreeBytes is less than the two log files of 64 MB that etcd allocates in advance.
const leastFreeBytes = 100 << 20

func (e *examination) checkDisks() {
	var seen []int64
	for _, dir := range []string{kubeadm.EtcdDataDir(e.manifests.Pods()[etcd]), kubelet.Dir, kubeadm.Dir} {
		free, total, err := e.node.Disk.Space(e.node.Path(dir))
		// Directories with the same total size are most likely on one disk.
		if dir != "" && err == nil && free < leastFreeBytes && !slices.Contains(seen, total) {
			seen = append(seen, total)
			e.add("Free some space there, for example with `crictl rmi --prune` or `journalctl --vacuum-size=100M`",
				"the disk that holds %s is full: it has %d MiB free", dir, free>>20)
		}
	}
}

func (e *examination) checkCertificates() {
	now := e.node.Clock.Now()
	var expired []string
	var first time.Time
	for _, c := range certificates.Store(e.node, e.manifests).Survey() {
		switch {
		case c.Name == "kubelet.conf" || c.Expires.IsZero():
		case c.Authority() && now.After(c.Expires):
			e.add("If this node's clock is wrong, correct it. Otherwise run `kubeadm-operator node extend-ca` on each control-plane node",
				"the certificate authority %s expired at %s", c.Name, c.Expires.Format(time.RFC3339))
			return
		case now.After(c.Expires):
			expired = append(expired, c.Name)
			if first.IsZero() || c.Expires.Before(first) {
				first = c.Expires
			}
		case now.Before(c.Starts):
			e.add("Correct the clock, and check `timedatectl`", "this node's clock is behind: it says %s, and %s is valid only from %s",
				now.UTC().Format(time.RFC3339), c.Name, c.Starts.Format(time.RFC3339))
			return
		}
	}
	if len(expired) > 0 {
		e.add("Run `kubeadm-operator node renew` on each control-plane node", "these certificates have expired, the first at %s: %s",
			first.Format(time.RFC3339), strings.Join(expired, ", "))
	}
	e.checkKeys()
}

// checkKeys compares each certificate that a failing component reads with the key beside it.
func (e *examination) checkKeys() {
	pods := e.manifests.Pods()
	for component := range pods {
		if !e.down[component] {
			delete(pods, component)
		}
	}
	files := kubeadm.HostFilesRead(pods)
	for _, file := range files {
		base, isCertificate := strings.CutSuffix(file, ".crt")
		certificate, errCertificate := e.node.ReadFile(file)
		key, errKey := e.node.ReadFile(base + ".key")
		if !isCertificate || !slices.Contains(files, base+".key") || errCertificate != nil || errKey != nil {
			continue
		}
		if _, err := tls.X509KeyPair(certificate, key); err != nil {
			repair := "Run `kubeadm-operator node renew`, which issues a new certificate with a new key"
			if _, err := pki.Expiry(file, certificate); err != nil || path.Base(base) == "ca" {
				repair = "Copy both files from a backup of etcd, which has all of the node's certificates"
			}
			e.add(repair, "the certificate %s does not match its key, or one of them is damaged (%v)", file, err)
		}
	}
}

func (e *examination) checkKubelet() {
	n := e.node
	pid, _ := n.Processes.Kubelet()
	if expires := certificates.KubeletClientExpiry(n); !expires.IsZero() && n.Clock.Now().After(expires) {
		e.add("Run `kubeadm-operator node renew --kubelet`", "the kubelet's client certificate expired at %s", expires.Format(time.RFC3339))
		return
	}
	if pid != 0 {
		return
	}
	data, err := n.ReadFile(kubelet.ConfigFile)
	if err == nil {
		_, err = kubelet.Parse(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		e.add(fmt.Sprintf("Correct %s, and run `systemctl restart kubelet`", kubelet.ConfigFile),
			"the kubelet is not running, and its configuration cannot be read: %v", err)
		return
	}
	e.add("Run `systemctl start kubelet`. If it stops again, `journalctl -u kubelet -n 20` says why", "the kubelet is not running")
}

// usesOwnEtcd reports whether kubeadm has set the node up to run a member of etcd.
func (e *examination) usesOwnEtcd() bool {
	return e.node.Exists(path.Join(kubeadm.CertificatesDir(e.manifests.Pods()), "etcd/peer.crt"))
}
