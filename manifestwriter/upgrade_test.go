package manifestwriter

import (
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const oldEtcd, newEtcd = "registry.example/etcd:3.6.5-0", "registry.example/etcd:3.7.0-0"

func (n *node) upgrade(f fate, oneWay string) plan.Request {
	request := n.request("upgrade", f)
	request.Target.Upgrade = &effective.Upgrade{Image: newEtcd, Version: "v1.37.0"}
	request.OneWay = oneWay
	return request
}

func TestTheLastEtcdMemberIsRolledBackOnlyIfItNeverServed(t *testing.T) {
	for name, c := range map[string]struct {
		fate    fate
		oneWay  string
		killed  bool
		outcome v1alpha1.Outcome
		image   string
	}{
		"not the last member":            {passesThenDie, "", false, v1alpha1.OutcomeRolledBack, oldEtcd},
		"the member served":              {passesThenDie, "snapshot a", false, v1alpha1.OutcomeFailed, newEtcd},
		"the member never listened":      {crashes, "snapshot a", false, v1alpha1.OutcomeRolledBack, oldEtcd},
		"no writer saw the member start": {crashes, "snapshot a", true, v1alpha1.OutcomeFailed, newEtcd},
		"the member works":               {healthy, "snapshot a", false, v1alpha1.OutcomeApplied, newEtcd},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, etcd)
			request := n.upgrade(c.fate, c.oneWay)
			if c.killed {
				n.once(n.begun(1), func() { panic(death{}) })
				equal(t, "killed", true, n.applyUntilKilled(request))
			}
			result := n.apply(request, c.outcome)
			equal(t, "the image", c.image, n.manifest().Pod.Spec.Containers[0].Image)
			equal(t, "the snapshot is named", c.image == newEtcd, strings.Contains(result.Message, "snapshot a"))
		})
	}
}

func TestRestoreRefusesAnEarlierMinorVersionOfEtcd(t *testing.T) {
	n := newNode(t, etcd)
	n.apply(n.upgrade(healthy, ""), v1alpha1.OutcomeApplied, oldEtcd+" → "+newEtcd)
	for _, damaged := range []bool{false, true} {
		n.mayBreak = damaged
		if damaged {
			write(t, n.file, "{")
		}
		result, err := n.host.Restore(t.Context(), RestoreRequest{Component: etcd, Revision: 1, Waived: v1alpha1.Guards()})
		must(t, err)
		wantResult(t, result, v1alpha1.OutcomeRefused, "3.6.5 cannot open the data of 3.7.0", "node etcd restore")
	}
}

func TestAPatchThatSetsTheImageRefusesAnUpgrade(t *testing.T) {
	n := newNode(t, etcd)
	request := n.upgrade(healthy, "")
	request.Target.Settings.Patches = []v1alpha1.Patch{{Patch: "spec: {containers: [{name: etcd, image: '" + oldEtcd + "'}]}"}}
	n.apply(request, v1alpha1.OutcomeRefused, "a patch sets the image")
	n.wantUntouched()
}
