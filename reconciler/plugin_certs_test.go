package reconciler

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

func TestCertsListIsCurrentAfterARenewal(t *testing.T) {
	w := certifiedWorld(t, "", "certificateValidityPeriod: 20h\n")
	w.runManager()
	turn := func() { w.turn() }
	requireRenewed := func(output string) {
		t.Helper()
		type certsOutput struct {
			Nodes    map[string][]v1alpha1.CertificateStatus `json:"nodes"`
			Outdated []string                                `json:"outdated"`
		}
		listed := decodeOutput[certsOutput](t, output)
		requireEqual(t, "the outdated nodes", nil, listed.Outdated)
		renewed := 0
		for _, c := range listed.Nodes["cp-1"] {
			if !c.Authority && time.Until(c.Expires.Time) > 300*24*time.Hour {
				renewed++
			}
		}
		requireEqual(t, "the renewed certificates", 11, renewed)
	}

	// Stop the node when its writer has finished, so that the next inspection has to wait.
	renewal := w.plugin("certs renew").until("created Operation", func() {})
	for range 100 {
		if len(w.writes) == 0 {
			w.turn()
		}
	}
	w.nodes[0].frozen = true
	renewal.until("Succeeded: ", turn)
	w.plugin("certs list --timeout=1s").want(1, "in 19h", "the dates for cp-1 may be out of date")
	waiting := w.plugin("certs list -o json --timeout=0")
	for _, c := range []*command{renewal, waiting} {
		for start := time.Now(); !strings.Contains(c.read("stderr"), "waiting for the operator to read the certificates on cp-1"); turn() {
			if time.Since(start) > patience {
				t.Fatalf("%s does not wait for the inspection:\n%s", c.args, c.read("stdout"))
			}
		}
	}

	w.nodes[0].frozen = false
	renewal.until("", turn).want(0)
	// The exit code stays 1, because the operator does not renew kubelet.conf.
	requireRenewed(w.plugin("certs list -o json").want(1))
	requireRenewed(waiting.want(1))
}

func TestCertsListShowsWhatStatusHasAboutAWorker(t *testing.T) {
	w := certifiedWorld(t, "", "")
	w.runManager()
	expires := metav1.NewTime(time.Date(2099, 1, 2, 3, 4, 5, 0, time.UTC))
	for _, name := range []string{"w-1", "w-2"} {
		must(t, admin.Create(w.ctx, &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	worker := w.nodeConfig("w-1")
	worker.Status.Proxy.TokenExpires = &expires
	must(t, admin.Status().Update(w.ctx, worker))

	text := strings.Join(strings.Fields(w.plugin("certs list").want(0)), " ")
	requireWords(t, text, "cp-1 ca CA ", "cp-1 kubelet.conf certificate ", "w-1 kube-proxy token 2099-01-02T03:04:05Z")
	if strings.Contains(text, "not inspected yet") {
		t.Errorf("the list promises an inspection of a worker: %s", text)
	}
	w.plugin("certs list -o json").want(0, `"w-1": "2099-01-02T03:04:05Z"`)
}

func TestANewKubeconfigKeepsAnotherCAOnlyIfTheServerNeedsIt(t *testing.T) {
	w := newWorld(t, 1)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeconfig-reader"}}
	must(t, client.IgnoreAlreadyExists(admin.Create(t.Context(), account)))
	token := &authenticationv1.TokenRequest{}
	must(t, admin.SubResource("token").Create(t.Context(), account, token))
	w.start("", "create", "clusterrolebinding", account.Name, "--clusterrole=cluster-admin", "--serviceaccount=kube-system:"+account.Name).want(0)

	ofServer, err := trust.Parse(shared.Config.CAData)
	must(t, err)
	selfSigned, _, err := cert.GenerateSelfSignedCertKey("other.example.org", nil, nil)
	must(t, err)
	other, err := trust.Parse(selfSigned)
	must(t, err)
	other = other[:1]

	old := filepath.Join(t.TempDir(), "old")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "c", Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "u"}},
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: shared.Config.Host, CertificateAuthorityData: slices.Concat(other, ofServer).Encode()}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"u": {Token: token.Status.Token}},
	}, old))

	for name, test := range map[string]struct{ published, want trust.Bundle }{
		"the other CA was dropped":     {ofServer, ofServer},
		"the server is behind a proxy": {other, slices.Concat(other, ofServer)},
	} {
		published := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: trust.RootCAName},
			Data:       map[string]string{corev1.ServiceAccountRootCAKey: string(test.published.Encode())},
		}
		must(t, client.IgnoreNotFound(admin.Delete(t.Context(), published)))
		must(t, admin.Create(t.Context(), published))
		file := filepath.Join(t.TempDir(), "new")
		w.plugin("certs kubeconfig " + file + " --kubeconfig=" + old).want(0)
		must(t, admin.Delete(t.Context(), published))
		written, err := clientcmd.LoadFromFile(file)
		must(t, err)
		if have := written.Clusters["c"].CertificateAuthorityData; !bytes.Equal(have, test.want.Encode()) {
			t.Errorf("%s: the new kubeconfig trusts\n%s", name, have)
		}
	}
}
