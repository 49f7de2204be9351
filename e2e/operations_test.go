//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

const (
	onControlPlane = `nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}`
	onWorkers      = `nodeSelector: {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]}`
	snapshots      = "/etc/kubernetes/kubeadm-operator/snapshots"
)

func TestOperations(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3, Workers: 1}, "it needs four nodes")
	c.step(t, "groups run in order, Serial and Parallel", c.runInOrder)
	c.step(t, "Controlled waits for each approval", c.awaitApprovals)
	c.step(t, "a dry run changes nothing, and fails where the real one would", c.dryRun)
	c.step(t, "a failure stops everything, a fix rolls out, and retry and skip continue the Operation", c.recoverFromFailure)
	c.step(t, "an abort lets a restart finish, and names the cordoned node", c.abort)
	c.step(t, "a manager that is killed repeats nothing", c.killDuringOperation)
	c.step(t, "an Operation becomes invalid if a group or task is edited, deleted or added", c.tamper)
	c.step(t, "snapshots are private, limited in number, and can be restored", c.takeSnapshots)
	c.passOn(t)
}

// cli runs the plugin that make has built.
func (c *cluster) cli(t *testing.T, line string, code int, words ...string) string {
	t.Helper()
	dir, err := filepath.Abs("../bin")
	must(t, err)
	return c.plugin(t, dir, line, code, words...)
}

// operate creates an Operation. spec is a YAML map in flow style, without the outer braces.
func (c *cluster) operate(t *testing.T, name, spec string) {
	t.Helper()
	object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &object.Spec))
	must(t, c.client.Create(t.Context(), object))
}

func workflow(groups ...string) string {
	return "custom: {workflow: [{" + strings.Join(groups, "}, {") + "}]}"
}

// awaitPhase waits until an Operation has the phase for its current generation, and its message contains all the words.
func (c *cluster) awaitPhase(t *testing.T, name string, phase v1alpha1.Phase, words ...string) *v1alpha1.Operation {
	t.Helper()
	return c.awaitPhaseWithin(t, waitLimit, name, phase, words...)
}

func (c *cluster) awaitPhaseWithin(t *testing.T, limit time.Duration, name string, phase v1alpha1.Phase, words ...string) *v1alpha1.Operation {
	t.Helper()
	object := &v1alpha1.Operation{}
	eventuallyWithin(t, limit, fmt.Sprintf("Operation %s is %s with %q", name, phase, words), func() error {
		*object = v1alpha1.Operation{}
		if err := c.client.Get(t.Context(), client.ObjectKey{Name: name}, object); err != nil || object.Status.ObservedGeneration != object.Generation {
			return errors.Join(err, errors.New("the operator has not seen the latest spec yet"))
		}
		is, message := object.Status.Phase, meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady).Message
		if is == phase && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(message, word) }) {
			t.Log(message)
			return nil
		}
		if is.Finished() || is == v1alpha1.PhaseFailed {
			t.Fatalf("want %s with %q, have %s: %s", phase, words, is, message)
		}
		return fmt.Errorf("%s: %s", is, message)
	})
	return object
}

func (c *cluster) task(t *testing.T, name string) *v1alpha1.RuntimeTask {
	t.Helper()
	task := &v1alpha1.RuntimeTask{}
	eventually(t, "task "+name+" can be read", func() error { return c.client.Get(t.Context(), client.ObjectKey{Name: name}, task) })
	return task
}

func (c *cluster) cordoned(t *testing.T, name string) bool {
	node := &corev1.Node{}
	must(t, c.client.Get(t.Context(), client.ObjectKey{Name: name}, node))
	return node.Spec.Unschedulable
}

