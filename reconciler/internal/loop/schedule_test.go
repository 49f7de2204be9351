package loop

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

func TestWorkThatHasStartedKeepsItsSlotWhenOtherWorkCannotStart(t *testing.T) {
	var tried []string
	propose := func(node, subject string, purpose work.Purpose, result error) work.Proposal {
		w := work.Work{Step: work.Step{Node: node, Command: subject}, Purpose: purpose, On: work.Node{Worker: node != "cp-1"}}
		start := func(context.Context) error {
			tried = append(tried, w.String())
			return result
		}
		return work.Proposal{Work: w, Start: start, Wait: func(condition.Finding) {}}
	}
	err := new(Loop).schedule(t.Context(), &pass{state: &schedule.State{}}, []work.Proposal{
		propose("w-1", "kube-proxy", work.Change, nil),
		propose("cp-1", "kube-proxy", work.Renewal, work.CannotStart{Cause: errors.New("there is no token")}),
		propose("w-2", "kubelet", work.Change, nil),
	})
	if diff := cmp.Diff([]string{"kube-proxy on w-1", "kube-proxy on cp-1"}, tried); diff != "" || err != nil {
		t.Errorf("error %v, and the work that was tried (-want +got):\n%s", err, diff)
	}
}
