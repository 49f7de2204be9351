apiVersion: v1
kind: Namespace
metadata:
  name: kubeadm-operator-system
  labels:
    # The Jobs need hostPath and the host's network. Whoever can create pods here is root on every node.
    pod-security.kubernetes.io/enforce: privileged
