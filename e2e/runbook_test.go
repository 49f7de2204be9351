//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
)

// runbook runs the commands of docs/runbook.md on a cluster with one node, and remembers which it has run.
type runbook struct {
	*cluster
	node   string
	blocks []fixture.CommandBlock
	hasRun map[int]bool
}

// TestRunbook causes each symptom of the runbook, and then follows the page. Nothing is copied to the node.
func TestRunbook(t *testing.T) {
	c := installed(t, lab.Options{}, "it breaks a node several times")
	r := runbook{cluster: c, node: c.ControlPlanes[0], blocks: commandBlocks(t, "runbook.md"), hasRun: map[int]bool{}}
	c.step(t, "the first commands show a healthy cluster", r.lookAround)
	c.step(t, "a change that was rolled back is retried and undone", r.retryAndUndo)
	c.step(t, "a node is excluded and included again", r.excludeNode)
	c.step(t, "a failed Operation is retried", r.retryOperation)
	c.step(t, "a hand edit is kept", r.keepHandEdit)
	c.step(t, "certificates are renewed before they expire", r.renewInTime)
	c.step(t, "a broken API server is restored with cp", r.restoreManifest)
	c.step(t, "the binary is taken from the image", r.getBinary)
	c.step(t, "an interrupted change of the kubelet is finished", r.finishKubelet)
	c.step(t, "expired certificates are renewed", r.renewAfterExpiry)
	for i, block := range r.blocks {
		if !r.hasRun[i] {
			t.Errorf("no step runs this block under %q:\n%s", block.Heading, block.Script)
		}
	}
}

// follow runs one block under a heading, counted from 1, and returns what it printed. Variables have the form NAME=value.
func (r runbook) follow(t *testing.T, heading string, number int, variables ...string) string {
	t.Helper()
	index := slices.IndexFunc(r.blocks, func(b fixture.CommandBlock) bool { return b.Heading == heading }) + number - 1
	if index < 0 || index >= len(r.blocks) || r.blocks[index].Heading != heading {
		t.Fatalf("the runbook has no block %d under %q", number, heading)
	}
	r.hasRun[index] = true
	script := r.blocks[index].Script
	// The check addresses dials the nodes' own addresses, which exist only inside the cluster's network.
	dialsNodes := strings.Contains(script, "kubectl kubeadm check\n")
	if dialsNodes {
		r.putFile(t, r.node, "../bin/kubectl-kubeadm", "/usr/local/bin/kubectl-kubeadm")
		variables = append(variables, "KUBECONFIG=/etc/kubernetes/admin.conf")
	}
	if dialsNodes || strings.HasPrefix(script, "# On the node") {
		out, err := r.Exec(t.Context(), r.node, nil, slices.Concat([]string{"env"}, variables, []string{"bash", "-c", strictScript(script)})...)
		t.Log(out)
		must(t, err)
		return out
	}
	plugin, err := filepath.Abs("../bin")
	must(t, err)
	variables = append(variables, "KUBECONFIG="+r.Kubeconfig, "PATH="+r.Bin+":"+plugin+":"+os.Getenv("PATH"))
	return runOnHost(t, t.TempDir(), script, variables...)
}

func (r runbook) lookAround(t *testing.T) {
	requireWords(t, r.follow(t, "Start here", 1), r.node, ". Ready: ", "scheduling", "passed")
	requireWords(t, r.follow(t, "Start here", 2), "report.tar.gz")
	requireWords(t, r.follow(t, "Nothing is moving", 1), "lease.coordination.k8s.io/kubeadm-operator", "Running", "[pod/kubeadm-operator-")
}

func (r runbook) retryAndUndo(t *testing.T) {
	const heading = "A change was refused or rolled back"
	r.addFlags(t, scheduler, takenPort)
	r.waitFor(t, rolledBack, "address already in use")
	requireWords(t, r.follow(t, heading, 2), "Writing: ", rolledBack+": ")
	requireWords(t, r.follow(t, heading, 1), "--secure-port", "\nReady: ")
	r.waitReady(t)
}

func (r runbook) excludeNode(t *testing.T) {
	r.follow(t, "A node is down", 1, "NODE="+r.node)
	if excluded := r.config(t).Spec.Rollout.ExcludeNodes; !slices.Equal(excluded, []string{r.node}) {
		t.Errorf("the excluded nodes are %q", excluded)
	}
	r.follow(t, "A node is down", 2)
	if excluded := r.config(t).Spec.Rollout.ExcludeNodes; len(excluded) > 0 {
		t.Errorf("%q are still excluded", excluded)
	}
	r.waitReady(t)
}

