package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var (
	kubeletExpiry = prometheus.NewDesc("kubeadm_operator_kubelet_certificate_expiry_timestamp_seconds",
		"When a kubelet's certificate expires, as it was last read.", []string{"node", "certificate"}, nil)
	kubeletRead = prometheus.NewDesc("kubeadm_operator_kubelet_certificates_read_timestamp_seconds",
		"When a kubelet's certificates were last read.", []string{"node"}, nil)
)

func observeKubelet(node *v1alpha1.NodeConfiguration, gauge func(*prometheus.Desc, float64, ...string)) {
	found := node.Status.KubeletCertificates
	if found == nil || found.ReadTime == nil {
		return
	}
	gauge(kubeletRead, float64(found.ReadTime.Unix()), node.Name)
	for _, c := range found.Certificates {
		if c.Expires != nil {
			gauge(kubeletExpiry, float64(c.Expires.Unix()), node.Name, c.Name)
		}
	}
}
