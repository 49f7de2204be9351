# An audit log in /var/log/kubernetes/audit on each control-plane node, of about 1 GB at most.
# Editing the ConfigMap rolls the new policy out. If the API server has other settings, merge this into `kubectl kubeadm import`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: audit
  namespace: kubeadm-operator-system
data:
  policy.yaml: |
    apiVersion: audit.k8s.io/v1
    kind: Policy
    omitStages: [RequestReceived]
    rules:
    - level: None
      nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]
    - level: None
      resources: [{group: coordination.k8s.io, resources: [leases]}]
    # A higher level would copy the contents of Secrets into the log.
    - level: Metadata
---
apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  apiServer:
    extraArgs:
    - {name: audit-policy-file, value: /etc/kubernetes/audit/policy.yaml}
    - {name: audit-log-path, value: /var/log/kubernetes/audit/audit.log}
    - {name: audit-log-maxage, value: "30"}
    - {name: audit-log-maxbackup, value: "10"}
    - {name: audit-log-maxsize, value: "100"}
    # Mount the whole directory, because a log file that is mounted by itself cannot be rotated.
    extraVolumes:
    - {name: audit-log, hostPath: /var/log/kubernetes/audit, mountPath: /var/log/kubernetes/audit, pathType: DirectoryOrCreate}
    files:
    - path: /etc/kubernetes/audit/policy.yaml
      configMapKeyRef: {name: audit, key: policy.yaml}
