//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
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

// Each benchmark is one pass on a cluster of its own. docs/performance.md has the method.

const retryAfter = "--shutdown-send-retry-after=true"

// sample is one change, and what a client on new connections and one on a reused one saw of it.
type sample struct {
	took          time.Duration
	fresh, reused probe.Report
}

func (c *cluster) measure(b *testing.B, name string, change func()) (s sample) {
	c.calm(b)
	fresh, reused, start := c.probeAPI(b, 1, false), c.probeAPI(b, 1, true), time.Now()
	change()
	s.took, s.fresh, s.reused = time.Since(start), fresh(), reused()
	b.Logf("%s: %s\n  new connections: %s\n  a reused one: %s", name, s.took.Round(time.Second/10), s.fresh, s.reused)
	return s
}

// medians are each taken on their own.
type medians struct{ took, away time.Duration }

// thrice measures three changes, each of which gets a flag that the one before did not have.
func (c *cluster) thrice(b *testing.B, name string, prepare func(flag string) (change func())) medians {
	var took, away []time.Duration
	for range 3 {
		s := c.measure(b, name, prepare(c.nextFlag()))
		took, away = append(took, s.took), append(away, s.fresh.Away)
	}
	slices.Sort(took)
	slices.Sort(away)
	return medians{took[1], away[1]}
}

// nextFlag is one that the API server and the scheduler both take, and that costs neither anything.
func (c *cluster) nextFlag() string {
	c.changes++
	return fmt.Sprintf("--http2-max-streams-per-connection=%d", 1000+c.changes)
}

func (c *cluster) handChanges(b *testing.B, component v1alpha1.Component, more ...string) func(string) func() {
	return func(flag string) func() { return c.byHand(b, component, append(more, flag)...) }
}

func (c *cluster) ourChanges(b *testing.B, component v1alpha1.Component, more ...string) func(string) func() {
	return func(flag string) func() {
		return func() {
			c.addFlags(b, component, append(more, flag)...)
			c.waitReady(b)
		}
	}
}

// badChanges end at the verdict, and each is taken back before the next is timed.
func (c *cluster) badChanges(b *testing.B, name string, component v1alpha1.Component, bad, verdict string) medians {
	revert := func() {}
	defer func() { revert() }()
	return c.thrice(b, name, func(flag string) func() {
		revert()
		return func() {
			revert = c.addFlags(b, component, bad, flag)
			c.waitFor(b, verdict)
		}
	})
}

func ratio(b *testing.B, name string, ours, theirs time.Duration) {
	b.Logf("%s: %s against %s, or %.2f", name, ours.Round(time.Second/10), theirs.Round(time.Second/10), ours.Seconds()/theirs.Seconds())
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), name)
}

// timeline shows where the operator's time went.
func (c *cluster) timeline(b *testing.B) {
	b.Log(c.managerLogs(b))
}

func BenchmarkSchedulerFlag(b *testing.B) {
	c := newCluster(b, lab.Options{ControlPlanes: 3})
	byHand := c.thrice(b, "schedulers by hand", c.handChanges(b, scheduler))
	c.installOperator(b)
	ratio(b, "scheduler", c.thrice(b, "schedulers", c.ourChanges(b, scheduler)).took, byHand.took)
	c.timeline(b)
}

func BenchmarkAPIServerFlag(b *testing.B) {
	c := newCluster(b, lab.Options{ControlPlanes: 3})
	plain := c.thrice(b, "API servers by hand", c.handChanges(b, apiServer))
	c.byHand(b, apiServer, retryAfter)()
	quick := c.thrice(b, "the same with retry-after", c.handChanges(b, apiServer, retryAfter))
	c.installOperator(b)
	ratio(b, "retry-after", c.thrice(b, "API servers with retry-after", c.ourChanges(b, apiServer)).took, quick.took)
	c.ourChanges(b, apiServer)("--shutdown-send-retry-after=false")()
	ratio(b, "plain", c.thrice(b, "API servers", c.ourChanges(b, apiServer)).took, plain.took)
	c.timeline(b)
}

