etcd: 3.5.16
flexVolumeDir: true
