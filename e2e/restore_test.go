//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

const restoreJournal = "/etc/kubernetes/kubeadm-operator/restore.json"

func TestRestoreFaultsOnOneNode(t *testing.T) {
	c := installed(t, lab.Options{}, "it restores etcd twice, and reboots at each phase")
	c.kubectl(t, "create", "secret", "generic", "precious", "--from-literal=text="+precious)
	c.step(t, "the restore pod is killed at each phase", func(t *testing.T) { c.restoreThrough(t, c.killRestorePod) })
	c.step(t, "the node reboots at each phase", func(t *testing.T) { c.restoreThrough(t, c.reboot) })
}

func TestRestoreOnThreeNodes(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3, Workers: 1}, "it restores etcd four times on three nodes")
	c.kubectl(t, "create", "secret", "generic", "precious", "--from-literal=text="+precious)
	c.step(t, "the data comes back on every member", func(t *testing.T) {
		c.restoreThrough(t, nil)
		c.requireNewServiceWorks(t)
	})
	c.step(t, "a restore that cannot stop every member puts the old data back", c.undoRestore)
	c.step(t, "the restore pods are killed at each phase", func(t *testing.T) { c.restoreThrough(t, c.killRestorePod) })
	c.step(t, "the nodes reboot at each phase", func(t *testing.T) { c.restoreThrough(t, c.reboot) })
	c.step(t, "a node that is down is refused, and a lost quorum is restored from the survivor's data", c.recoverQuorum)
}

func (c *cluster) revision(t *testing.T) (revision int64) {
	eventually(t, "the API tells its revision", func() (err error) {
		var list corev1.ConfigMapList
		if err = c.client.List(t.Context(), &list, client.InNamespace("default")); err == nil {
			revision, err = strconv.ParseInt(list.ResourceVersion, 10, 64)
		}
		return err
	})
	return revision
}

// loseData deletes the Secret precious and creates a later object. The function that it returns waits until the operator has
// reported a new restore, and requires that both changes are undone.
func (c *cluster) loseData(t *testing.T) (verify func()) {
	c.kubectl(t, "delete", "secret", "precious")
	c.kubectl(t, "create", "configmap", "later")
	revision := c.revision(t)
	return func() {
		t.Helper()
		c.awaitRestore(t, revision)
		requireWords(t, c.kubectl(t, "get", "secret", "precious", "--output=yaml"), base64.StdEncoding.EncodeToString([]byte(precious)))
		if later := c.kubectl(t, "get", "configmap", "later", "--ignore-not-found", "--output=name"); later != "" {
			t.Errorf("%s was created after the backup, and still exists", later)
		}
	}
}

// awaitRestore waits until the operator has reported a restore that came after the revision.
func (c *cluster) awaitRestore(t *testing.T, before int64) {
	t.Helper()
	c.awaitEtcd(t, "the restore is reported", func(s v1alpha1.EtcdStatus) bool { return s.Restore != nil && s.Restore.Revision > before })
	if now := c.revision(t); now <= before {
		t.Errorf("the revision has fallen from %d to %d", before, now)
	}
}

func (c *cluster) accept(t *testing.T) {
	c.cli(t, "etcd accept", 0)
	c.waitReady(t)
}

var createdOperation = regexp.MustCompile(`created Operation (\S+)`)

// approveRestore restores a backup with the plugin, and returns the Operation's name as soon as it is approved.
func (c *cluster) approveRestore(t *testing.T, backup string) string {
	name := createdOperation.FindStringSubmatch(c.cli(t, "etcd restore "+backup, 0, "will be lost"))[1]
	c.cli(t, "operation approve "+name, 0)
	return name
}

// requireNewServiceWorks shows that the controllers, the scheduler, the worker's kubelet and its kube-proxy all see new objects.
func (c *cluster) requireNewServiceWorks(t *testing.T) {
	const image = "localhost/coredns:v1.13.2"
	must(t, c.LoadProgram(t.Context(), image))
	text := strings.Replace(fmt.Sprintf(workload, image), "tolerations: [{key: node-role.kubernetes.io/control-plane}]", "", 1)
	c.applyText(t, text)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=5m")
	address := c.kubectl(t, "get", "service/web", "--output=jsonpath={.spec.clusterIP}")
	eventually(t, "the Service answers on the worker", func() error {
		_, err := c.Exec(t.Context(), c.Workers[0], nil, "curl", "--silent", "--fail", "--max-time", "2", "http://"+address+":8080/health")
		return err
	})
	c.kubectl(t, "delete", "deployment/web", "service/web")
}

