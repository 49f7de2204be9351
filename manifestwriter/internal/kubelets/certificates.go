package kubelets

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// ReadCertificates reports when the kubelet's client and serving certificates expire. Two of the files also hold a private key,
// so nothing but the dates is taken from them.
func ReadCertificates(_ context.Context, n *local.Node, request plan.Request) plan.Result {
	client, _ := readCertificate(n, "kubelet-client", "kubelet-client-current.pem")
	signed, hasSigned := readCertificate(n, "kubelet-serving", "kubelet-server-current.pem")
	selfSigned, hasSelfSigned := readCertificate(n, "kubelet-serving-self-signed", "kubelet.crt")
	// The kubelet does not delete the file that it no longer uses when serverTLSBootstrap changes.
	if hasSigned && hasSelfSigned && signed.Message == "" {
		signed.Message = "used only if serverTLSBootstrap is true"
	}
	if hasSigned && hasSelfSigned && selfSigned.Message == "" {
		selfSigned.Message = "not used if serverTLSBootstrap is true"
	}
	result := plan.NewResult(request.ID, plan.Passed, "read the certificates in "+kubelet.CertificatesDir)
	result.KubeletCertificates = []v1alpha1.CertificateStatus{client}
	if hasSigned || !hasSelfSigned {
		result.KubeletCertificates = append(result.KubeletCertificates, signed)
	}
	if hasSelfSigned {
		result.KubeletCertificates = append(result.KubeletCertificates, selfSigned)
	}
	return result
}

func readCertificate(n *local.Node, name, file string) (c v1alpha1.CertificateStatus, exists bool) {
	const longestMessage = 256
	file = path.Join(kubelet.CertificatesDir, file)
	c.Name = name
	data, err := n.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		c.Message = "unknown, because " + file + " does not exist"
		return c, false
	}
	var expires time.Time
	if err == nil {
		expires, err = pki.Expiry(file, data)
	}
	if err != nil {
		c.Message = plan.Shorten("unknown: "+err.Error(), longestMessage)
		return c, true
	}
	c.Expires = new(metav1.NewTime(expires))
	return c, true
}
