package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
)

// Authority is what the tasks of an Operation have settled so far about one authority.
type Authority struct {
	// Created is the output of the step Create, or nil.
	Created *v1alpha1.AuthorityOutput
	// Recipients and SealedKeys have an entry for each node that receives the new private key.
	Recipients map[string]string
	SealedKeys map[string][]byte
	// Nodes has the nodes that take part. The value is false for a node on which a command was skipped.
	Nodes map[string]bool
	// Unsafe says why the rotation must not continue, or is nil.
	Unsafe error
	// Announced is the time from which a pod that starts gets the new authority.
	Announced time.Time
}

func isAuthorityStep(steps ...v1alpha1.AuthorityStep) func(v1alpha1.Part) bool {
	return func(part v1alpha1.Part) bool { return slices.Contains(steps, v1alpha1.AuthorityStep(part)) }
}

// inAuthority runs a step only in an Operation that changes an authority, and only while that Operation may continue.
func inAuthority(run func(*Step, context.Context, *corev1.Node) error) func(*Step, context.Context, *corev1.Node) error {
	return func(s *Step, ctx context.Context, node *corev1.Node) error {
		switch {
		case !s.Operation.Spec.ChangesAuthority():
			s.Fail("this command runs only as part of an Operation with spec.extendCA, spec.rotateCA or spec.rotateServiceAccountKey")
		case nodeconfiguration.IsWindows(node):
			s.End(v1alpha1.PhaseSkipped, "skipped, because the operator runs no Job on a Windows node")
		case s.Authority().Unsafe != nil:
			s.Fail("%v", s.Authority().Unsafe)
		default:
			return s.failIfRefused(run(s, ctx, node))
		}
		return nil
	}
}

// authorityChange returns the state that the command leads to. If that is not known, it fails the step.
func (s *Step) authorityChange() (_ trust.Change, known bool) {
	change, err := trust.ChangeFor(*s.Command.ChangeAuthority, s.Authority().Created)
	if err != nil {
		s.Fail("%v", err)
	}
	return change, err == nil
}

// changeAuthority runs a step that consists only of a Job.
func (s *Step) changeAuthority(_ context.Context, node *corev1.Node) error {
	s.ProposeJob(node, func(ctx context.Context) (plan.Request, error) { return s.authorityRequest(ctx, node) })
	return nil
}

func (s *Step) authorityRequest(ctx context.Context, node *corev1.Node) (request plan.Request, err error) {
	command, settled := s.Command.ChangeAuthority, s.Authority()
	switch command.Step {
	case v1alpha1.AuthoritySigner:
		request, err = s.nodeRequest(ctx)
	case v1alpha1.AuthorityFiles:
		// After a reboot, the recovery pod completes the files. Otherwise a certificate could be left without its key.
		request.Guard = s.Jobs.Template.Guard()
		request.Validity.Duration = s.Kubeadm.CertificateValidity
	case v1alpha1.AuthorityCheck, v1alpha1.AuthorityKubelet, v1alpha1.AuthorityRecheck:
		if command.Authority.InvolvesKubelets() {
			request.Kubelet = &plan.Kubelet{}
		}
		err = s.checkAuthoritySettings(node)
	}
	if extension := s.Operation.Spec.ExtendCA; extension != nil && command.Step != v1alpha1.AuthorityFiles && extension.Validity != nil {
		request.Validity = *extension.Validity
	}
	request.Authority = &plan.AuthorityRequest{Created: settled.Created, OnWorker: s.Node(s.NodeName) == nil}
	request.Authority.Continues = slices.ContainsFunc(s.Nodes, func(n *nodeconfiguration.Node) bool {
		return slices.Contains(n.Inspection().Rotating, command.Authority)
	})
	request.Authority.Recipient = settled.Recipients[command.Receiver]
	if command.Step == v1alpha1.AuthorityStage {
		request.Authority.SealedKey = settled.SealedKeys[s.NodeName]
	}
	return request, err
}

func (s *Step) checkAuthoritySettings(node *corev1.Node) error {
	authority, own := s.Command.ChangeAuthority.Authority, s.SpecOf(s.NodeName)
	kubelet, invalid := s.KubeletOf(node)
	if authority.InvolvesKubelets() && invalid != nil {
		return invalid
	}
	if authority.InvolvesKubelets() && !kubelet.MayRestart(s.Config.Spec.Kubelet) {
		return fmt.Errorf("a change of the %s has to restart every kubelet, and spec.kubelet.allowRestart is not true for this node. "+
			"Set it in the ClusterConfiguration", authority.Description())
	}
	const flag = "cluster-signing-cert-file"
	isFlag := func(arg v1alpha1.Arg) bool { return staticpod.FlagName(arg.Name) == flag }
	if s.Operation.Spec.Rotates() == v1alpha1.AuthorityCluster &&
		slices.ContainsFunc(slices.Concat(s.Config.Spec.ControllerManager.ExtraArgs, own.ControllerManager.ExtraArgs), isFlag) {
		return errors.New("the specs set the controller manager's --" + flag + ", which the rotation has to change for a while. " +
			"Remove it from the specs")
	}
	return nil
}

// renewProxyToken is needed because the token of a static kube-proxy is in a file, and lasts for a year.
func (s *Step) renewProxyToken(_ context.Context, node *corev1.Node) error {
	if node.Labels[v1alpha1.ProxyLabel] != string(v1alpha1.ProxyStaticPod) {
		s.Succeed("the node has no static kube-proxy")
		return nil
	}
	s.ProposeJob(node, func(ctx context.Context) (plan.Request, error) {
		renewal, err := nodeservice.TokenRenewal(ctx, s.Cluster)
		return plan.Request{Proxy: renewal}, err
	})
	return nil
}
