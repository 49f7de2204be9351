package sim

import (
	"cmp"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// Every seed from firstAuthoritySeed up to firstPoolSeed extends or replaces an authority.
const firstAuthoritySeed = 3_000_000

const authorityEnds = "a change of an authority can be finished, and leaves exactly one of each"

func (w *world) changesAuthority() bool { return w.seed >= firstAuthoritySeed && !w.hasPools() }

var authorityFiles = map[v1alpha1.Authority]string{
	v1alpha1.AuthorityCluster: clusterCAFile, v1alpha1.AuthorityFrontProxy: frontProxyCAFile, v1alpha1.AuthorityEtcd: etcdCAFile,
	v1alpha1.AuthorityServiceAccount: tokenKeysFile,
}

// planAuthorityChange returns about how long the change will take, so that the other actions and the faults fall into that time.
func (w *world) planAuthorityChange() time.Duration {
	rotate := func(authority v1alpha1.Authority) v1alpha1.OperationSpec {
		return v1alpha1.OperationSpec{RotateCA: &v1alpha1.RotateCAOperation{Authority: authority}}
	}
	w.trust.spec = pick(w, rotate(v1alpha1.AuthorityCluster), rotate(v1alpha1.AuthorityCluster), rotate(v1alpha1.AuthorityEtcd),
		rotate(v1alpha1.AuthorityFrontProxy), v1alpha1.OperationSpec{RotateServiceAccountKey: &v1alpha1.NoOptions{}},
		v1alpha1.OperationSpec{ExtendCA: &v1alpha1.ExtendCAOperation{Validity: &metav1.Duration{Duration: 100_000 * time.Hour}}})
	each := 3 * time.Minute
	if w.trust.spec.Rotates().InvolvesKubelets() || w.trust.spec.Rotates() == v1alpha1.AuthorityEtcd {
		each = 7 * time.Minute
	}
	lasts := time.Duration(len(w.controlPlane())) * each
	w.userAfter(w.user.span, func() {
		w.createAuthorityChange()
		w.followAuthorityChange(2)
	})
	if w.oneIn(3) {
		w.userAfter(w.between(w.user.span, lasts), w.interruptAuthorityChange)
	}
	if w.oneIn(2) {
		w.userAfter(w.between(w.user.span, lasts), w.joinWorker)
	}
	return lasts
}

// joinWorker gives the new worker what kubeadm would: the CAs in cluster-info, and a certificate from the controller manager.
func (w *world) joinWorker() {
	index := len(w.nodes) - len(w.controlPlane())
	if index == maxWorkers || len(w.gone) > 0 {
		return
	}
	name := workerName(index)
	key := must(trust.ParseKey(certificateFiles[name][kubeletClientFile]))
	certificate := w.sign(pkix.Name{CommonName: "system:node:" + name}, key.Public())
	if certificate == nil {
		return
	}
	trusted := trustedByKubeconfig([]byte(w.configMap(clusterInfoMap).Data["kubeconfig"])).Encode()
	n := w.addNode(name, nil)
	n.worker = true
	n.disk.Put(clusterCAFile, trusted)
	n.disk.Put(kubeletConf, kubeconfig(balancerAddress, trusted, "client-certificate: "+kubeletClientFile))
	n.disk.Put(kubeletClientFile, slices.Concat(certificate, must(trust.EncodeKey(key))))
	n.boot()
	w.user.acted = time.Now()
	w.note("user", "joins %s", name)
	w.count("authority", "worker joined")
}

func (w *world) createAuthorityChange() {
	w.trust.operation = strings.ToLower(string(cmp.Or(w.trust.spec.Rotates(), "extend"))) + "-" + w.nextValue()
	w.note("user", "creates Operation %s", w.trust.operation)
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) { config.Spec.Kubelet.AllowRestart = new(true) })
	w.api.Put(&v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: w.trust.operation}, Spec: *w.trust.spec.DeepCopy()})
}

// followAuthorityChange approves the Operation when it asks, and retries a failed task that many times.
func (w *world) followAuthorityChange(retries int) {
	needsUser := func() bool {
		o := w.operation(w.trust.operation)
		return o == nil || o.Status.Approval != nil || o.Status.Phase == v1alpha1.PhaseFailed || o.Status.Phase.Finished()
	}
	w.once(w.user.span+5*time.Minute, needsUser, func() {
		w.userAfter(w.between(0, time.Minute), func() {
			if w.answerAuthorityChange() && retries > 0 {
				w.userAfter(20*time.Second, func() { w.followAuthorityChange(retries - 1) })
			}
		})
	})
}

// answerAuthorityChange reports whether the Operation is still open.
func (w *world) answerAuthorityChange() bool {
	o := w.operation(w.trust.operation)
	switch {
	case o == nil || o.Status.Phase.Finished():
		return false
	case o.Status.Approval != nil && !o.Spec.Abort:
		w.trust.approved = true
		w.approveStep(o)
	default:
		memapi.Edit(&w.api, o, w.unblock)
	}
	return true
}

func (w *world) interruptAuthorityChange() {
	switch o := w.operation(w.trust.operation); {
	case o == nil || o.Status.Phase.Finished():
	case w.oneIn(4):
		w.note("user", "deletes Operation %s", o.Name)
		w.count("authority", "Operation deleted")
		w.api.Delete(o)
		w.userAfter(w.between(0, time.Minute), w.createAuthorityChange)
	default:
		w.note("user", "aborts %s", o.Name)
		memapi.Edit(&w.api, o, func(o *v1alpha1.Operation) { o.Spec.Abort = true })
	}
}

