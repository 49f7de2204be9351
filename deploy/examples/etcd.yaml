# A larger etcd, with timing for a slow disk or network. A larger quota does not clear a NOSPACE alarm.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  etcd:
    local:
      extraArgs:
      - {name: quota-backend-bytes, value: "8589934592"}
      - {name: auto-compaction-retention, value: 1h}
      # The timeout has to be five heartbeats or more.
      - {name: heartbeat-interval, value: "250"}
      - {name: election-timeout, value: "2500"}