func (r runbook) retryOperation(t *testing.T) {
	const heading, name = "An Operation has failed", "empty-the-node"
	r.kubectl(t, "run", "bare", "--image=localhost/absent", `--overrides={"spec":{"nodeName":"`+r.node+`"}}`)
	r.operate(t, name, workflow("name: drain, nodeSelector: {matchLabels: {kubernetes.io/hostname: "+r.node+"}}, "+
		"template: {commands: [{drain: {timeout: 2m}}, {uncordon: {}}]}"))
	r.awaitPhase(t, name, v1alpha1.PhaseFailed)
	requireWords(t, r.follow(t, heading, 1, "OPERATION="+name), name, "default/bare")
	r.kubectl(t, "delete", "pod/bare", "--now")
	r.follow(t, heading, 2, "OPERATION="+name)
	r.awaitPhase(t, name, v1alpha1.PhaseSucceeded)
}

func (r runbook) keepHandEdit(t *testing.T) {
	const heading = "I have to edit a manifest by hand"
	r.follow(t, heading, 1)
	r.handEdit(t, r.node, scheduler, "    - --leader-elect=true\n", "    - --leader-elect=true\n    - --v=3\n")
	r.waitRunning(t, r.node, scheduler, "--v=3")
	r.follow(t, heading, 2, "NODE="+r.node)
	r.follow(t, "Lift the hold", 1)
	r.waitReady(t)
	must(t, r.runsWith(t, r.node, scheduler, "--v=3"))
}

func (r runbook) renewInTime(t *testing.T) {
	start := time.Now()
	r.follow(t, "ControlPlaneCertificateExpires", 1)
	r.requireRenewed(t, start, 365*24*time.Hour)
}

func (r runbook) restoreManifest(t *testing.T) {
	const heading, component = "The API is down", "COMPONENT=kube-apiserver"
	// Only a component that the operator has changed has backups.
	r.addFlags(t, apiServer, "--v=1")
	r.waitReady(t)
	r.handEdit(t, r.node, apiServer, "--allow-privileged=true", "--allow-privileged=perhaps")
	r.onNodeWhen(t, r.node, "grep -rq perhaps /var/log/pods/kube-system_kube-apiserver-*", "true")

	requireWords(t, r.follow(t, heading, 1), `invalid argument "perhaps"`)
	backups := regexp.MustCompile(`kube-apiserver/(\d+)/revision.json`).FindAllStringSubmatch(r.follow(t, heading, 2, component), -1)
	if len(backups) == 0 {
		t.Fatal("no backup is listed")
	}
	r.follow(t, heading, 3, component, "NUMBER="+backups[len(backups)-1][1])
	r.waitRunning(t, r.node, apiServer, "--allow-privileged=true")
	r.follow(t, "Lift the hold", 1)
	r.waitReady(t)
}

func (r runbook) getBinary(t *testing.T) {
	const heading = "Get the operator's binary onto a node"
	// An earlier test on this cluster may have copied one.
	r.run(t, r.node, "rm", "-f", "/usr/local/bin/kubeadm-operator")
	image, _, _ := strings.Cut(r.follow(t, heading, 1), "\n")
	r.follow(t, heading, 2, "IMAGE="+image)
	requireWords(t, r.run(t, r.node, "kubeadm-operator", "node", "inspect"), "kube-apiserver")
}

func (r runbook) finishKubelet(t *testing.T) {
	const file, field = "/var/lib/kubelet/config.yaml", "imageGCLowThresholdPercent"
	good := r.run(t, r.node, "cat", file)
	// The kubelet exits when it reads this value. The writer is frozen before it can roll back, and the reboot ends it.
	r.set(t, "", "kubelet: {allowRestart: true, config: {"+field+": 101}}")
	r.onNodeWhen(t, r.node, "grep -q "+field+" "+file, "kill -STOP "+writerPID)
	r.reboot(t, r.node)

	r.follow(t, "A kubelet does not start after a change", 1)
	if now := r.run(t, r.node, "cat", file); now != good {
		t.Errorf("the kubelet's file was not restored:\n%s", now)
	}
	r.set(t, "", "kubelet: {config: {"+field+": null}}")
	r.waitReady(t)
}

func (r runbook) renewAfterExpiry(t *testing.T) {
	r.bootWithExpiredCertificates(t)
	requireWords(t, r.follow(t, "The certificates have expired", 1), "EXPIRED")
	r.requireWorking(t)
	r.waitReady(t)
}
