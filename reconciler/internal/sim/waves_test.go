package sim

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

var (
	manyWorkers = flag.Int("many-workers", 0, "the number of workers for TestTimeOfARollout; BenchmarkManyWorkers sets it")
	manyLimit   = flag.String("many-limit", "", "maxUnavailableWorkers for TestTimeOfARollout")
)

// rollOut gives that many workers a good setting, with no fault. It returns the time until Ready, and the size of each wave.
func rollOut(t *testing.T, workers int, limit string) (took time.Duration, waves []int) {
	requireNoViolation(t, run(t, 1, func(w *world) {
		defer w.line.Close()
		w.line.AfterEach = func() {} // Looking at the files of thousands of nodes after every event would take hours.
		w.buildCluster(3, workers)
		w.waves.workers = workers
		running := 0
		w.api.Changed = func(before, after client.Object) {
			w.objectChanged(before, after)
			if job, _ := after.(*batchv1.Job); before == nil && w.writesOnWorker(job) {
				if running == 0 {
					waves = append(waves, 0)
				}
				running++
				waves[len(waves)-1]++
			} else if job, _ := before.(*batchv1.Job); after == nil && w.writesOnWorker(job) {
				running--
			}
		}
		awaitReady := func() {
			w.runUntil(func() bool {
				ready := readyOf(w.config())
				return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == w.config().Generation
			})
		}
		w.tick()
		w.runFor(30 * time.Second)
		w.installOperator()
		awaitReady()
		w.user.acted = time.Now()
		if limit != "" {
			w.editRollout(func(r *v1alpha1.Rollout) { r.MaxUnavailableWorkers = new(intstr.Parse(limit)) })
		}
		w.setMaxPods(200)
		awaitReady()
		took = time.Since(w.user.acted)
		if !w.converged() {
			w.violate(honestReady, "the nodes do not match the specs")
		}
	}))
	return took, waves
}

func (w *world) writesOnWorker(job *batchv1.Job) bool {
	return job != nil && job.Labels[jobLabel] == "writer" && w.node(job.Spec.Template.Spec.NodeName).worker
}

func TestWavesDoubleUpToTheLimit(t *testing.T) {
	for _, test := range []struct {
		workers int
		limit   string
		want    []int
	}{
		{3, "", []int{1, 1, 1}},
		{20, "30%", []int{1, 2, 4, 6, 6, 1}},
	} {
		if _, waves := rollOut(t, test.workers, test.limit); !cmp.Equal(test.want, waves) {
			t.Errorf("with the limit %q, want the waves %v, have %v", test.limit, test.want, waves)
		}
	}
}

func TestAChangeWithNoCheckResultIsTriedAgainOnTheSameWorker(t *testing.T) {
	playScript(t, 1, 1, 2, func(w *world) {
		lastAttempt := func(node string) *v1alpha1.Attempt {
			return memapi.Get[*v1alpha1.NodeConfiguration](&w.api, "", node).Status.Kubelet.LastAttempt
		}
		w.setMaxPods(17)
		w.await("a worker has the bad setting", func() bool { return len(w.waves.harmful) > 0 })
		for _, m := range w.managers.all {
			m.kill()
			m.startAt = time.Now().Add(4 * time.Minute)
		}
		w.await("the change has failed on w-1", func() bool { return work.Stops(lastAttempt("w-1")) })
		w.require(lastAttempt("w-1").MissedVerdicts == 1, "the first attempt had no check result")
		w.require(lastAttempt("w-2") == nil, "w-2 was left alone")
	})
}

func TestTimeOfARollout(t *testing.T) {
	if *manyWorkers == 0 {
		t.Skip("only BenchmarkManyWorkers runs this")
	}
	took, waves := rollOut(t, *manyWorkers, *manyLimit)
	fmt.Printf("took %.0f s in the waves %v\n", took.Seconds(), waves)
}

// BenchmarkManyWorkers reports the simulator's time, and not the machine's. A seed needs a *testing.T, so it runs in another process.
func BenchmarkManyWorkers(b *testing.B) {
	minutes := func(workers int, limit string) float64 {
		out, err := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^TestTimeOfARollout$", "-test.timeout=0",
			fmt.Sprint("-many-workers=", workers), "-many-limit="+limit).CombinedOutput()
		found := regexp.MustCompile(`took (\d+) s.*`).FindSubmatch(out)
		if err != nil || found == nil {
			b.Fatalf("%v: %.5000s", err, out)
		}
		b.Logf("%d workers with the limit %q: %s", workers, limit, found[0])
		return must(strconv.ParseFloat(string(found[1]), 64)) / 60
	}
	// One at a time, each further worker adds the same time. Playing all 5,000 that way would take the machine a day.
	few, more := minutes(10, ""), minutes(30, "")
	b.ReportMetric(few+(more-few)/20*4990, "minutes-one-at-a-time")
	b.ReportMetric(minutes(5000, "10%"), "minutes-in-waves")
}
