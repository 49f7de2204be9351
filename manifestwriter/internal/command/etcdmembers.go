package command

import (
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
)

func init() {
	handlers["defragmentEtcd"] = Handler{DryRun: asDryRun(etcd.DescribeDefragment), Run: etcd.Defragment}
	handlers["removeEtcdMember"] = Handler{DryRun: asDryRun(etcd.DescribeRemoval), Run: etcd.RemoveMember}
	handlers["replaceEtcdMember"] = Handler{DryRun: asDryRun(etcdrestore.Check), Run: etcdrestore.Start}
}
