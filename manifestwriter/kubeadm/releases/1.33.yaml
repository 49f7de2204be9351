hopPatch: 4
tags:
- {fromPatch: 0, etcd: 3.5.21-0, coreDNS: v1.12.0}
flexVolumeDir: true
schedulerReadiness: true
