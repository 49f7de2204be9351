etcd: 3.7.0
flexVolumeDir: false
