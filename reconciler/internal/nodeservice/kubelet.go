package nodeservice

import (
	"context"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const noRestart = "that takes a restart, and spec.kubelet.allowRestart is not set"

type kubeletProgram struct {
	*service
	// desired is the part of request.Config that the specs set.
	desired partial.Values
	request plan.Kubelet
}

func hasKubelet(config *v1alpha1.NodeConfiguration) bool {
	return config != nil && (config.Spec.Kubelet.Config != nil || config.Status.Kubelet.DesiredRevision != "")
}

func newKubelet(n *node) *service {
	s := &service{node: n, name: "the kubelet", block: "kubelet", status: &n.next.Kubelet.AgentStatus}
	s.program = &kubeletProgram{service: s}
	return s
}

func (k *kubeletProgram) prepare() (wanted bool, err error) {
	k.desired, err = kubelet.Schema.Merge(k.Config.Spec.Kubelet.Config, k.spec().Kubelet.Config)
	if err != nil {
		return false, err
	}
	own, _ := kubelet.Schema.Merge(k.spec().Kubelet.Config) // it has just passed
	fields, fresh := k.next.Kubelet.Fields, k.status.AppliedRevision == ""
	if fresh { // it may have joined with what was written back
		fields = slices.Concat(fields, k.kubeletConfig.replaced.Fields())
	}
	// A node keeps this field when it leaves the specs, even if kubelet-config does not have it.
	fields = slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == kubelet.StaticPodPath })
	k.request = plan.Kubelet{Config: k.kubeletConfig.values().Only(fields).With(k.desired), Own: own.Fields(), Fresh: fresh}
	k.request.Reported = k.object.Status.NodeInfo.KubeletVersion
	k.status.DesiredRevision = k.desired.Revision()
	k.warn()
	return len(k.request.Config) > 0, nil
}

func (k *kubeletProgram) warn() {
	known := k.next.Kubelet.Warnings
	k.next.Kubelet.Warnings = kubelet.Warnings(k.desired, k.object.Status.NodeInfo.KubeletVersion)
	for _, warning := range k.next.Kubelet.Warnings {
		if !slices.Contains(known, warning) && !k.worker { // Thousands of workers would each repeat the Event.
			k.news = append(k.news, condition.Finding{Reason: v1alpha1.ReasonCaution, Message: k.step().String() + ": " + warning})
		}
	}
}

func (k *kubeletProgram) forget() {
	// The revisions stay for as long as a node without them would be taken to have just joined.
	k.next.Kubelet = (v1alpha1.KubeletStatus{})
	if len(k.kubeletConfig.replaced) > 0 {
		k.status.DesiredRevision = k.desired.Revision()
		k.status.AppliedRevision = k.desired.Revision()
	}
}

func (k *kubeletProgram) fill(request *plan.Request) { request.Kubelet = &k.request }

func (k *kubeletProgram) applied() { k.next.Kubelet.Fields = k.desired.Fields() }

func (k *kubeletProgram) asksForCertificate() bool {
	return string(k.desired["serverTLSBootstrap"]) == "true"
}

func (k *kubeletProgram) describe(w *work.Work) {
	if !k.spec().Kubelet.MayRestart(k.Config.Spec.Kubelet) {
		w.Obstacle = &condition.Finding{Reason: v1alpha1.ReasonRestartNotAllowed, Message: noRestart}
	} else if waiting := k.awaitedCertificate(); waiting != nil {
		w.Obstacle = waiting
	}
	// If the kubelet stays down, the cluster has to be able to do without this node.
	w.Disrupts = []v1alpha1.Component{v1alpha1.ComponentEtcd, v1alpha1.ComponentAPIServer}
}

func (k *kubeletProgram) start(_ context.Context, request *plan.Request, _ *v1alpha1.Attempt) error {
	const most = 1024
	request.Checks = k.checksFor(request.Change, check.Leases, check.Pods, check.Logs)
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(k.next.Kubelet.Fields, k.request.Config.Fields()))))
	k.next.Kubelet.Fields = fields[:min(len(fields), most)]
	return nil
}

// The kubelet needs none of these hooks.
func (*kubeletProgram) inputs() string                       { return "" }
func (*kubeletProgram) take(*plan.Result, *v1alpha1.Attempt) {}
func (*kubeletProgram) renewal() []work.Proposal             { return nil }
func (*kubeletProgram) settling() string                     { return "" }
func (*kubeletProgram) findings() []condition.Finding        { return nil }
func (*kubeletProgram) act(context.Context) error            { return nil }

// WriteBack puts the cluster's config into kubelet-config, which a node gets when it joins, once it runs everywhere.
func (all *Services) WriteBack(ctx context.Context) error {
	cluster, invalid := kubelet.Schema.Merge(all.Config.Spec.Kubelet.Config)
	if invalid != nil || all.kubeletConfig.file == nil || !all.WritesBack() || !all.sum(func(s *service) bool { return s.block == "kubelet" }).Ready() {
		return nil //nolint:nilerr // status says what is invalid
	}
	if err := all.kubeletConfig.write(ctx, cluster); err != nil {
		return err
	}
	return all.kubeletConfig.keepOnly(ctx, cluster)
}
