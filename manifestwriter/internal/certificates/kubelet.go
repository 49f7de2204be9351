package certificates

import (
	"cmp"
	"path"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

// KubeletClientFile is the link through which a kubelet finds its client certificate and key.
const KubeletClientFile = kubelet.CertificatesDir + "/kubelet-client-current.pem"

// KubeletClientExpiry returns when the kubelet's client certificate expires, or the zero time if it cannot be read.
func KubeletClientExpiry(n *local.Node) time.Time {
	data, _ := n.ReadFile(KubeletClientFile)
	expires, _ := pki.Expiry(KubeletClientFile, data)
	return expires
}

// RenewKubeletClient replaces the kubelet's client certificate in the way that the kubelet itself does: it writes a new file, and
// then moves the link in one step. The kubelet uses the new certificate after its next start.
func RenewKubeletClient(n *local.Node, manifests local.Manifests, validity time.Duration) error {
	old, err := n.ReadFile(KubeletClientFile)
	if err != nil {
		return err
	}
	store := Store(n, manifests)
	store.KeepStart = true
	data, err := store.ReissueKubeletClient(KubeletClientFile, old, n.Clock.Now(), cmp.Or(validity, kubeadm.DefaultCertificateValidity))
	if err != nil {
		return err
	}
	file := path.Join(kubelet.CertificatesDir, "kubelet-client-"+n.Clock.Now().Format("2006-01-02-15-04-05")+".pem")
	if err := n.WriteFile(file, data); err != nil {
		return err
	}
	staged := local.StagedNew(KubeletClientFile)
	if err := n.Remove(staged); err != nil {
		return err
	}
	if err := n.Disk.Symlink(path.Base(file), n.Path(staged)); err != nil {
		return err
	}
	return n.Rename(staged, KubeletClientFile)
}