func (w *world) noteSkipped(name string) {
	if n := w.node(name); n != nil && n.worker && !slices.Contains(w.trust.skipped, n) {
		w.trust.skipped = append(w.trust.skipped, n)
	}
}

// authorityPhase returns the phase that a running task is working towards, or "".
func (w *world) authorityPhase() v1alpha1.AuthorityPhase {
	for task := range memapi.All[*v1alpha1.RuntimeTask](&w.api) {
		if first := task.Spec.Commands[0].ChangeAuthority; first != nil && task.Status.Phase == v1alpha1.PhaseRunning {
			return first.Phase
		}
	}
	return ""
}

// finishAuthorityChange runs once every other cause has been removed. If a rotation was left halfway, the user creates it again.
func (w *world) finishAuthorityChange() {
	if w.trust.operation == "" || w.violation != "" {
		return
	}
	for created := false; ; created = true {
		o := w.operation(w.trust.operation)
		unfinished := w.authorityLeftOver(o)
		if unfinished == "" {
			w.count("authority "+string(cmp.Or(w.trust.spec.Rotates(), "extension")), string(cmp.Or(o, &v1alpha1.Operation{}).Status.Phase))
			return
		}
		if created || o != nil && (o.Status.Phase == v1alpha1.PhaseSucceeded || strings.Contains(fmt.Sprint(o.Status.Conditions), "uses the old")) {
			w.violate(authorityEnds, "%s. Ready is %s", unfinished, w.describeReady())
			return
		}
		w.count("authority", "finished by a new Operation")
		w.user.acted = time.Now()
		if o != nil && o.Status.Phase == v1alpha1.PhaseFailed && (len(w.gone) > 0 || w.statusSays("kubectl delete operation "+o.Name)) {
			w.api.Delete(o) // The Operation's message asks for this, if it has lost a control-plane node or has no way back.
		}
		w.includeControlPlane()
		w.createAuthorityChange()
		for range 3 {
			w.awaitRest(w.converged)
			w.user.acted = time.Now()
			w.answerAuthorityChange()
		}
		w.awaitRest(w.converged)
	}
}

// authorityLeftOver says what is not yet as the end of the Operation should leave it, or returns "". o may be nil.
func (w *world) authorityLeftOver(o *v1alpha1.Operation) string {
	succeeded := o != nil && o.Status.Phase == v1alpha1.PhaseSucceeded
	if w.trust.spec.ExtendCA != nil && !succeeded {
		return "" // An extension that has stopped halfway does no harm.
	}
	holders := []party{
		{"the API", rootCAMap.Name, w.published(rootCAMap, corev1.ServiceAccountRootCAKey)},
		{"the API", clusterInfoMap.Name, trustedByKubeconfig([]byte(w.configMap(clusterInfoMap).Data["kubeconfig"]))},
	}
	for _, l := range w.links().all() {
		holders = append(holders, l.trusting...)
	}
	for _, n := range w.controlPlane() {
		if len(n.disk.Names(effective.StateDir+"/rotations/"+string(w.trust.spec.Rotates()))) > 0 && w.trust.spec.ExtendCA == nil {
			return n.name + " still has staged keys"
		}
	}
	for _, holder := range holders {
		if holder.node == "the first day" {
			continue
		}
		if why := w.wrongAtEnd(holder, succeeded); why != "" {
			return fmt.Sprintf("%s of %s %s", holder.what, holder.node, why)
		}
	}
	return ""
}

func (w *world) wrongAtEnd(holder party, succeeded bool) string {
	if w.trust.spec.ExtendCA != nil {
		isExtended := func(a *trust.Anchor) bool {
			return a.Certificate == nil || a.Certificate.NotAfter.After(startOfTime.AddDate(11, 0, 0))
		}
		if !slices.ContainsFunc(holder.bundle, isExtended) && !w.skippedAny() {
			return "does not have the extended CA"
		}
		return ""
	}
	old := bundleIn(certificateFiles[controlPlaneName(0)][authorityFiles[w.trust.spec.Rotates()]])[0]
	switch {
	case w.skippedAny() && (holder.node == "the API" || w.node(holder.node).worker):
	case len(holder.bundle) > 1:
		return "trusts two authorities"
	case succeeded && holder.bundle.Find(old.ID) != nil:
		return "trusts the old authority"
	}
	return ""
}

// skippedAny reports whether the user has skipped a command of the Operation, whose work may then be missing.
func (w *world) skippedAny() bool {
	o := w.operation(w.trust.operation)
	return o != nil && slices.ContainsFunc(o.Spec.Recovery, func(r v1alpha1.Recovery) bool { return r.Action == v1alpha1.RecoverySkip })
}

// includeControlPlane ends the exclusion of the control-plane nodes, because a rotation is refused while one is excluded.
func (w *world) includeControlPlane() {
	isControlPlane := func(name string) bool { return w.node(name) != nil && !w.node(name).worker }
	if slices.ContainsFunc(w.config().Spec.Rollout.ExcludeNodes, isControlPlane) {
		w.editRollout(func(r *v1alpha1.Rollout) { r.ExcludeNodes = slices.DeleteFunc(r.ExcludeNodes, isControlPlane) })
	}
}
