hopPatch: 1
tags:
- {fromPatch: 0, etcd: 3.6.8-0, coreDNS: v1.14.2}
earliestEtcd: 3.5.32-0
schedulerReadiness: true
namedProbePort: true
instanceConfig: true
removedKubeletFlags: [pod-infra-container-image]
needsCgroupV2: true
kubeletClientBinding: true
