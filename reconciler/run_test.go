package reconciler

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// This is the manager as it is deployed, with its watches and its lease, on the rights that it is given.
func TestTheManagerWakesForEditsAndHandEdits(t *testing.T) {
	w := adoptedWorld(t, 1)
	k := w.nodes[0]
	must(t, admin.Create(w.ctx, managerPod()))
	ctx, stop := context.WithCancel(w.ctx)
	ended := make(chan error)
	// The manager that it replaces still has the port.
	old, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := old.Addr().String()
	go func() {
		ended <- Run(ctx, operatorConfig, Options{Namespace: namespace, PodName: "manager", MetricsAddress: address})
	}()
	defer func() {
		stop()
		must(t, <-ended)
	}()

	// The loop would look again by itself only after more than this patience.
	await := func(writes int) {
		t.Helper()
		must(t, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
			var jobs batchv1.JobList
			var pods corev1.PodList
			k.sync()
			must(t, admin.List(ctx, &jobs))
			must(t, admin.List(ctx, &pods, client.HasLabels{"kubeadm-operator.dev/job"}))
			config := w.config()
			return len(w.writes) == writes && len(jobs.Items)+len(pods.Items) == 0 &&
				config.Status.ObservedGeneration == config.Generation && config.Status.Conditions[0].Reason == v1alpha1.ReasonConverged, nil
		}))
	}
	config := w.config()
	config.Spec.Scheduler.ExtraArgs = args("--v=2")
	must(t, admin.Update(ctx, config))
	await(1)
	must(t, old.Close())
	k.handEdit(scheduler, "--v=2", "--v=5")
	await(2)
	if !k.has(scheduler, "--v=2") {
		t.Error(k.manifest(scheduler))
	}
	must(t, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return false, nil
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return strings.Contains(string(text), `kubeadm_operator_condition{reason="Converged",type="Ready"} 1`), err
	}))
}
