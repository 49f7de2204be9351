package sim

import (
	"bytes"
	"crypto/ecdsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// These tests play one course of a rotation each, with no fault other than the one that they name.

// playRotation runs the script on a cluster with one worker, whose user wants to replace the cluster CA.
func playRotation(t *testing.T, controlPlanes int, script func(*world)) {
	t.Helper()
	playScript(t, firstAuthoritySeed, controlPlanes, 1, func(w *world) {
		w.trust.spec = v1alpha1.OperationSpec{RotateCA: &v1alpha1.RotateCAOperation{Authority: v1alpha1.AuthorityCluster}}
		script(w)
	})
}

// awaitRotation waits for a phase, and requires the Operation's message to contain each of the texts.
func (w *world) awaitRotation(phase v1alpha1.Phase, texts ...string) {
	w.await("the rotation is "+string(phase), func() bool {
		o := w.operation(w.trust.operation)
		return o.Status.Phase == phase && o.Status.ObservedGeneration == o.Generation
	})
	message := fmt.Sprint(w.operation(w.trust.operation).Status.Conditions)
	for _, text := range texts {
		w.require(strings.Contains(message, text), fmt.Sprintf("%q is in %s", text, message))
	}
}

func (w *world) approveAndFinishRotation(texts ...string) {
	w.awaitRotation(v1alpha1.PhaseAwaitingApproval)
	w.answerAuthorityChange()
	w.awaitRotation(v1alpha1.PhaseSucceeded, texts...)
}

func (w *world) abortRotation() {
	memapi.Edit(&w.api, w.operation(w.trust.operation), func(o *v1alpha1.Operation) { o.Spec.Abort = true })
}

func TestTheNewKeyNeverReachesTheAPI(t *testing.T) {
	playRotation(t, 3, func(w *world) {
		var seen bytes.Buffer
		w.api.Changed = func(before, after client.Object) {
			w.objectChanged(before, after)
			seen.Write(must(json.Marshal(after)))
			if secret, isSecret := after.(*corev1.Secret); isSecret {
				seen.Write(bytes.Join(slices.Collect(maps.Values(secret.Data)), nil))
			}
		}
		w.createAuthorityChange()
		w.approveAndFinishRotation()
		seen.WriteString(strings.Join(w.trace, "\n"))

		key := must(must(trust.ParseKey(w.nodes[2].disk.Get(pkiDir + "/ca.key"))).(*ecdsa.PrivateKey).Bytes())
		for offset := range 3 { // Bytes look different in base64 depending on where they begin.
			encoded := base64.StdEncoding.AppendEncode(nil, key[offset:offset+24])
			w.require(!bytes.Contains(seen.Bytes(), encoded), "the new key is in no object and in no log")
		}
		w.require(!bytes.Contains(seen.Bytes(), []byte("PRIVATE KEY")), "no key in PEM is in an object or in a log")
		w.require(bytes.Contains(seen.Bytes(), []byte("sealedKey")), "the test has seen the sealed key")
	})
}

func TestNoBackupOfAManifestNamesTheDeletedSigningFile(t *testing.T) {
	playRotation(t, 1, func(w *world) {
		w.createAuthorityChange()
		w.approveAndFinishRotation()
		disk, dir := w.nodes[0].disk, effective.StateDir+"/revisions/kube-controller-manager"
		w.require(len(disk.Names(dir)) > 0, "the controller manager has a backup")
		for _, number := range disk.Names(dir) {
			saved := parseManifest(disk.Get(dir + "/" + number + "/kube-controller-manager.yaml"))
			w.require(disk.Get(saved.flag(signingFlag)) != nil, "backup "+number+" names a CA file that exists")
		}
	})
}

func TestAWorkerThatReturnsWithItsOldCertificateStopsTheDrop(t *testing.T) {
	playRotation(t, 1, func(w *world) {
		w.createAuthorityChange()
		w.awaitRotation(v1alpha1.PhaseAwaitingApproval)
		w.line.AfterEach = func() {} // The returning worker does not trust the new CA, which the usual checks would report.
		returning := w.addNode(workerName(1), nil)
		returning.worker = true
		returning.boot()
		w.runFor(time.Minute)
		w.answerAuthorityChange()
		w.awaitRotation(v1alpha1.PhaseFailed, returning.name, "will be locked out if you skip it")
		w.require(len(w.nodes[0].onDisk(clusterCAFile)) == 2, "the control plane still trusts the old CA")

		w.api.Delete(w.operation(w.trust.operation))
		w.runFor(time.Minute)
		w.createAuthorityChange()
		w.approveAndFinishRotation("has made no new key")
		w.require(w.trust.accepts(w.nodes[0].onDisk(clusterCAFile), returning.onDisk(kubeletClientFile)), "the worker has a new certificate")
	})
}

func TestAWorkerThatLosesTheAPIPutsItsFilesBack(t *testing.T) {
	playRotation(t, 1, func(w *world) {
		worker := w.nodes[1]
		files := func() loadedFiles { return worker.load(readAtStart[kubeletComponent]...) }
		before := files()
		w.createAuthorityChange()
		w.await("the worker has its new files", func() bool { return len(worker.kubelet.loaded.get(clusterCAFile)) == 2 })
		worker.cutOff++
		w.runFor(4 * time.Minute)
		w.require(cmp.Equal(before, files()) && cmp.Equal(before, worker.kubelet.loaded), "the kubelet runs with its old files again")

		worker.cutOff--
		w.awaitRotation(v1alpha1.PhaseFailed, worker.name)
		w.answerAuthorityChange()
		w.approveAndFinishRotation()
	})
}

func TestAnAbortedRotationEndsWithABackup(t *testing.T) {
	playRotation(t, 1, func(w *world) {
		w.createAuthorityChange()
		w.awaitRotation(v1alpha1.PhaseAwaitingApproval)
		backups := w.tally["command: backupEtcd"]
		w.abortRotation()
		w.awaitRotation(v1alpha1.PhaseAborted, "no longer trusts the new one")
		w.require(w.tally["command: backupEtcd"] == backups+1, "the way back has taken a backup")
	})
}

func TestARotationRefusesAKubeletWithACertificateOfItsOwn(t *testing.T) {
	playRotation(t, 1, func(w *world) {
		disk := w.nodes[1].disk
		disk.Put(kubeletConf, bytes.ReplaceAll(disk.Get(kubeletConf), []byte(kubeletClientFile), []byte("/etc/kubernetes/own.pem")))
		w.createAuthorityChange()
		w.awaitRotation(v1alpha1.PhaseFailed, "nothing has changed yet", "rotateCertificates")
	})
}
