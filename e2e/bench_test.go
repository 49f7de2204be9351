//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/probe"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
)

// Each benchmark runs once, on its own cluster. docs/performance.md describes the method.

const retryAfter = "--shutdown-send-retry-after=true"

// sample is the measurement of one change: how long it took, and what two clients saw. One client opens a new connection for each
// request, and the other reuses its connection.
type sample struct {
	took          time.Duration
	fresh, reused probe.Report
}

func (c *cluster) measure(b *testing.B, name string, change func()) (s sample) {
	c.calm(b)
	fresh, reused, start := c.probeAPI(b, 1, false), c.probeAPI(b, 1, true), time.Now()
	change()
	s.took, s.fresh, s.reused = time.Since(start), fresh(), reused()
	b.Logf("%s: %s\n  new connections: %s\n  reused connection: %s", name, s.took.Round(time.Second/10), s.fresh, s.reused)
	return s
}

// medians are the median duration and the median outage. They may come from different changes.
type medians struct{ took, outage time.Duration }

// measureThreeTimes measures three changes. Each one sets a new flag value, so that it really changes the manifest.
func (c *cluster) measureThreeTimes(b *testing.B, name string, prepare func(flag string) (change func())) medians {
	var took, outage []time.Duration
	for range 3 {
		s := c.measure(b, name, prepare(c.nextFlag()))
		took, outage = append(took, s.took), append(outage, s.fresh.Away)
	}
	slices.Sort(took)
	slices.Sort(outage)
	return medians{took[1], outage[1]}
}

// nextFlag returns a flag with a new value. Both the API server and the scheduler accept it, and it slows neither down.
func (c *cluster) nextFlag() string {
	c.changes++
	return fmt.Sprintf("--http2-max-streams-per-connection=%d", 1000+c.changes)
}

func (c *cluster) changesByHand(b *testing.B, component v1alpha1.Component, more ...string) func(string) func() {
	return func(flag string) func() { return c.byHand(b, component, append(more, flag)...) }
}

func (c *cluster) changesByOperator(b *testing.B, component v1alpha1.Component, more ...string) func(string) func() {
	return func(flag string) func() {
		return func() {
			c.addFlags(b, component, append(more, flag)...)
			c.waitReady(b)
		}
	}
}

// badChanges times each change until the cluster reports the reason. Each change is undone before the next one is timed.
func (c *cluster) badChanges(b *testing.B, name string, component v1alpha1.Component, bad, reason string) medians {
	revert := func() {}
	defer func() { revert() }()
	return c.measureThreeTimes(b, name, func(flag string) func() {
		revert()
		return func() {
			revert = c.addFlags(b, component, bad, flag)
			c.waitFor(b, reason)
		}
	})
}

func reportRatio(b *testing.B, name string, ours, theirs time.Duration) {
	b.Logf("%s: %s against %s, or %.2f", name, ours.Round(time.Second/10), theirs.Round(time.Second/10), ours.Seconds()/theirs.Seconds())
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), name)
}

// logTimeline logs the managers' logs, which show where the operator spent its time.
func (c *cluster) logTimeline(b *testing.B) {
	b.Log(c.managerLogs(b))
}

func BenchmarkSchedulerFlag(b *testing.B) {
	c := newCluster(b, lab.Options{ControlPlanes: 3})
	byHand := c.measureThreeTimes(b, "schedulers by hand", c.changesByHand(b, scheduler))
	c.installOperator(b)
	reportRatio(b, "scheduler", c.measureThreeTimes(b, "schedulers", c.changesByOperator(b, scheduler)).took, byHand.took)
	c.logTimeline(b)
}

func BenchmarkAPIServerFlag(b *testing.B) {
	c := newCluster(b, lab.Options{ControlPlanes: 3})
	byHand := c.measureThreeTimes(b, "API servers by hand", c.changesByHand(b, apiServer))
	c.installOperator(b)
	began := time.Now()
	reportRatio(b, "plain", c.measureThreeTimes(b, "API servers", c.changesByOperator(b, apiServer)).took, byHand.took)
	c.logTimeline(b)
	c.requireNodesStayedReady(b, began)
}

func BenchmarkRetryAfter(b *testing.B) {
	c := newCluster(b, lab.Options{ControlPlanes: 3})
	c.byHand(b, apiServer, retryAfter)()
	byHand := c.measureThreeTimes(b, "API servers by hand", c.changesByHand(b, apiServer, retryAfter))
	c.installOperator(b)
	reportRatio(b, "retry-after", c.measureThreeTimes(b, "API servers", c.changesByOperator(b, apiServer)).took, byHand.took)
	c.logTimeline(b)
}

