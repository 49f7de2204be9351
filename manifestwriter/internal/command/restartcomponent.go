package command

import (
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
)

func init() {
	handlers["restartComponent"] = Handler{DryRun: described(staticpods.DescribeRestart), Run: staticpods.RunRestart}
}
