package reconciler

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// probe simulates a probe Job. It makes no connection, because the addresses of Services do not work in these tests.
func (k *kubelet) probe(request *plan.Request) []byte {
	if k.unreachable != "" {
		return k.encode(plan.NewResult(request.ID, v1alpha1.OutcomeRefused, k.unreachable))
	}
	return k.encode(plan.NewResult(request.ID, plan.Passed, ""))
}

// runWholeDaemonSet simulates a finished rollout of kube-proxy's DaemonSet: its only pod runs on w-1 with the current template.
func (w *world) runWholeDaemonSet() {
	must(w.t, admin.DeleteAllOf(w.ctx, &corev1.Pod{}, client.InNamespace("kube-system"), client.MatchingLabels{"k8s-app": proxy.Name}, client.GracePeriodSeconds(0)))
	d := w.daemonSet()
	d.Status = appsv1.DaemonSetStatus{ObservedGeneration: d.Generation, DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1}
	must(w.t, admin.Status().Update(w.ctx, d))
	w.runDaemonSetOn("w-1")
}

func TestKubeProxysDaemonSetIsCheckedOnItsFirstPod(t *testing.T) {
	for name, c := range map[string]struct{ before, after, reason, config string }{
		"it works":               {"", "", v1alpha1.ReasonConverged, "oomScoreAdj: 2"},
		"it has never worked":    {"no route", "no route", v1alpha1.ReasonConverged, "oomScoreAdj: 2"},
		"it has stopped working": {"", "no route", string(v1alpha1.OutcomeRolledBack), "oomScoreAdj: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := proxyWorld(t)
			w.checksNodes = true
			worker := w.nodes[1]
			w.runWholeDaemonSet()
			worker.unreachable = c.before
			w.set("proxy: {config: {oomScoreAdj: 2}}")
			w.runWholeDaemonSet()
			requireEqual(t, "the second pod has to wait", c.before == "", w.daemonSet().Spec.MinReadySeconds == 60)
			worker.unreachable = c.after
			w.runWholeDaemonSet()
			w.runWholeDaemonSet()
			w.requireReady(c.reason)
			requireWords(t, w.configMap(proxy.Name, proxy.ConfigKey), c.config)
			requireEqual(t, "minReadySeconds is short again", true, w.daemonSet().Spec.MinReadySeconds < 60)
			var left corev1.ServiceList
			must(t, admin.List(w.ctx, &left, client.InNamespace(namespace)))
			requireEqual(t, "the Services that are left", nil, left.Items)
		})
	}
}

func TestKubeProxyIsChangedUncheckedIfNoServiceCanBeCreated(t *testing.T) {
	w := proxyWorld(t)
	w.checksNodes = true
	w.refuse = func(o client.Object) error {
		if _, isService := o.(*corev1.Service); isService {
			return apierrors.NewForbidden(corev1.Resource("services"), o.GetName(), errors.New("exceeded quota"))
		}
		return nil
	}
	w.runWholeDaemonSet()
	w.set("proxy: {config: {oomScoreAdj: 2}}")
	for range 3 {
		w.runWholeDaemonSet()
	}
	w.requireReady(v1alpha1.ReasonConverged)
	requireWords(t, w.config().Status.Proxy.LastAttempt.Checks.NotChecked[0].Message, "exceeded quota")
}

// askForCertificate does what a kubelet with serverTLSBootstrap does at its start.
func (k *kubelet) askForCertificate() (approve func()) {
	t := k.w.t
	user := "system:node:" + k.name
	config := rest.CopyConfig(shared.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters", "system:nodes"}}
	requests := kubernetes.NewForConfigOrDie(config).CertificatesV1().CertificateSigningRequests()
	subject := &pkix.Name{CommonName: user, Organization: []string{"system:nodes"}}
	text, err := certutil.MakeCSR(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), subject, []string{k.name}, nil)
	must(t, err)
	request, err := requests.Create(k.w.ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "csr-" + k.name},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: text, SignerName: certificatesv1.KubeletServingSignerName, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	reads.forget(collection{resource: "certificatesigningrequests"}) // The request was created with a client that bypasses the cache.
	t.Cleanup(func() { must(t, requests.Delete(k.w.ctx, request.Name, metav1.DeleteOptions{})) })
	return func() {
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
		_, err := requests.UpdateApproval(k.w.ctx, request.Name, request, metav1.UpdateOptions{})
		must(t, err)
	}
}

func TestARolloutWaitsForAKubeletsServingCertificate(t *testing.T) {
	w := kubeletWorld(t)
	var approve func()
	w.nodes[1].answer = func(plan.Request) []byte {
		approve = w.nodes[1].askForCertificate()
		return nil
	}
	w.set("kubelet: {allowRestart: true, config: {serverTLSBootstrap: true}}")
	w.requireWrites("w-1/")
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "the kubelet on w-1", "kubectl certificate approve csr-w-1")
	w.requireConditions("Degraded=False")
	approve()
	w.settleAfter(time.Minute)
	w.requireWrites("cp-1/")
	w.requireReady(v1alpha1.ReasonConverged)
}
