apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubeadm-operator.dev/nonce: h6t2w5c3n7de
  name: etcd
  namespace: kube-system
spec:
  containers:
  - name: etcd
    image: registry.example/etcd:3.6.5-0
    command:
    - etcd
    - --fate=healthy