// BenchmarkChecks times each change with the cluster checks, and the next with all of them waived.
func BenchmarkChecks(b *testing.B) {
	c := installed(b, lab.Options{ControlPlanes: 3}, "")
	for _, component := range []v1alpha1.Component{scheduler, controllerManager, apiServer, etcd} {
		b.Run(string(component), func(b *testing.B) {
			if component == apiServer {
				c.ourChanges(b, apiServer)(retryAfter)() // It shortens the benchmark.
			}
			var took [2][]time.Duration
			for i := range 6 {
				waived := i%2 == 1
				change := c.preparedChange(b, component, waived)
				if !component.CarriesAPI() && !waived { // This is the slower case.
					c.leadElsewhere(b, component)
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
			ratio(b, "checked", took[0][1], took[1][1])
			b.ReportMetric((took[0][1] - took[1][1]).Seconds(), "added-seconds")
		})
	}
}

// preparedChange finds out the name of the next change beforehand, which the waivers need.
func (c *cluster) preparedChange(b *testing.B, component v1alpha1.Component, waived bool) (change func()) {
	flag := c.nextFlag()
	if component == etcd {
		flag = fmt.Sprint("--snapshot-count=", 10000+c.changes)
	}
	if !waived {
		return c.ourChanges(b, component)(flag)
	}
	c.set(b, "", "rollout: {paused: true}")
	revert := c.addFlags(b, component, flag)
	var name string
	eventually(b, "the change has a name", func() error {
		if name = c.nodeConfig(b, c.ControlPlanes[0]).Status.Component(component).Change; name == "" {
			return errors.New("it has none")
		}
		return nil
	})
	revert()
	// A new value of retry keeps the rehearsal from being remembered.
	c.edit(b, func(spec *v1alpha1.ClusterConfigurationSpec) {
		spec.Rollout.Paused = false
		spec.Rollout.Retry = flag
		for _, one := range (check.Change{Component: component}).Names() {
			spec.Rollout.AllowUnsafe = append(spec.Rollout.AllowUnsafe, v1alpha1.Waiver{Guard: v1alpha1.GuardCheck, Check: one, Change: name})
		}
	})
	c.waitReady(b)
	return c.ourChanges(b, component)(flag)
}

func BenchmarkBadChanges(b *testing.B) {
	c := newCluster(b, lab.Options{})
	byHand := c.thrice(b, "a scheduler flag by hand", c.handChanges(b, scheduler))
	c.installOperator(b)
	ratio(b, "refusal", c.badChanges(b, "a bad flag", apiServer, "--enable-admission-plugins=NodeRestriction,Misspelt", refused).took, byHand.took)
	good := c.thrice(b, "a good change", c.ourChanges(b, apiServer))
	ratio(b, "outage", c.badChanges(b, "one that fails", apiServer, wrongCA, rolledBack).away, good.away)
}

// BenchmarkUpgrade ends where the control planes and the add-ons are upgraded, and the first kubelet would be next.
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
				eventuallyWithin(b, 2*patience, "the kubelets are next", func() error {
					out, err := c.Kubectl(b.Context(), "get", "runtimetaskgroups", "--no-headers")
					if err == nil && !regexp.MustCompile(`\.cluster-\S+ .*Succeeded`).MatchString(out) {
						err = errors.New(out)
					}
					return err
				})
			}
		}
		if took[i] = c.measure(b, name, change).took; i == 1 {
			c.timeline(b)
		}
		must(b, lab.Down("e2e"))
	}
	ratio(b, "upgrade", took[1], took[0])
}

// BenchmarkHundredChanges compares what has piled up after the last with what had after the twentieth.
func BenchmarkHundredChanges(b *testing.B) {
	c := installed(b, lab.Options{}, "")
	node := c.ControlPlanes[0]
	c.set(b, "", "rollout: {minReadySeconds: 0}") // nothing is timed here
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(strings.Fields(text)[0], 64)
		must(b, err)
		return value
	}
	var early map[string]float64
	for i := 1; i <= 100; i++ {
		if c.ourChanges(b, scheduler)(c.nextFlag())(); i%20 != 0 {
			continue
		}
		eventually(b, "the last Job has gone", func() error {
			if left := c.kubectl(b, "get", "jobs", "--namespace", namespace, "--output=name"); left != "" {
				return errors.New(left)
			}
			return nil
		})
		// The leader is the larger of the two.
		managerSizes := c.run(b, node, "ps", "-o", "rss=", "--sort=-rss", "-p", strings.Join(c.managerPIDs(b, node), ","))
		objects := strings.Fields(c.kubectl(b, "get", "pods,secrets,configmaps,controllerrevisions", "--namespace", namespace, "--output=name"))
		now := map[string]float64{
			"manager-KiB":   number(managerSizes),
			"directory-KiB": number(c.run(b, node, "du", "-sk", "/etc/kubernetes/kubeadm-operator")),
			"objects":       float64(len(objects)),
		}
		if b.Log(i, now, objects); early == nil {
			early = now
		}
		for name, value := range now {
			b.ReportMetric(value/early[name], name+"-growth")
		}
	}
}
