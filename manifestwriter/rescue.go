package manifestwriter

import (
	"context"
	"errors"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/diagnosis"
	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/rescue"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/writer"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// RescueSettings tell the rescue pod how long to wait, how long new certificates last, and where its own binary is.
type RescueSettings = rescue.Settings

// Rescue is what the rescue pod runs. It watches the node's API server and etcd until ctx ends, and repairs them if it can.
func (h *Host) Rescue(ctx context.Context, settings RescueSettings) error {
	return rescue.Run(ctx, h.node, settings)
}

// Diagnosis is a possible cause of a control plane that is down, with its repair.
type Diagnosis = diagnosis.Finding

// Diagnose returns what is wrong with the node's control plane, the most likely cause first. It writes nothing.
func (h *Host) Diagnose(ctx context.Context) ([]Diagnosis, error) { return diagnosis.Find(ctx, h.node) }

// EndNoSpace makes an etcd that has reached its quota take writes again.
func (h *Host) EndNoSpace(ctx context.Context) (plan.Result, error) {
	member, err := etcdmember.Member(h.node)
	if err != nil {
		return plan.Result{}, err
	}
	return writer.WithJournal(ctx, h.node, "", func(*transaction.Journal) (plan.Result, error) {
		done, err := etcdmember.EndNoSpace(ctx, h.node, member)
		switch {
		case errors.Is(err, etcdmember.ErrNoAlarm):
			return plan.NewResult("", v1alpha1.OutcomeUnchanged, err.Error()), nil
		case err != nil:
			return plan.NewResult("", v1alpha1.OutcomeFailed, err.Error()), ctx.Err()
		}
		return plan.NewResult("", v1alpha1.OutcomeApplied, done), nil
	})
}

// PlanEtcdReplacement checks that this node's etcd member could leave the cluster and join it again with no data. via is the
// address of another control-plane node. BeginEtcdRestore and RunEtcdRestore carry the plan out.
func (h *Host) PlanEtcdReplacement(ctx context.Context, via string) (*EtcdRestorePlan, error) {
	return etcdrestore.PlanReplacement(ctx, h.node, via)
}

// RenewKubeletCertificate replaces the kubelet's client certificate, and ends the kubelet so that init starts it again. The node
// needs the key of the cluster's CA.
func (h *Host) RenewKubeletCertificate(ctx context.Context, validity time.Duration) (plan.Result, error) {
	return writer.WithJournal(ctx, h.node, "", func(*transaction.Journal) (plan.Result, error) {
		manifests, err := h.node.Scan()
		if err == nil {
			err = certificates.RenewKubeletClient(h.node, manifests, validity)
		}
		if err != nil {
			return transaction.Refused("", err), nil
		}
		return plan.NewResult("", v1alpha1.OutcomeApplied, "renewed its client certificate, and restarted it"), h.node.KillKubelet()
	})
}
