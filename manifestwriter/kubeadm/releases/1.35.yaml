hopPatch: 5
tags:
- {fromPatch: 0, etcd: 3.6.6-0, coreDNS: v1.13.1}
earliestEtcd: 3.5.32-0
flexVolumeDir: true
schedulerReadiness: true
namedProbePort: true
instanceConfig: true
removedKubeletFlags: [pod-infra-container-image]
needsCgroupV2: true
kubeletClientBinding: true
