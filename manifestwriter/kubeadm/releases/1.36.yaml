etcd: 3.6.8
flexVolumeDir: false
