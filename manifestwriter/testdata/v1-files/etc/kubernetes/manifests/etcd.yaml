apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubeadm-operator.dev/nonce: q4m7x2b6k3zr
  name: etcd
  namespace: kube-system
spec:
  containers:
  - name: etcd
    image: registry.example/etcd:3.6.5-0
    command:
    - etcd
    - --fate=healthy