// BenchmarkChecks alternates between changes with the cluster checks and changes with all checks waived.
func BenchmarkChecks(b *testing.B) {
	c := installed(b, lab.Options{ControlPlanes: 3}, "")
	for _, component := range []v1alpha1.Component{scheduler, controllerManager, apiServer, etcd} {
		b.Run(string(component), func(b *testing.B) {
			if component == apiServer {
				c.changesByOperator(b, apiServer)(retryAfter)() // It shortens the benchmark.
			}
			var took [2][]time.Duration
			for i := range 6 {
				waived := i%2 == 1
				change := c.preparedChange(b, component, waived)
				if !component.CarriesAPI() && !waived { // This is the slower case.
					c.moveLeaderOffFirstNode(b, component)
				}
				c.calm(b)
				start := time.Now()
				change()
				elapsed := time.Since(start)
				if last := c.nodeConfig(b, c.ControlPlanes[0]).Status.Component(component).LastAttempt; last.Checks != nil && waived == (len(last.Checks.Passed) > 0) {
					b.Fatalf("waived is %t, but the checks are %+v", waived, last.Checks)
				}
				took[i%2] = append(took[i%2], elapsed.Round(time.Second/10))
			}
			b.Logf("with the checks: %s, and without: %s", took[0], took[1])
			slices.Sort(took[0])
			slices.Sort(took[1])
			reportRatio(b, "checked", took[0][1], took[1][1])
			b.ReportMetric((took[0][1] - took[1][1]).Seconds(), "added-seconds")
		})
	}
}

// preparedChange returns a function that makes the next change. Waivers have to name the change, so for a waived change it first
// finds out that name.
func (c *cluster) preparedChange(b *testing.B, component v1alpha1.Component, waived bool) (change func()) {
	flag := c.nextFlag()
	if component == etcd {
		flag = fmt.Sprint("--snapshot-count=", 10000+c.changes)
	}
	if !waived {
		return c.changesByOperator(b, component)(flag)
	}
	c.set(b, "", "rollout: {paused: true}")
	revert := c.addFlags(b, component, flag)
	var name string
	eventually(b, "the change has a name", func() error {
		name = c.nodeConfig(b, c.ControlPlanes[0]).Status.Component(component).Change
		if name == "" {
			return errors.New("the status has no name for it yet")
		}
		return nil
	})
	revert()
	// A new value of retry makes the operator rehearse again, instead of reusing the earlier result.
	c.edit(b, func(spec *v1alpha1.ClusterConfigurationSpec) {
		spec.Rollout.Paused = false
		spec.Rollout.Retry = flag
		for _, one := range (check.Change{Component: component}).Names() {
			spec.Rollout.AllowUnsafe = append(spec.Rollout.AllowUnsafe, v1alpha1.Waiver{Guard: v1alpha1.GuardCheck, Check: one, Change: name})
		}
	})
	c.waitReady(b)
	return c.changesByOperator(b, component)(flag)
}

func BenchmarkBadChanges(b *testing.B) {
	c := newCluster(b, lab.Options{})
	byHand := c.measureThreeTimes(b, "a scheduler flag by hand", c.changesByHand(b, scheduler))
	c.installOperator(b)
	reportRatio(b, "refusal", c.badChanges(b, "a bad flag", apiServer, "--enable-admission-plugins=NodeRestriction,Misspelt", refused).took, byHand.took)
	good := c.measureThreeTimes(b, "a good change", c.changesByOperator(b, apiServer))
	reportRatio(b, "outage", c.badChanges(b, "a change that fails", apiServer, wrongCA, rolledBack).outage, good.outage)
}

// BenchmarkUpgrade stops the clock when the control plane and the add-ons are upgraded, before the first kubelet.
func BenchmarkUpgrade(b *testing.B) {
	var took [2]time.Duration
	for i, name := range []string{"kubeadm", "the operator"} {
		c := newCluster(b, lab.Options{Version: older, ControlPlanes: 3})
		c.runCoreDNS(b, older)
		c.stage(b, newer)
		change := func() { c.upgradeByHand(b) }
		if i == 1 {
			c.installOperator(b)
			change = func() {
				c.set(b, "", "kubernetesVersion: v"+newer+", upgrade: {mode: Auto}")
				c.awaitGroup(b, "cluster")
			}
		}
		took[i] = c.measure(b, name, change).took
		if i == 1 {
			c.logTimeline(b)
		}
		must(b, lab.Down("e2e"))
	}
	reportRatio(b, "upgrade", took[1], took[0])
}

// BenchmarkHundredChanges looks for leaks. It compares memory, disk use and the number of objects after 100 changes with those after
// 20.
func BenchmarkHundredChanges(b *testing.B) {
	c := installed(b, lab.Options{}, "")
	node := c.ControlPlanes[0]
	c.set(b, "", "rollout: {minReadySeconds: 0}") // Nothing is timed here.
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(strings.Fields(text)[0], 64)
		must(b, err)
		return value
	}
	var early map[string]float64
	for i := 1; i <= 100; i++ {
		c.changesByOperator(b, scheduler)(c.nextFlag())()
		if i%20 != 0 {
			continue
		}
		eventually(b, "the last Job is deleted", func() error {
			if left := c.kubectl(b, "get", "jobs", "--namespace", namespace, "--output=name"); left != "" {
				return errors.New(left)
			}
			return nil
		})
		// Of the two managers, the leader uses more memory.
		managerSizes := c.run(b, node, "ps", "-o", "rss=", "--sort=-rss", "-p", strings.Join(c.managerPIDs(b, node), ","))
		objects := strings.Fields(c.kubectl(b, "get", "pods,secrets,configmaps,controllerrevisions", "--namespace", namespace, "--output=name"))
		now := map[string]float64{
			"manager-KiB":   number(managerSizes),
			"directory-KiB": number(c.run(b, node, "du", "-sk", "/etc/kubernetes/kubeadm-operator")),
			"objects":       float64(len(objects)),
		}
		b.Log(i, now, objects)
		if early == nil {
			early = now
		}
		for name, value := range now {
			b.ReportMetric(value/early[name], name+"-growth")
		}
	}
}
