package rescue

import (
	"slices"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func TestAPeerIsForgottenOnlyWhenItHasLeft(t *testing.T) {
	own := plan.EtcdMember{Healthy: true, Local: true, URL: "https://192.0.2.1:2379"}
	third := plan.EtcdMember{Healthy: true, URL: "https://192.0.2.3:2379"}
	known := []string{"192.0.2.2"}
	for name, c := range map[string]struct {
		members []plan.EtcdMember
		want    []string
	}{
		"it is down":               {[]plan.EtcdMember{own, {}, third}, []string{"192.0.2.2", "192.0.2.3"}},
		"it has left":              {[]plan.EtcdMember{own, third}, []string{"192.0.2.3"}},
		"this is the only one now": {[]plan.EtcdMember{own}, nil},
	} {
		if peers := peersOf(c.members, known); !slices.Equal(peers, c.want) {
			t.Errorf("%s: the peers are %v, and should be %v", name, peers, c.want)
		}
	}
}
