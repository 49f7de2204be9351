package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var (
	memberSize = prometheus.NewDesc("kubeadm_operator_etcd_size_bytes",
		"The size of an etcd member's database at the last inspection.", []string{"member"}, nil)
	memberQuota = prometheus.NewDesc("kubeadm_operator_etcd_quota_bytes",
		"The size at which an etcd member makes the cluster refuse all writes.", []string{"member"}, nil)
)

func observeMembers(cluster *v1alpha1.ClusterConfiguration, gauge func(*prometheus.Desc, float64, ...string)) {
	for _, member := range cluster.Status.Etcd.Members {
		if member.Size > 0 {
			gauge(memberSize, float64(member.Size), member.Name)
		}
		if member.Quota > 0 {
			gauge(memberQuota, float64(member.Quota), member.Name)
		}
	}
}