// restoreThrough takes a backup and restores it. If fault is not nil, it hits the first two control-plane nodes once in each phase.
func (c *cluster) restoreThrough(t *testing.T, fault func(*testing.T, string)) {
	name := c.takeBackup(t)
	verify, requireOneCluster := c.loseData(t), c.watchEtcdClusters(t)
	operation := createdOperation.FindStringSubmatch(c.cli(t, "etcd restore "+name, 0, "will be lost"))[1]
	var faults sync.WaitGroup
	if fault != nil {
		for _, node := range c.ControlPlanes[:min(2, len(c.ControlPlanes))] {
			faults.Go(func() { t.Run(node, func(t *testing.T) { c.hitEachPhase(t, node, fault) }) })
		}
	}
	c.cli(t, "operation approve "+operation, 0)
	faults.Wait()
	verify()
	c.accept(t)
	c.awaitHealthyMembers(t, len(c.ControlPlanes))
	requireOneCluster()
	for _, node := range c.ControlPlanes {
		if values, err := c.etcdValues(t, node, "/registry/secrets/default/precious", etcdGateway...); err != nil || len(values) != 1 {
			t.Errorf("the member on %s does not have the restored Secret: %v", node, err)
		}
		c.requireCleanManifests(t, node, etcd, "--force-new-cluster")
	}
}

// The bracket keeps the pattern from matching the shell that looks for it.
const restorePodPattern = `'^/kubeadm-operato[r] node job --restore'`

// freezeAtNextPhase is a script that stops the restore pod's process as soon as the journal has another phase than $1, and prints
// that phase. It prints nothing once the restore has ended. It starts no process while it polls, because some phases take only a
// few milliseconds.
const freezeAtNextPhase = `
phase() { [[ $(<` + restoreJournal + `) =~ \"phase\":\ \"([A-Za-z]+)\" ]] && now=${BASH_REMATCH[1]} || now=; } 2>/dev/null
mkfifo /run/never-$$ && exec 3<>/run/never-$$
until pid=$(pgrep --newest --full ` + restorePodPattern + `); do phase; [[ -n $1 && -z $now ]] && exit; sleep 0.05; done
while phase; [[ $now == "$1" ]]; do read -rt 0.001 -u 3; done
[[ -z $now ]] || { kill -STOP "$pid" || pkill -STOP --full ` + restorePodPattern + `; phase; echo "$now"; }`

func (c *cluster) hitEachPhase(t *testing.T, node string, fault func(*testing.T, string)) {
	var hit []string
	for last := ""; ; {
		last = strings.TrimSpace(c.run(t, node, "timeout", fmt.Sprint(waitLimit.Seconds()), "bash", "-c", freezeAtNextPhase, "bash", last))
		if last == "" {
			break
		}
		hit = append(hit, last)
		fault(t, node)
	}
	// The process may have been stopped just after it had finished.
	c.run(t, node, "sh", "-c", "pkill -CONT --full "+restorePodPattern+" || true")
	t.Logf("the fault has hit %s in these phases: %s", node, hit)
	for _, phases := range [][]string{{"Stopping"}, {"Verifying", "Joining"}} {
		if !slices.ContainsFunc(hit, func(phase string) bool { return slices.Contains(phases, phase) }) {
			t.Errorf("the fault has missed %s", phases)
		}
	}
}

func (c *cluster) killRestorePod(t *testing.T, node string) {
	c.run(t, node, "sh", "-c", "pkill -KILL --full "+restorePodPattern+"; while pgrep --full "+restorePodPattern+"; do sleep 0.01; done")
}

