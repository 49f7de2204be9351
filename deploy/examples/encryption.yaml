# Secrets encrypted in etcd. The key is yours to make, once:
#
#   ./encryption-key.sh | kubectl create -f -
#
# Keep a copy outside the cluster: without it, no backup of etcd can be read.
# Each API server restarts twice, first to learn the key and then to use it.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  apiServer:
    extraArgs:
    - {name: encryption-provider-config, value: /etc/kubernetes/encryption/config.yaml}
    files:
    - path: /etc/kubernetes/encryption/config.yaml
      secretKeyRef: {name: encryption, key: config.yaml}
