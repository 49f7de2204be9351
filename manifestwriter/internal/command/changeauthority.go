package command

import (
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/authority"
)

func init() {
	handlers["changeAuthority"] = Handler{DryRun: asDryRun(authority.Check), Run: authority.Run}
}
