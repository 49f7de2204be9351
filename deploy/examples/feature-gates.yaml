# A feature gate on each component that it concerns, and the API that goes with it. This one is alpha in 1.34.
# One value holds all of a component's gates. A gate that concerns the kubelet goes into kubelet.config.featureGates too.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  apiServer:
    extraArgs:
    - {name: feature-gates, value: "StorageVersionAPI=true,APIServerIdentity=true"}
    - {name: runtime-config, value: internal.apiserver.k8s.io/v1alpha1=true}
  controllerManager:
    extraArgs:
    - {name: feature-gates, value: "StorageVersionAPI=true,APIServerIdentity=true"}