func (c *cluster) runInOrder(t *testing.T) {
	const pause = `template: {commands: [{preflight: {}}, {wait: {duration: 6s}}]}`
	c.operate(t, "order", workflow(
		"name: serial, "+onControlPlane+", "+pause, "name: all, strategy: Parallel, "+pause,
		"name: pairs, strategy: Parallel, maxUnavailable: 2, nodeFilter: Tail, "+pause, "name: head, nodeFilter: Head, "+pause))
	c.cli(t, "operation status order --follow", 0, "├─ serial (Serial) 3/3 Succeeded", "wait Succeeded: waited for 6s")

	nodes := slices.Concat(c.ControlPlanes, c.Workers)
	var earlier time.Time
	for _, group := range []struct {
		name  string
		nodes []string
		most  int
	}{{"serial", c.ControlPlanes, 1}, {"all", nodes, 4}, {"pairs", nodes[1:], 2}, {"head", nodes[:1], 1}} {
		var runs []v1alpha1.Run
		for _, node := range group.nodes {
			runs = append(runs, c.task(t, "order."+group.name+"."+node).Status.Run)
		}
		most, last := 0, earlier
		for i, run := range runs {
			overlapping := slices.DeleteFunc(slices.Clone(runs), func(other v1alpha1.Run) bool {
				return other.StartTime.After(run.StartTime.Time) || !other.CompletionTime.After(run.StartTime.Time)
			})
			most = max(most, len(overlapping))
			if run.StartTime.Time.Before(earlier) || i > 0 && run.StartTime.Before(runs[i-1].StartTime) {
				t.Errorf("%s on %s started out of turn", group.name, group.nodes[i])
			}
			if run.CompletionTime.After(last) {
				last = run.CompletionTime.Time
			}
		}
		earlier = last
		if most != group.most {
			t.Errorf("%d tasks of %s ran at once", most, group.name)
		}
	}
}

func (c *cluster) awaitApprovals(t *testing.T) {
	c.operate(t, "controlled", "mode: Controlled, restart: {components: [kube-scheduler]}")
	for _, node := range c.ControlPlanes {
		c.awaitPhase(t, "controlled", v1alpha1.PhaseAwaitingApproval, "{task: controlled.restart."+node+"}")
		before, err := c.process(t, node, string(scheduler))
		must(t, err)
		consistently(t, 6*time.Second, func() error {
			if now, err := c.process(t, node, string(scheduler)); err != nil || now.PID != before.PID {
				return fmt.Errorf("the scheduler on %s has restarted with no approval: %w", node, err)
			}
			return nil
		})
		c.cli(t, "operation approve controlled", 0, node)
		eventually(t, "the task succeeds", func() error {
			return hasCondition(c.task(t, "controlled.restart."+node).Status.Conditions, 1, v1alpha1.ConditionReady, metav1.ConditionTrue)
		})
		if after, err := c.process(t, node, string(scheduler)); err != nil || after.PID == before.PID {
			t.Errorf("the scheduler on %s has not restarted: %v", node, err)
		}
	}
	c.awaitPhase(t, "controlled", v1alpha1.PhaseSucceeded)
	c.waitReady(t)
}

// files lists the files under the paths on every control-plane node, with their digests. Relative paths start at /etc/kubernetes.
func (c *cluster) files(t *testing.T, paths ...string) (list string) {
	for _, node := range c.ControlPlanes {
		list += c.run(t, node, "sh", "-ec", `cd /etc/kubernetes; find $0 -type f -exec sha256sum {} + | sort`, strings.Join(paths, " "))
	}
	return list
}

func (c *cluster) dryRun(t *testing.T) {
	worker := c.Workers[0]
	pause := strings.TrimSpace(c.run(t, worker, "sh", "-c", "ctr --namespace k8s.io images list --quiet | grep -m1 /pause:"))
	c.kubectl(t, "create", "deployment", "web", "--image="+pause)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=5m")
	c.kubectl(t, "create", "poddisruptionbudget", "keep-web", "--selector=app=web", "--min-available=1")
	c.kubectl(t, "wait", "poddisruptionbudget/keep-web", "--for=jsonpath={.status.currentHealthy}=1", "--timeout=5m")

	const pods = "--output=jsonpath={.items[*].metadata.uid}"
	before, files, writers, running := c.snapshot(t), c.files(t, "."), c.watchWriters(t), c.kubectl(t, "get", "pods", pods)
	c.operate(t, "dry", "mode: DryRun, "+workflow(
		"name: control, nodeFilter: Head, "+onControlPlane+`, template: {commands: [{preflight: {}}, {drain: {deleteEmptyDirData: true}}, {snapshotEtcd: {}},
			{renewCertificates: {}}, {restartComponent: {component: etcd}}, {rewriteSecrets: {}}, {wait: {duration: 1h}}, {uncordon: {}}]}`,
		"name: workers, "+onWorkers+", template: {commands: [{drain: {}}]}"))
	c.cli(t, "operation status dry --follow", 1, "8/8 Succeeded", "would save", "would renew 11 certificates", "would restart etcd", "would rewrite", "pod default/web-", "keep-web")
	writers()
	c.requireUnchanged(t, before)
	if diff := cmp.Diff(files+running, c.files(t, ".")+c.kubectl(t, "get", "pods", pods)); diff != "" || c.cordoned(t, worker) || c.cordoned(t, c.ControlPlanes[0]) {
		t.Errorf("the dry run changed a file or a pod, or cordoned a node:\n%s", diff)
	}
	c.cli(t, "operation abort dry", 0)
}

