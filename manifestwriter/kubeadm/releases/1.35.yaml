etcd: 3.6.6
flexVolumeDir: true
