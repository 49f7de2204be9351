apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubeadm-operator.dev/nonce: q3v7k2m5x4ab
  name: etcd
  namespace: kube-system
spec:
  containers:
  - name: etcd
    image: registry.example/etcd:3.6.5-0
    command:
    - etcd
    - --fate=crashes
