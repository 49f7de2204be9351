# A second scheduler profile, which packs Pods with `schedulerName: bin-packing` onto few nodes.
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  scheduler:
    extraArgs:
    - {name: config, value: /etc/kubernetes/scheduler/config.yaml}
    files:
    - path: /etc/kubernetes/scheduler/config.yaml
      content: |
        apiVersion: kubescheduler.config.k8s.io/v1
        kind: KubeSchedulerConfiguration
        # With --config, the scheduler ignores --kubeconfig.
        clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
        profiles:
        - schedulerName: default-scheduler
        - schedulerName: bin-packing
          pluginConfig:
          - name: NodeResourcesFit
            args: {scoringStrategy: {type: MostAllocated}}
