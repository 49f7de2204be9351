package command

import (
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
)

func init() {
	handlers["snapshotEtcd"] = Handler{DryRun: described(etcd.DescribeSnapshot), Run: etcd.Snapshot}
}
