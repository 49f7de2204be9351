package reconciler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// addLiveWorkers creates Nodes of about the size of real ones, each with a lease that always counts as just renewed.
func (w *world) addLiveWorkers(count int) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("worker-", i), Labels: map[string]string{}}}
			for j := range 10 {
				node.Labels[fmt.Sprint("example.org/label-", j)] = node.Name
			}
			for j := range 30 {
				names := []string{fmt.Sprintf("localhost/app-%d@sha256:%064d", j, j), fmt.Sprintf("localhost/app-%d:v1", j)}
				node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names})
			}
			node.Status.NodeInfo.KubeletVersion = w.version
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node.Name}}
			lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().AddDate(1, 0, 0)))
			return errors.Join(admin.Create(w.ctx, node), admin.Create(w.ctx, lease))
		})
	}
	must(w.t, group.Wait())
}

// simulatedWorkers answers the Jobs of thousands of workers at once. It keeps only whether each has been changed. Its writers wait
// for the manager's checks before and after their change, as real ones do.
type simulatedWorkers struct{ changed sync.Map }

// nextStatus returns nil if the pod has nothing to report.
func (s *simulatedWorkers) nextStatus(pod *corev1.Pod) *corev1.PodStatus {
	job := pod.Labels[nodejob.NameLabel]
	result := plan.NewResult(job, plan.Passed, "")
	_, changed := s.changed.Load(pod.Spec.NodeName)
	switch writer := strings.HasPrefix(job, "write-"); {
	case pod.Status.Phase == corev1.PodSucceeded:
		return nil
	case writer && pod.Status.Phase == corev1.PodPending:
		return &corev1.PodStatus{Phase: corev1.PodRunning}
	case writer && metav1.HasAnnotation(pod.ObjectMeta, check.AfterChange.Annotation()):
		s.changed.Store(pod.Spec.NodeName, true)
		result.Outcome = v1alpha1.OutcomeApplied
	case writer && metav1.HasAnnotation(pod.ObjectMeta, check.BeforeChange.Annotation()) && len(pod.Status.Conditions) == 0:
		return &corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	case writer:
		return nil
	case strings.HasPrefix(job, "check-") && !changed:
		result.SetDrift([]v1alpha1.Drift{{Field: "maxPods", Actual: new("100"), Desired: new("50")}})
	}
	answer, _ := result.Encode() // The result has only plain fields.
	ended := &corev1.ContainerStateTerminated{Message: string(answer), FinishedAt: metav1.Now()}
	return &corev1.PodStatus{
		Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{{Name: "node", State: corev1.ContainerState{Terminated: ended}}},
	}
}

func (s *simulatedWorkers) run(ctx context.Context, b *testing.B) {
	var pods corev1.PodList
	must(b, admin.List(ctx, &pods, client.InNamespace(namespace)))
	var group errgroup.Group
	group.SetLimit(8)
	watcher(ctx, admin)(&pods, pods.ResourceVersion, []client.ListOption{client.InNamespace(namespace)}, func(event watch.Event) {
		pod, _ := event.Object.(*corev1.Pod)
		if pod == nil || event.Type == watch.Deleted || !strings.HasPrefix(pod.Spec.NodeName, "worker-") {
			return
		}
		if status := s.nextStatus(pod); status != nil {
			group.Go(func() error {
				text, _ := json.Marshal(map[string]*corev1.PodStatus{"status": status})
				return admin.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, text))
			})
		}
	})
}

// BenchmarkKubeletSetting runs the manager's binary while it rolls a setting out to simulated workers at 10%.
func BenchmarkKubeletSetting(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { measureKubeletSetting(b, size) })
	}
}

func measureKubeletSetting(b *testing.B, size int) {
	w, m, startManager := meteredWorld(b)
	w.addKubeletConfig()
	w.addLiveWorkers(size)
	new(simulatedWorkers).run(b.Context(), b)
	stop := startManager()
	m.untilQuiet(b)
	must(b, patch(w.config(), "rollout: {maxUnavailableWorkers: 10%, excludeNodes: [cp-1, cp-2, cp-3]}, "+
		"kubelet: {allowRestart: true, config: {maxPods: 50}}"))
	began := time.Now()
	must(b, wait.PollUntilContextTimeout(b.Context(), 5*time.Second, 2*time.Hour, false, func(context.Context) (bool, error) {
		for _, k := range w.nodes {
			k.sync()
		}
		config := w.config()
		ready := meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionReady)
		if meta.IsStatusConditionTrue(config.Status.Conditions, v1alpha1.ConditionStalled) {
			return false, errors.New(ready.Message)
		}
		return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == config.Generation, nil
	}))
	b.ReportMetric(time.Since(began).Seconds(), "seconds")
	requests := m.untilQuiet(b)
	b.ReportMetric(float64(len(requests))/float64(size), "calls-a-worker")
	b.ReportMetric(float64(len(writesAmong(requests)))/float64(size), "writes-a-worker")

	for i := range size {
		w.beat(fmt.Sprint("worker-", i))
	}
	w.kubectl("annotate clusterconfiguration cluster wake=up")
	requests = m.untilQuiet(b)
	b.ReportMetric(float64(len(writesAmong(requests))), "writes-at-rest")
	b.ReportMetric(float64(len(slices.DeleteFunc(requests, func(r string) bool { return !strings.HasSuffix(r, inPages) }))), "full-lists-at-rest")
	b.ReportMetric(float64(stop()), "peak-MiB")
}

func writesAmong(requests []string) []string {
	return slices.DeleteFunc(slices.Clone(requests), func(request string) bool { return strings.HasPrefix(request, http.MethodGet) })
}
