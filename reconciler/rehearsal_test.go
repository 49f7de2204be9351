package reconciler

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const refused = string(v1alpha1.OutcomeRefused)

func failRehearsalOf(component v1alpha1.Component, words string) func(plan.Request) string {
	return func(request plan.Request) string {
		if request.Target.Component == component {
			return words
		}
		return ""
	}
}

func TestARehearsalThatFailsOnTheLastNodeStopsEveryWrite(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.nodes[2].verdict = failRehearsalOf(scheduler, "kube-scheduler exited: no such file")
	w.edit(func(spec *clusterSpec) {
		spec.Etcd.Local.ExtraArgs, spec.Scheduler.ExtraArgs = args("--log-level=warn"), args("--v=2")
	})
	w.requireWrites()
	w.requireReady(refused, "kube-scheduler on cp-3", "no such file", "spec.rollout.retry")
	w.requireConditions("Degraded=True", "Progressing=False")
	requireEqual(t, "rehearsals", 6, len(w.rehearsals))

	w.nodes[2].verdict = nil
	w.settleAfter(2 * time.Hour)
	requireEqual(t, "rehearsals with no retry", 6, len(w.rehearsals))
	w.edit(func(spec *clusterSpec) { spec.Rollout.Retry = "the file is there" })
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestDryRunRehearsesAndAPauseDoesNot(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.edit(func(spec *clusterSpec) { spec.Rollout.Paused, spec.Scheduler.ExtraArgs = true, args("--v=2") })
	requireEqual(t, "rehearsals", nil, w.rehearsals)
	w.edit(func(spec *clusterSpec) { spec.Rollout.Paused, spec.Rollout.Mode = false, v1alpha1.ModeDryRun })
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonDryRun)
	status := w.nodeConfig("cp-1").Status.Component(scheduler)
	requireEqual(t, "the rehearsal",
		&v1alpha1.Rehearsal{Revision: status.DesiredRevision, Passed: true, Message: "all is well"}, status.LastRehearsal)
}

func TestARehearsalThatNeverEndsIsRefusedAndCanBeWaived(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.nodes[0].verdict = failRehearsalOf(apiServer, hangs)
	w.edit(func(spec *clusterSpec) {
		spec.APIServer.ExtraEnvs = []v1alpha1.EnvVar{{Name: "TOKEN", Value: "planted-marker"}}
		spec.APIServer.ExtraVolumes = []v1alpha1.HostPathMount{{Name: "kms", HostPath: "/run/kms", MountPath: "/run/kms"}}
	})
	w.requireReady(v1alpha1.ReasonRehearsing)

	var jobs batchv1.JobList
	must(t, admin.List(w.ctx, &jobs, client.MatchingLabels{"kubeadm-operator.dev/job": "rehearsal"}))
	pod := jobs.Items[0].Spec.Template.Spec
	if strings.Contains(pod.String(), "planted-marker") || pod.PriorityClassName != "" {
		t.Errorf("the Job contains a secret value, or has a priority class that could preempt other pods: %v", pod)
	}
	var images []string
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		images = append(images, c.Image)
		if c.Resources.Limits.Memory().IsZero() || len(c.Ports) > 0 {
			t.Errorf("container %s has no memory limit, or a port", c.Name)
		}
		for _, mount := range c.VolumeMounts {
			if !mount.ReadOnly && slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil }) {
				t.Errorf("container %s can write to %s on the node", c.Name, mount.MountPath)
			}
		}
	}
	requireEqual(t, "images",
		[]string{"localhost/etcd:3.6.5-0", "localhost/kubeadm-operator:test", "localhost/kube-apiserver:v1.34.3"}, images)

	w.settleAfter(8 * time.Minute)
	change := w.nodeConfig("cp-1").Status.Component(apiServer).Change
	w.requireReady(refused, "no result within 7m0s", fmt.Sprintf("{guard: rehearsal, change: %q}", change))
	w.edit(func(spec *clusterSpec) {
		spec.Rollout.AllowUnsafe = []v1alpha1.Waiver{{Guard: v1alpha1.GuardRehearsal, Change: change}}
	})
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestWithoutALocalEtcdStatusSaysThatOnlyFlagsWereChecked(t *testing.T) {
	w := newWorld(t, 1)
	must(t, os.Remove(w.nodes[0].path(etcd)))
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig+"etcd: {external: {endpoints: [https://127.0.0.1:2379]}}")))
	w.settle()
	w.edit(func(spec *clusterSpec) { spec.APIServer.ExtraArgs = append(spec.APIServer.ExtraArgs, args("--v=2")...) })
	w.requireReady(v1alpha1.ReasonConverged)
	if said := w.nodeConfig("cp-1").Status.Component(apiServer).LastRehearsal.Message; !strings.Contains(said, "etcd is external") {
		t.Errorf("the rehearsal's message does not say that etcd is external: %s", said)
	}
}

func TestOnlyOneNodeRehearsesAnAPIServerFlagInFull(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.edit(func(spec *clusterSpec) { spec.Rollout.Mode = v1alpha1.ModeDryRun })
	requireInFull := func(want ...string) {
		t.Helper()
		var have []string
		for _, node := range []string{"cp-1", "cp-2", "cp-3"} {
			if last := w.nodeConfig(node).Status.Component(apiServer).LastRehearsal; last != nil && last.Message == "all is well" {
				have = append(have, node)
			}
		}
		requireEqual(t, "full rehearsals", want, have)
	}
	addFlag := func(flag string) {
		w.edit(func(spec *clusterSpec) { spec.APIServer.ExtraArgs = append(spec.APIServer.ExtraArgs, args(flag)...) })
	}

	addFlag("--v=2")
	requireInFull("cp-1")
	requireEqual(t, "rehearsals", 3, len(w.rehearsals))

	// The others must not rely on a node that is left out.
	w.edit(func(spec *clusterSpec) { spec.Rollout.ExcludeNodes = []string{"cp-1"} })
	requireInFull("cp-1", "cp-2")

	// A file or a server may not be the same for each node.
	w.edit(func(spec *clusterSpec) { spec.Rollout.ExcludeNodes = nil })
	addFlag("--oidc-issuer-url=https://issuer.example.org")
	requireInFull("cp-1", "cp-2", "cp-3")
}

func TestNoNodeReliesOnARehearsalThatOnlyParsedFlags(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.nodes[0].flagsOnly = "a file belongs to another user"
	w.edit(func(spec *clusterSpec) {
		spec.Rollout.Mode = v1alpha1.ModeDryRun
		spec.APIServer.ExtraArgs = append(spec.APIServer.ExtraArgs, args("--v=2")...)
	})
	requireEqual(t, "the rehearsal on cp-2", "all is well", w.nodeConfig("cp-2").Status.Component(apiServer).LastRehearsal.Message)
	requireWords(t, w.nodeConfig("cp-3").Status.Component(apiServer).LastRehearsal.Message, "cp-2 rehearses the same change")
}
