hopPatch: 4
tags:
- {fromPatch: 0, etcd: 3.5.15-0, coreDNS: v1.11.1}
- {fromPatch: 4, etcd: 3.5.15-0, coreDNS: v1.11.3}
flexVolumeDir: true
