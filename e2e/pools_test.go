//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
)

const twoPools = `pools: [
  {name: a, nodeSelector: {matchLabels: {pool: a}}, kubelet: {config: {maxPods: 61}}},
  {name: b, nodeSelector: {matchLabels: {pool: b}}, kubelet: {config: {maxPods: 62}}}]`

func TestPools(t *testing.T) {
	c := installed(t, lab.Options{Workers: 4}, "it needs five nodes")
	for i, worker := range c.Workers {
		c.kubectl(t, "label", "node", worker, "pool="+[]string{"a", "b"}[i/2])
	}
	c.step(t, "each pool gets its setting, one worker of each first", func(t *testing.T) {
		c.set(t, "", "kubelet: {allowRestart: true}, rollout: {maxUnavailableWorkers: 100%}, "+twoPools)
		c.waitReady(t)
		var writes []*v1alpha1.Attempt
		for i, worker := range c.Workers {
			c.requireConfigz(t, worker, fmt.Sprint(`"maxPods":`, 61+i/2))
			writes = append(writes, c.nodeConfig(t, worker).Status.Kubelet.LastAttempt)
			requirePassed(t, writes[i], check.Leases, check.Pods, check.Logs)
		}
		slices.SortFunc(writes, func(a, b *v1alpha1.Attempt) int { return a.StartTime.Compare(b.StartTime.Time) })
		overlap := func(i, j int) bool { return writes[j].StartTime.Before(writes[i].CompletionTime) }
		if !overlap(0, 1) || !overlap(2, 3) || overlap(0, 2) || overlap(1, 2) {
			t.Errorf("the writes did not form two waves of two: %v", writes)
		}
		requireWords(t, strings.Join(strings.Fields(c.cli(t, "status", 0)), " "), "a 2 2 0 0 b 2 2 0 0")
	})
	c.step(t, "a bad setting reaches at most one worker of each pool", func(t *testing.T) {
		var before []string
		for _, worker := range c.Workers {
			before = append(before, c.kubeletPID(t, worker))
		}
		c.set(t, "", "kubelet: {config: {enableDebuggingHandlers: false}}")
		c.waitFor(t, rolledBack, "The check logs has failed")
		consistently(t, 45*time.Second, func() error {
			var restarted [2]int
			for i, worker := range c.Workers {
				if now, _ := c.process(t, worker, kubeletProcess); now.PID != before[i] {
					restarted[i/2]++
				}
			}
			if restarted[0] > 1 || restarted[1] > 1 {
				return fmt.Errorf("this many kubelets have restarted in each pool: %v", restarted)
			}
			return nil
		})
		c.cli(t, "rollout undo", 0)
		c.waitReady(t)
	})
	c.step(t, "a worker follows its label into another pool, and out of it", func(t *testing.T) {
		for _, move := range [][2]string{{"pool=b", `"maxPods":62`}, {"pool-", `"maxPods":110`}} {
			c.kubectl(t, "label", "--overwrite", "node", c.Workers[0], move[0])
			eventually(t, "the kubelet has "+move[1], func() error {
				text, err := c.Kubectl(t.Context(), "get", "--raw=/api/v1/nodes/"+c.Workers[0]+"/proxy/configz")
				if err == nil && !strings.Contains(text, move[1]) {
					err = fmt.Errorf("it has %.200s", text)
				}
				return err
			})
			c.waitReady(t)
		}
	})
}

// BenchmarkWaves changes only the workers, because the kubelet of the control-plane node would add the same time to both sides.
func BenchmarkWaves(b *testing.B) {
	c := installed(b, lab.Options{Workers: 6}, "")
	c.kubectl(b, append([]string{"label", "nodes"}, append(c.Workers, "pool=a")...)...)
	measure := func(name, limit string) time.Duration {
		c.set(b, "", "kubelet: {allowRestart: true}, rollout: {maxUnavailableWorkers: "+limit+"}")
		c.changes++
		return c.measure(b, name, func() {
			c.set(b, "", fmt.Sprintf("pools: [{name: a, nodeSelector: {matchLabels: {pool: a}}, kubelet: {config: {maxPods: %d}}}]", 60+c.changes))
			c.waitReady(b)
		}).took
	}
	oneAtATime := measure("one worker at a time", "null")
	reportRatio(b, "waves", measure("in waves", "100%"), oneAtATime)
}
