etcd: 3.6.4
flexVolumeDir: true
