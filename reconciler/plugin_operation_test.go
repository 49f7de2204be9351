package reconciler

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestThePluginShowsAndControlsAnOperation(t *testing.T) {
	w := pluginWorld(t, 2)
	run := func(line string, code int, words ...string) {
		t.Helper()
		w.plugin("operation "+line).want(code, words...)
		w.settle()
	}
	run("status o", 2, "there is no Operation o")
	w.operate("o", "mode: Controlled, restart: {components: [etcd, kube-scheduler]}")
	run("retry o", 2, "no failed command")
	run("pause o", 0)
	run("list", 0, "Paused: the Operation is paused, because its spec.paused is set")
	run("resume o", 0)
	w.nodes[0].failWrites("no luck")
	run("approve o", 0, "approved o.restart.cp-1\n")
	requireEqual(t, "the tree", `o (Controlled) 0/1
└─ restart (Serial) 0/2 Failed
   ├─ cp-1 0/2 Failed
   │  ├─ restartComponent etcd Failed: no luck
   │  └─ restartComponent kube-scheduler
   └─ cp-2 0/2 Pending
      ├─ restartComponent etcd
      └─ restartComponent kube-scheduler

[step 1 of 4] Failed: restartComponent etcd on cp-1 failed: no luck. `+
		"Fix the cause, then run `kubectl kubeadm operation retry o`. "+
		"To continue without this command, run `kubectl kubeadm operation skip o cp-1`. "+
		"If you do not use the plugin, add {task: o.restart.cp-1, attempt: 1, action: Retry} to the Operation's spec.recovery, "+
		"or the same entry with the action Skip\n"+
		"Next: fix the cause, then run `kubectl kubeadm operation retry o`. "+
		"Instead of retry, use skip to continue without the failed command, or abort to end the Operation\n", w.plugin("operation status o").want(1))
	w.plugin("status").want(0, "Operation o is Failed")
	run("skip o cp-2", 2, "no failed command on cp-2")
	run("skip o", 0, "Skip: restartComponent etcd on cp-1")
	w.nodes[0].answer = nil
	run("retry o cp-1", 0, "Retry: restartComponent kube-scheduler on cp-1")

	follower := w.plugin("operation status o --follow").until("add {task: o.restart.cp-2}", func() {})
	run("approve o --all", 0, "o.restart.cp-2")
	follower.want(0, "restart (Serial) 2/2 Succeeded", "apart from the commands that were skipped")
	run("status o -o json", 0, `"kind": "RuntimeTask"`)
	run("abort o", 2, "has finished as Succeeded")
}

func TestRestartTakesAllComponentsAndASelector(t *testing.T) {
	w := pluginWorld(t, 1)
	turn := func() { w.turn() }
	w.plugin("restart --all --dry-run").until("", turn).want(0, "(DryRun)", "restartComponent etcd", "restartComponent kube-scheduler")
	w.plugin("restart etcd -l pool=absent").until("", turn).want(1, "Invalid", "pool in (absent)")
}

func TestSecretsRewriteCreatesAnOperation(t *testing.T) {
	w := pluginWorld(t, 1)
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "encryption"}, StringData: map[string]string{"config.yaml": `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers: [{secretbox: {keys: [{name: a, secret: YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWE=}]}}, {identity: {}}]`}}
	w.plugin("secrets rewrite").until("", func() { w.turn() }).want(0, "Secrets are now stored without encryption")
	must(t, admin.Create(w.ctx, key))
	example, err := os.ReadFile("../deploy/examples/encryption.yaml")
	must(t, err)
	w.apply(strings.Replace(string(example), "    extraArgs:\n", "    extraArgs:\n    - {name: event-ttl, value: 3h}\n", 1))
	w.writes = nil
	output := w.plugin("secrets rewrite").until("", func() { w.turn() }).
		want(0, "created Operation rewrite-secrets-", "rewriteSecrets Succeeded", `Secrets are now stored with the encryption key "a"`)
	if strings.Contains(output, "YWFh") {
		t.Errorf("the output has the key itself: %s", output)
	}
	w.requireWrites("cp-1/", "cp-1/")
	for _, job := range w.requireEtcdJobs("cp-1/defragmentEtcd", "cp-1/defragmentEtcd") {
		requireEqual(t, "the history is dropped too", true, job.request.Command.DefragmentEtcd.Compact)
	}
}
