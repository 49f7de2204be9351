apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds/kubeadm-operator.dev_clusterconfigurations.yaml
- crds/kubeadm-operator.dev_nodeconfigurations.yaml
- namespace.yaml
- rbac.yaml
- manager.yaml
