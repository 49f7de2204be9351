package reconciler

import (
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func TestOnlyANodeThatTheEndpointLedToIsWaitedFor(t *testing.T) {
	w, holder := newWorld(t, 3), "cp-3"
	w.endpoint = func() string { return holder }
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig+"controlPlaneEndpoint: api.example\n")))
	w.settle()
	w.settleAfter(time.Minute)
	w.setFlags(apiServer, "--event-ttl=3h", "--v=2")
	w.requireWrites(everywhere(apiServer)...)

	// The address leaves cp-1 while that restarts. For all that is known, a load balancer has yet to take it back.
	holder = "cp-1"
	w.settleAfter(time.Minute)
	w.nodes[0].answer = func(plan.Request) []byte {
		holder = "cp-3"
		return nil
	}
	w.setFlags(apiServer, "--event-ttl=3h", "--v=3")
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "has not taken the API server on cp-1 back")
	w.settleAfter(time.Minute)
	w.requireWrites(everywhere(apiServer)[1:]...)
}
