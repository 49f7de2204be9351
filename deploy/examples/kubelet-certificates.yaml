# Kubelets with serving certificates that the cluster's CA has signed, and an API server that verifies them.
# Each kubelet restarts and asks for a certificate, and the operator approves the request. The API server is changed last.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  kubelet:
    allowRestart: true
    approveServingCertificates: true
    config:
      serverTLSBootstrap: true
  apiServer:
    extraArgs:
    - {name: kubelet-certificate-authority, value: /etc/kubernetes/pki/ca.crt}