func (c *cluster) recoverFromFailure(t *testing.T) {
	worker := c.Workers[0]
	c.operate(t, "pool", workflow(
		"name: first, "+onWorkers+", template: {commands: [{drain: {timeout: 10s}}, {uncordon: {}}]}",
		"name: second, "+onWorkers+", template: {commands: [{drain: {timeout: 40s}}, {wait: {duration: 20s}}, {uncordon: {}}]}"))
	c.awaitPhase(t, "pool", v1alpha1.PhaseFailed, "not drained within 10s", "pod default/web-", "keep-web", "attempt: 1")
	fix := func(flag string) {
		t.Helper()
		c.editNode(t, c.ControlPlanes[0], func(spec *v1alpha1.NodeConfigurationSpec) { spec.Scheduler.ExtraArgs = args(flag) })
		c.waitReady(t)
		must(t, c.runsWith(t, c.ControlPlanes[0], scheduler, flag))
	}
	fix("--v=2")
	if !c.cordoned(t, worker) || len(c.task(t, "pool.first."+worker).Status.Commands) != 1 || c.task(t, "pool.second."+worker).Status.StartTime != nil {
		t.Error("the Operation continued after the failure")
	}
	c.kubectl(t, "wait", "deployment/web", "--for=condition=Available", "--timeout=0")

	c.cli(t, "operation skip pool", 0, "Skip: drain on "+worker)
	c.awaitPhase(t, "pool", v1alpha1.PhaseFailed, "not drained within 40s", "keep-web")
	c.kubectl(t, "delete", "poddisruptionbudget", "keep-web")
	c.cli(t, "operation retry pool", 0)
	c.awaitPhase(t, "pool", v1alpha1.PhaseRunning, "waiting for 20s")
	c.cli(t, "operation pause pool", 0)
	c.awaitPhase(t, "pool", v1alpha1.PhasePaused)
	if left := c.kubectl(t, "get", "pods", "--field-selector=spec.nodeName="+worker, "--output=name"); left != "" {
		t.Errorf("the drain has left %s", left)
	}
	fix("--v=3")
	c.cli(t, "operation resume pool", 0)
	c.awaitPhase(t, "pool", v1alpha1.PhaseSucceeded, "skipped")
	if c.cordoned(t, worker) {
		t.Error("the worker is still cordoned")
	}
}

func (c *cluster) abort(t *testing.T) {
	first := c.ControlPlanes[0]
	before, writers, reads := c.snapshot(t), c.watchWriters(t), c.watchAPI(t, 3)
	c.operate(t, "aborted", workflow("name: control, "+onControlPlane+
		", template: {commands: [{drain: {deleteEmptyDirData: true}}, {restartComponent: {component: kube-apiserver}}, {uncordon: {}}]}"))
	c.waitForWriter(t, first)
	c.cli(t, "operation abort aborted", 0)
	c.awaitPhase(t, "aborted", v1alpha1.PhaseAborted, "stay cordoned until you run `kubectl uncordon` for them: "+first)
	if restart := c.task(t, "aborted.control."+first).Status.Commands[1]; restart.Phase != v1alpha1.PhaseSucceeded {
		t.Errorf("the restart did not succeed: %+v", restart)
	}
	c.waitReady(t)
	reads()
	writers(first + "/kube-apiserver")
	after := c.snapshot(t)
	for _, node := range c.ControlPlanes {
		if key := node + "/kube-apiserver"; (before[key].Process.PID != after[key].Process.PID) != (node == first) || c.cordoned(t, node) != (node == first) {
			t.Errorf("only the first node should be restarted and cordoned, but %s is not as expected", node)
		}
	}
	if left := c.run(t, first, "sh", "-c", `ls -A /etc/kubernetes/manifests | grep kubeadm-operator; grep '"open"' /etc/kubernetes/kubeadm-operator/journal.json; true`); left != "" {
		t.Errorf("the node has an unfinished change: %s", left)
	}
	c.kubectl(t, "uncordon", first)
}

