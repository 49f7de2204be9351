package reconciler

import "testing"

func TestThePluginShowsAndSteersAnOperation(t *testing.T) {
	w := pluginWorld(t, 2)
	steer := func(line string, code int, words ...string) {
		t.Helper()
		w.plugin("operation "+line).want(code, words...)
		w.settle()
	}
	steer("status o", 2, "there is no Operation o")
	w.operate("o", "mode: Controlled, restart: {components: [etcd, kube-scheduler]}")
	steer("retry o", 2, "no failed command")
	steer("pause o", 0)
	steer("list", 0, "Paused: spec.paused is set")
	steer("resume o", 0)
	w.nodes[0].failWrites("no luck")
	steer("approve o", 0, "approved o.restart.cp-1\n")
	requireEqual(t, "the tree", `o (Controlled) 0/1
└─ restart (Serial) 0/2 Failed
   ├─ cp-1 0/2 Failed
   │  ├─ restartComponent etcd Failed: no luck
   │  └─ restartComponent kube-scheduler
   └─ cp-2 0/2 Pending
      ├─ restartComponent etcd
      └─ restartComponent kube-scheduler

Failed: restartComponent etcd on cp-1 failed: no luck. To go on, add {task: o.restart.cp-1, attempt: 1, action: Retry} to the Operation's spec.recovery, or Skip
Next: kubectl kubeadm operation retry|skip|abort o
`, w.plugin("operation status o").want(1))
	w.plugin("status").want(0, "Operation o is Failed")
	steer("skip o cp-2", 2, "no failed command on cp-2")
	steer("skip o", 0, "Skip: restartComponent etcd on cp-1")
	w.nodes[0].answer = nil
	steer("retry o cp-1", 0, "Retry: restartComponent kube-scheduler on cp-1")

	follower := w.plugin("operation status o --follow").until("needs {task: o.restart.cp-2}", func() {})
	steer("approve o --all", 0, "o.restart.cp-2")
	follower.want(0, "restart (Serial) 2/2 Succeeded", "apart from what was skipped")
	steer("status o -o json", 0, `"kind": "RuntimeTask"`)
	steer("abort o", 2, "has finished as Succeeded")
}
