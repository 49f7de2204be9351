package reconciler

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// putCertificate writes a key and a certificate that expires at the start of a year into one of the kubelet's files. It returns
// the part of the file that holds the key.
func (k *kubelet) putCertificate(file string, year int) string {
	t := k.w.t
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	data := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	must(t, os.MkdirAll(k.certificateFile(""), 0o700))
	must(t, os.WriteFile(k.certificateFile(file), data, 0o600))
	return base64.StdEncoding.EncodeToString(key)
}

func (k *kubelet) certificateFile(name string) string {
	return filepath.Join(k.root, "var/lib/kubelet/pki", name)
}

func (w *world) askForKubeletCertificates(value string) {
	config := w.config()
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, v1alpha1.ReadKubeletCertificatesAnnotation, value)
	must(w.t, admin.Update(w.ctx, config))
}

func (w *world) certificateJobs() (found []batchv1.Job) {
	var jobs batchv1.JobList
	must(w.t, admin.List(w.ctx, &jobs, client.InNamespace(namespace)))
	for _, job := range jobs.Items {
		if strings.HasPrefix(job.Name, "read-certificates-") {
			found = append(found, job)
		}
	}
	return found
}

func TestCertsListReadsTheKubeletsOnlyWhenAsked(t *testing.T) {
	w := pluginWorld(t, 1)
	first, worker, broken := w.nodes[0], w.join("w-1", kubeletConfig), w.join("w-2", kubeletConfig)
	w.join("w-3", kubeletConfig).setReady(corev1.ConditionUnknown)
	first.putCertificate("kubelet-client-current.pem", 2091)
	first.putCertificate("kubelet.crt", 2092)
	key := worker.putCertificate("kubelet-client-1.pem", 2093)
	must(t, os.Symlink("kubelet-client-1.pem", worker.certificateFile("kubelet-client-current.pem")))
	worker.putCertificate("kubelet-server-current.pem", 2094)
	worker.putCertificate("kubelet.crt", 2001)
	must(t, os.MkdirAll(broken.certificateFile(""), 0o700))
	must(t, os.WriteFile(broken.certificateFile("kubelet-client-current.pem"), []byte(key), 0o600))
	list := func(flags string) string {
		output := w.plugin("certs list"+flags).until("", func() { w.turn() }).want(0)
		return strings.Join(strings.Fields(output), " ")
	}
	requireNoJob := func() {
		t.Helper()
		w.shown = nil
		w.settleAfter(48 * time.Hour)
		if strings.Contains(strings.Join(w.shown, ""), "read-certificates-") {
			t.Fatal("a Job has read a kubelet's certificates, although nobody asked")
		}
	}
	requireWords(t, list(""), "unknown on these nodes, because they have not been read: cp-1, w-1, w-2, w-3.", "--read-kubelets")
	requireNoJob()

	text := list(" --read-kubelets")
	requireWords(t, text,
		"cp-1 kubelet-client certificate 2091-01-01", "cp-1 kubelet-serving-self-signed certificate 2092-01-01",
		"w-1 kubelet-client certificate 2093-01-01", "w-1 kubelet-serving certificate 2094-01-01",
		"w-1 kubelet-serving-self-signed certificate 2001-01-01T00:00:00Z EXPIRED", "not used if serverTLSBootstrap is true",
		"w-2 kubelet-client certificate unknown: /var/lib/kubelet/pki/kubelet-client-current.pem does not contain a certificate",
		"w-2 kubelet-serving certificate unknown, because /var/lib/kubelet/pki/kubelet-server-current.pem does not exist",
		"w-3 kubelet certificate unknown, because the last attempt to read the node failed: the node was not Ready")
	if everything := text + list(" -o json") + strings.Join(w.shown, ""); strings.Contains(everything, key) {
		t.Error("a private key has left its node")
	}
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites()

	// The request is over, so a node that joins is not read. The old dates do not describe a new Node with the same name.
	w.remove(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w-2"}})
	broken.register(nil, kubeletConfig)
	requireNoJob()
	requireWords(t, list(""), "w-1 kubelet-client certificate 2093-01-01", "have not been read: w-2.")
	requireWords(t, list(" -o json"), `"unreadKubelets": [ "w-2" ]`, `"expires": "2093-01-01T00:00:00Z"`)

	// A managed kubelet keeps its dates, and so does a node that cannot be read again.
	w.set("kubelet: {config: {maxPods: 100}}")
	first.putCertificate("kubelet-client-current.pem", 2095)
	worker.setReady(corev1.ConditionUnknown)
	requireWords(t, list(" --read-kubelets"), "cp-1 kubelet-client certificate 2095-01-01", "w-1 kubelet-client certificate 2093-01-01",
		"w-1 kubelet certificate unknown")
}

func TestKubeletCertificatesAreReadByAFewUnprivilegedJobsAtATime(t *testing.T) {
	w := adoptedWorld(t, 1)
	const workers = 30
	for i := range workers {
		w.addWorker(fmt.Sprint("w-", i)) // These nodes never start a pod.
	}
	w.askForKubeletCertificates("1")
	w.settle()
	jobs := w.certificateJobs()
	requireEqual(t, "the Jobs", 20, len(jobs))
	requireEqual(t, "the remaining nodes", workers, int(w.config().Status.Certificates.Kubelets.Remaining))
	w.requireReady(v1alpha1.ReasonConverged)

	pod := jobs[0].Spec.Template.Spec
	var mounts []string
	for _, m := range pod.Containers[0].VolumeMounts {
		mounts = append(mounts, fmt.Sprint(m.MountPath, " ", m.ReadOnly))
	}
	requireEqual(t, "the mounts, and whether they are read-only", []string{"/var/lib/kubelet/pki true", "/plan true"}, mounts)
	requireEqual(t, "the host path", &corev1.HostPathVolumeSource{Path: "/var/lib/kubelet/pki", Type: new(corev1.HostPathDirectory)},
		pod.Volumes[0].HostPath)
	requireEqual(t, "the capabilities", nil, pod.Containers[0].SecurityContext.Capabilities.Add)
	requireEqual(t, "hostPID", false, pod.HostPID)
	requireEqual(t, "the priority class", "", pod.PriorityClassName)

	w.settleAfter(10 * time.Minute)
	w.settleAfter(10 * time.Minute)
	requireEqual(t, "the remaining nodes", 0, int(w.config().Status.Certificates.Kubelets.Remaining))
	requireEqual(t, "the Jobs at the end", 0, len(w.certificateJobs()))
	requireWords(t, w.nodeConfig("w-9").Status.KubeletCertificates.Error, "returned no result within 2m0s")
	before := w.apiWrites
	w.settleAfter(time.Minute)
	requireEqual(t, "the API writes at rest", before, w.apiWrites)
}
