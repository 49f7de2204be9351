package condition

import (
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestAStoppedRolloutIsNotHiddenByAWait(t *testing.T) {
	rolledBack := string(v1alpha1.OutcomeRolledBack)
	for _, test := range []struct {
		reasons []string
		want    string
	}{
		{[]string{v1alpha1.ReasonWaitingAtGate}, v1alpha1.ReasonWaitingAtGate},
		{[]string{v1alpha1.ReasonWaitingAtGate, v1alpha1.ReasonStopped}, v1alpha1.ReasonStopped},
		{[]string{v1alpha1.ReasonStopped, v1alpha1.ReasonWriting}, v1alpha1.ReasonWriting},
		{[]string{v1alpha1.ReasonWaitingAtGate, v1alpha1.ReasonStopped, rolledBack}, rolledBack},
	} {
		var report Report
		for _, reason := range test.reasons {
			report.Findings = append(report.Findings, Finding{Reason: reason})
		}
		if have := report.Headline().Reason; have != test.want {
			t.Errorf("of %v, want %s, have %s", test.reasons, test.want, have)
		}
	}
}
