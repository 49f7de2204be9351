package manifestwriter

import (
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func TestARehearsalComparesWithTheFilesFromBeforeTheChange(t *testing.T) {
	const file = "/etc/kubernetes/extra/tokens.csv"
	n := newNode(t, apiServer)
	request := func(content string) plan.Request {
		r := n.delivery(content, file, content)
		r.Target.Settings.ExtraArgs = append(r.Target.Settings.ExtraArgs, v1alpha1.Arg{Name: "token-auth-file", Value: file})
		return r
	}
	n.apply(request("earlier"), v1alpha1.OutcomeApplied)
	script, err := n.host.SetUpRehearsal(withChecks(request("new")), t.TempDir())
	must(t, err)
	equal(t, "what the first API server reads", "earlier", read(t, staticpod.FlagValue(script.Checks.Earlier, "token-auth-file")))

	script, err = n.host.SetUpRehearsal(withChecks(request("new"), check.Change{Component: apiServer}.Names()...), t.TempDir())
	must(t, err)
	equal(t, "the checks, if all are waived", nil, script.Checks)
}
