etcd: 3.5.21
flexVolumeDir: true
