package operation

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

func TestATaskThatAnAbortHasCutOffEndsOnlyOnce(t *testing.T) {
	pass := &nodeconfiguration.Pass{Snapshot: &observe.Snapshot{Source: observe.Source{Now: time.Now()}}}
	o := &operation{Operations: &Operations{Cluster: &clusterconfiguration.Cluster{Pass: pass}}, object: &v1alpha1.Operation{}}
	cutOff := &task{operation: o, object: &v1alpha1.RuntimeTask{}}
	cutOff.object.Spec.Commands = []v1alpha1.Command{{Uncordon: &v1alpha1.NoOptions{}}}
	cutOff.status.Commands = []v1alpha1.CommandStatus{{Phase: v1alpha1.PhasePending}}
	cutOff.describe(v1alpha1.PhaseAborted, false)
	first := cutOff.status.DeepCopy()

	pass.Now = pass.Now.Add(time.Minute)
	pass.Moved = false
	cutOff.describe(v1alpha1.PhaseAborted, false)
	if diff := cmp.Diff(*first, cutOff.status); diff != "" || pass.Moved || first.Commands[0].Phase != v1alpha1.PhaseAborted {
		t.Errorf("the command is %s, another pass is asked for: %t, and the status has changed by:\n%s", first.Commands[0].Phase, pass.Moved, diff)
	}
}
