# Another name for the API. Each API server gets a new certificate with it, beside the names that it has, and none restarts.
# Point the name at your load balancer. Kubeconfigs and controlPlaneEndpoint keep the old one.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  apiServer:
    certSANs: [api.example.org]