// watchEtcdClusters makes each node log which cluster answers a read that needs a quorum, also after a reboot. The function that it
// returns requires that the old cluster's last answer came before the new cluster's first. All nodes share one kernel clock.
func (c *cluster) watchEtcdClusters(t *testing.T) (require func()) {
	script := fmt.Sprintf(`#!/bin/sh
while sleep 0.5; do
  start=$(date +%%s%%N)
  id=$(curl --silent --fail --max-time 1 %s/v3/kv/range --data '{"key": "eA=="}' %s | grep -o 'cluster_id":"[0-9]*') &&
    echo "$start ${id##*\"}" >>/opt/clusters
done
`, etcdGateway[0], strings.Join(etcdGateway[1:], " "))
	for _, node := range c.ControlPlanes {
		c.put(t, node, "/opt/watch-clusters", []byte(script))
		c.put(t, node, "/etc/systemd/system/clusters.service", []byte("[Service]\nExecStart=/opt/watch-clusters\n[Install]\nWantedBy=multi-user.target\n"))
		c.run(t, node, "sh", "-ec", "rm -f /opt/clusters; systemctl enable --now clusters")
	}
	return func() {
		var answers, clusters []string
		for _, node := range c.ControlPlanes {
			answers = slices.AppendSeq(answers, strings.Lines(c.run(t, node, "sh", "-ec", "systemctl disable --quiet --now clusters; cat /opt/clusters")+"\n"))
		}
		for _, answer := range slices.Sorted(slices.Values(answers)) {
			if fields := strings.Fields(answer); len(fields) == 2 {
				clusters = append(clusters, fields[1])
			}
		}
		if clusters = slices.Compact(clusters); len(clusters) != 2 {
			t.Errorf("want answers from one cluster and then from another, have them from %s", clusters)
		}
	}
}

func journalHas(phase string) string { return `grep -q '"phase": "` + phase + `"' ` + restoreJournal }

func (c *cluster) undoRestore(t *testing.T) {
	first, second, third := c.ControlPlanes[0], c.ControlPlanes[1], c.ControlPlanes[2]
	name := c.takeBackup(t)
	c.kubectl(t, "create", "configmap", "kept")
	c.putFile(t, first, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
	operation := c.approveRestore(t, name)
	c.onNodeWhen(t, third, journalHas("Armed"), "touch /etc/kubernetes/kubeadm-operator/hold")
	c.onNodeWhen(t, second, journalHas("Promised"), "true")
	// The coordinator would give up by itself after ten minutes.
	t.Log(c.run(t, first, "/opt/kubeadm-operator", "node", "etcd", "restore", "--undo", "--yes"))
	c.run(t, third, "rm", "/etc/kubernetes/kubeadm-operator/hold")
	c.awaitPhase(t, operation, v1alpha1.PhaseAborted, "The cluster has its old data")
	c.waitReady(t)
	c.kubectl(t, "delete", "configmap", "kept")
}

func (c *cluster) recoverQuorum(t *testing.T) {
	first, second, third := c.ControlPlanes[0], c.ControlPlanes[1], c.ControlPlanes[2]
	name := c.config(t).Status.Etcd.LastBackup.Name
	must(t, c.PowerOff(t.Context(), third))
	c.waitFor(t, v1alpha1.ReasonNodeNotReady, third)
	c.cli(t, "etcd restore "+name, 1, "node "+third+" is not Ready", "goneNodes")
	c.cli(t, "etcd restore "+name+" --dry-run --gone "+third, 0, "every check has passed")

	c.kubectl(t, "create", "configmap", "after-every-backup")
	revision := c.revision(t)
	c.corruptDatabase(t, second)
	c.onNodeWhen(t, first, "! curl --silent --fail --max-time 2 http://127.0.0.1:2381/health", "sleep 5")
	address := c.addressOf(t, first)
	for _, node := range []string{first, second} {
		c.putFile(t, node, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
	}
	c.run(t, second, "systemd-run", "/opt/kubeadm-operator", "node", "etcd", "restore", "--follow", address, "--yes")
	t.Log(c.run(t, first, "/opt/kubeadm-operator", "node", "etcd", "restore", "--own-data", "--gone", third, "--yes"))
	c.awaitRestore(t, revision)
	c.kubectl(t, "get", "configmap", "after-every-backup")
	c.kubectl(t, "delete", "node", third)
	c.ControlPlanes = c.ControlPlanes[:2]
	c.accept(t)
	c.cli(t, "etcd status", 0, second)
}
