etcd: 3.5.15
flexVolumeDir: true
