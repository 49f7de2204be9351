package reconciler

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func (k *kubelet) setAddress(address string) {
	node := &corev1.Node{}
	must(k.w.t, admin.Get(k.w.ctx, client.ObjectKey{Name: k.name}, node))
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: address}}
	must(k.w.t, admin.Status().Update(k.w.ctx, node))
}

func (w *world) approvedRequests() (names []string) {
	var list certificatesv1.CertificateSigningRequestList
	must(w.t, admin.List(w.ctx, &list))
	for _, request := range list.Items {
		if len(request.Status.Conditions) > 0 {
			names = append(names, request.Name)
		}
	}
	return names
}

func TestKubeletsGetTheirCertificatesBeforeTheAPIServerVerifiesThem(t *testing.T) {
	w := kubeletWorld(t)
	must(t, programs.KubeadmPKI(w.nodes[0].root, "cp-1", ""))
	config := w.nodeConfig("cp-1")
	config.Annotations = map[string]string{v1alpha1.InspectAnnotation: "1"}
	must(t, admin.Update(w.ctx, config))
	w.settle()
	for _, k := range w.nodes {
		k.answer = func(request plan.Request) []byte {
			if request.Kubelet != nil {
				k.askForCertificate()
			}
			return nil
		}
	}
	w.nodes[0].setAddress("cp-1")
	w.set("kubelet: {allowRestart: true, approveServingCertificates: true, config: {serverTLSBootstrap: true}}, " +
		"apiServer: {extraArgs: [{name: kubelet-certificate-authority, value: /etc/kubernetes/pki/ca.crt}]}")
	w.requireWrites("w-1/")
	w.requireEvent("Warning", "csr-w-1", "stays pending", "not in status.addresses")
	requireEqual(t, "approved", nil, w.approvedRequests())

	w.nodes[1].setAddress("w-1")
	w.settleAfter(time.Minute)
	w.requireWrites("cp-1/", "cp-1/kube-apiserver")
	requireEqual(t, "approved", []string{"csr-cp-1", "csr-w-1"}, w.approvedRequests())
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestKubeletCertificatesAreReadDailyForTheMetrics(t *testing.T) {
	w := kubeletWorld(t)
	scrape := func() string {
		recorder := httptest.NewRecorder()
		w.metrics.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return recorder.Body.String()
	}
	const series = `kubeadm_operator_kubelet_certificate_expiry_timestamp_seconds{certificate="kubelet-client",node="w-1"} `
	w.nodes[1].putCertificate("kubelet-client-current.pem", 2091)
	w.set("certificates: {readKubeletsDaily: true}")
	requireWords(t, scrape(), series+"3.818448", `kubeadm_operator_kubelet_certificates_read_timestamp_seconds{node="w-1"}`)
	w.nodes[1].putCertificate("kubelet-client-current.pem", 2092)
	w.settleAfter(24 * time.Hour)
	requireWords(t, scrape(), series+"3.849984")
}
