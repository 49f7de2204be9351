hopPatch: 0
tags:
- {fromPatch: 0, etcd: 3.7.0-0, coreDNS: v1.14.6}
earliestEtcd: 3.6.11-0
schedulerReadiness: true
namedProbePort: true
instanceConfig: true
removedKubeletFlags: [pod-infra-container-image]
needsCgroupV2: true
kubeletClientBinding: true
