//go:build e2e

package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	writerProcess  = "/kubeadm-operator node job --plan"
	managerProcess = "/kubeadm-operator manager"
)

// watchWriters records the writer Jobs from now on. The function that it returns ends that, and requires them to have
// been those named as "node/component", in that order and never two at once. It polls, since a watch would not
// survive the API servers' restarts, and a writer lives for seconds.
func (c *cluster) watchWriters(t *testing.T) (require func(want ...string)) {
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	var seen []types.UID
	var steps []string
	most := 0
	go func() {
		defer close(done)
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var jobs batchv1.JobList
			if c.client.List(ctx, &jobs, client.InNamespace(namespace), client.MatchingLabels{"kubeadm-operator.dev/job": "writer"}) != nil {
				return
			}
			most = max(most, len(jobs.Items))
			for _, job := range jobs.Items {
				if !slices.Contains(seen, job.UID) {
					seen = append(seen, job.UID)
					steps = append(steps, job.Spec.Template.Spec.NodeName+"/"+job.Labels["kubeadm-operator.dev/component"])
				}
			}
		}, 250*time.Millisecond)
	}()
	return func(want ...string) {
		t.Helper()
		stop()
		<-done
		if diff := cmp.Diff(want, steps); diff != "" {
			t.Errorf("writer Jobs (-want +got):\n%s", diff)
		}
		if most > 1 {
			t.Errorf("%d writer Jobs existed at once", most)
		}
	}
}

func (c *cluster) waitForWriter(t *testing.T, node string) (writer process) {
	t.Helper()
	eventually(t, "a writer runs on "+node, func() (err error) {
		writer, err = c.process(t, node, writerProcess)
		return err
	})
	return writer
}

// killManager gives the manager no chance to tidy up. The kubelet starts it again.
func (c *cluster) killManager(t *testing.T) {
	t.Helper()
	eventually(t, "the manager is killed", func() (err error) {
		for _, node := range c.ControlPlanes {
			var manager process
			if manager, err = c.process(t, node, managerProcess); err == nil {
				c.run(t, node, "kill", "-KILL", manager.PID)
				break
			}
		}
		return err
	})
}

// requireUnprivileged reads from the kernel what a running process may do.
func (c *cluster) requireUnprivileged(t *testing.T, node string, p process, hostPID string) {
	t.Helper()
	report := c.run(t, node, "sh", "-ec", `
		cd "/proc/$0"
		grep -E '^(Uid|Cap(Eff|Prm|Bnd)|NoNewPrivs|Seccomp):' status
		awk '$5 == "/" { print "root:", substr($6, 1, 2) }' mountinfo
		echo "tokens: $(grep -c serviceaccount mountinfo) $(find root/ -xdev -name token | wc -l)"
		if [ "$(readlink ns/pid)" = "$(readlink /proc/1/ns/pid)" ]; then echo "hostPID: yes"; else echo "hostPID: no"; fi`, p.PID)
	got := map[string]string{}
	for line := range strings.Lines(report) {
		key, value, _ := strings.Cut(line, ":")
		got[key] = strings.Join(strings.Fields(value), " ")
	}
	const none = "0000000000000000"
	want := map[string]string{
		"Uid": "0 0 0 0", "CapEff": none, "CapPrm": none, "CapBnd": none, "NoNewPrivs": "1", "Seccomp": "2",
		"root": "ro", "tokens": "0 0", "hostPID": hostPID,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the writer's process (-want +got):\n%s", diff)
	}
}
