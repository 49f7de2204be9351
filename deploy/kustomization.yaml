apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds/kubeadm-operator.dev_addons.yaml
- crds/kubeadm-operator.dev_clusterconfigurations.yaml
- crds/kubeadm-operator.dev_nodeconfigurations.yaml
- crds/kubeadm-operator.dev_operations.yaml
- crds/kubeadm-operator.dev_runtimetaskgroups.yaml
- crds/kubeadm-operator.dev_runtimetasks.yaml
- namespace.yaml
- rbac.yaml
- manager.yaml
