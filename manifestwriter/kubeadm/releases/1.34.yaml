hopPatch: 3
tags:
- {fromPatch: 0, etcd: 3.6.4-0, coreDNS: v1.12.1}
- {fromPatch: 3, etcd: 3.6.5-0, coreDNS: v1.12.1}
earliestEtcd: 3.5.32-0
flexVolumeDir: true
schedulerReadiness: true
namedProbePort: true
instanceConfig: true