func (c *cluster) killDuringOperation(t *testing.T) {
	writers := c.watchWriters(t)
	c.operate(t, "killed", workflow("name: control, "+onControlPlane+
		", template: {commands: [{snapshotEtcd: {keep: 10}}, {restartComponent: {component: kube-scheduler}}]}"))
	c.waitForWriter(t, c.ControlPlanes[0])
	c.killManagers(t)
	c.awaitPhase(t, "killed", v1alpha1.PhaseRunning, " is restarting kube-scheduler on "+c.ControlPlanes[1])
	c.killManagers(t)
	c.awaitPhase(t, "killed", v1alpha1.PhaseRunning, "snapshotEtcd on "+c.ControlPlanes[2])
	c.killManagers(t)
	c.awaitPhase(t, "killed", v1alpha1.PhaseSucceeded)
	var want []string
	for _, node := range c.ControlPlanes {
		want = append(want, node+"/", node+"/kube-scheduler")
		if len(strings.Fields(c.run(t, node, "ls", snapshots))) != 1 {
			t.Errorf("%s does not have exactly one snapshot", node)
		}
	}
	writers(want...)
}

func (c *cluster) tamper(t *testing.T) {
	worker := c.Workers[0]
	for name, tamper := range map[string]func(){
		"edited": func() {
			c.kubectl(t, "patch", "runtimetask", "edited.later."+worker, "--type=merge", `--patch={"spec": {"commands": [{"drain": {}}]}}`)
		},
		"deleted": func() { c.kubectl(t, "delete", "runtimetaskgroup", "deleted.later") },
		"added": func() {
			task := c.task(t, "added.later."+worker)
			task.ObjectMeta = metav1.ObjectMeta{Name: "mine", Labels: task.Labels}
			must(t, c.client.Create(t.Context(), task))
		},
	} {
		c.operate(t, name, workflow("name: now, template: {commands: [{wait: {duration: 1h}}]}", "name: later, template: {commands: [{uncordon: {}}]}"))
		c.awaitPhase(t, name, v1alpha1.PhaseRunning)
		tamper()
		if counts := c.awaitPhase(t, name, v1alpha1.PhaseInvalid, "was "+name).Status.Counts; counts.Invalid != 1 {
			t.Errorf("%s: %+v", name, counts)
		}
	}
}

func (c *cluster) takeSnapshots(t *testing.T) {
	node := c.ControlPlanes[0]
	c.kubectl(t, "create", "configmap", "in-the-snapshot")
	c.operate(t, "snapshots", workflow("name: head, nodeFilter: Head, template: {commands: [{snapshotEtcd: {keep: 2}}, {snapshotEtcd: {keep: 2}}]}"))
	c.awaitPhase(t, "snapshots", v1alpha1.PhaseSucceeded)
	kept := strings.Fields(c.run(t, node, "sh", "-c", "stat --format=%a:%n "+snapshots+"/*"))
	if len(kept) != 2 || !strings.HasPrefix(kept[0], "600:") || !strings.HasPrefix(kept[1], "600:") {
		t.Fatalf("want two snapshots with the mode 600, have %s", kept)
	}
	tool, errTool := programs.Etcdutl("3.6")
	server, errServer := programs.Etcd("3.6")
	must(t, errors.Join(errTool, errServer))
	c.putFile(t, node, filepath.Join(tool, "etcdutl"), "/opt/etcdutl")
	c.putFile(t, node, filepath.Join(server, "etcd"), "/opt/restored")
	c.run(t, node, "/opt/etcdutl", "snapshot", "restore", strings.TrimPrefix(kept[1], "600:"), "--data-dir=/opt/data")
	const address = "http://127.0.0.1:12379"
	c.run(t, node, "systemd-run", "/opt/restored", "--data-dir=/opt/data", "--listen-client-urls="+address, "--advertise-client-urls="+address, "--listen-peer-urls=http://127.0.0.1:12380")
	eventually(t, "the restored etcd has the ConfigMap", func() error {
		found, err := c.etcdValues(t, node, "/registry/configmaps/default/in-the-snapshot", address)
		if err == nil && len(found) != 1 {
			t.Fatalf("want one ConfigMap in the restored etcd, have %q", found)
		}
		return err
	})
}
