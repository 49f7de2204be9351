hopPatch: 3
tags:
- {fromPatch: 0, etcd: 3.5.16-0, coreDNS: v1.11.3}
flexVolumeDir: true
schedulerReadiness: true
