package work

import "testing"

func TestActivity(t *testing.T) {
	for command, want := range map[string]string{
		"":                               "changing etcd on cp-1",
		"the kubelet's change":           "changing the configuration of the kubelet on cp-1",
		"upgradeComponent etcd":          "upgrading etcd on cp-1",
		"upgradeComponent kubelet-files": "preparing the kubelet's files on cp-1 for the new version",
		"upgradeComponent coredns":       "upgrading CoreDNS",
		"countManifests":                 "running the command countManifests on cp-1",
	} {
		if got := (Step{Node: "cp-1", Component: "etcd", Command: command}).Activity(); got != want {
			t.Errorf("%q: want %q, got %q", command, want, got)
		}
	}
}
