// Package authority carries out, on one node, the steps that extend or replace a CA or the service accounts' key.
package authority

import (
	"context"
	"errors"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// step is one step on one node. Its Change has only the authority and the phase until the step Create has run.
type step struct {
	trust.Change
	node    *local.Node
	request plan.Request
	// manifests is empty on a worker.
	manifests local.Manifests
	store     pki.Store
	// output is passed on to later steps.
	output *v1alpha1.AuthorityOutput
}

func newStep(n *local.Node, request plan.Request) (s *step, err error) {
	if request.Authority == nil {
		return nil, errors.New("the request does not describe the change of the authority")
	}
	command := *request.Command.ChangeAuthority
	s = &step{node: n, request: request}
	s.Change, err = trust.ChangeFor(command, request.Authority.Created)
	if err != nil && command.Step != v1alpha1.AuthorityCheck && command.Step != v1alpha1.AuthorityCreate {
		return nil, err
	}
	if !request.Authority.OnWorker {
		s.manifests, err = n.Scan()
		if err != nil {
			return nil, err
		}
	}
	s.store = certificates.Store(n, s.manifests)
	return s, nil
}

// simpleSteps need no transaction, because they change nothing that is in use. Each returns the message of its result.
var simpleSteps = map[v1alpha1.AuthorityStep]func(*step, context.Context) (string, error){
	v1alpha1.AuthorityCreate:     (*step).create,
	v1alpha1.AuthorityOffer:      (*step).offer,
	v1alpha1.AuthoritySeal:       (*step).seal,
	v1alpha1.AuthorityStage:      (*step).stage,
	v1alpha1.AuthorityProve:      (*step).proveControlPlane,
	v1alpha1.AuthorityListTokens: (*step).listTokens,
	v1alpha1.AuthorityFinish:     (*step).finish,
}

// Run carries out a step that may write.
func Run(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	s, err := newStep(n, request)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	name := request.Command.ChangeAuthority.Step
	switch name {
	case v1alpha1.AuthorityFiles:
		return certificates.Install(ctx, n, j, request, s.controlPlaneFiles)
	case v1alpha1.AuthoritySigner:
		return s.moveSigner(ctx, j)
	case v1alpha1.AuthorityKubelet:
		return s.changeKubelet(ctx, j)
	}
	if simpleSteps[name] == nil {
		return transaction.Refused(request.ID, fmt.Errorf("the step %s does not run in a writer", name)), nil
	}
	message, err := simpleSteps[name](s, ctx)
	if err != nil {
		return transaction.Refused(request.ID, err), ctx.Err()
	}
	result := plan.NewResult(request.ID, v1alpha1.OutcomeApplied, message)
	result.Authority = s.output
	return result, nil
}

// Check carries out a step that only reads.
func Check(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	s, err := newStep(n, request)
	if err != nil {
		return "", err
	}
	if request.Command.ChangeAuthority.Step == v1alpha1.AuthorityRecheck {
		return s.recheck(ctx)
	}
	return s.check(ctx)
}

func (s *step) onWorker() bool { return s.request.Authority.OnWorker }

func (s *step) readBundle(file string) (trust.Bundle, error) {
	data, err := s.node.ReadFile(file)
	if err != nil {
		return nil, err
	}
	bundle, err := trust.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	return bundle, nil
}

// bundle returns what the node's file of the authority holds now.
func (s *step) bundle() (trust.Bundle, error) {
	file, _ := s.store.AuthorityFiles(s.Authority)
	return s.readBundle(file)
}

// signer returns the authority with which the node signs now.
func (s *step) signer() (trust.Signer, error) {
	bundle, err := s.bundle()
	if err != nil {
		return trust.Signer{}, err
	}
	_, file := s.store.AuthorityFiles(s.Authority)
	if !s.node.Exists(file) {
		return trust.Signer{}, fmt.Errorf("%s is not on the node, so the %s is an external one, which the operator cannot extend or replace",
			file, s.Authority.Description())
	}
	key, err := s.node.ReadFile(file)
	if err != nil {
		return trust.Signer{}, err
	}
	signer, err := trust.SignerIn(bundle, key)
	if err != nil {
		return signer, fmt.Errorf("read %s: %w", file, err)
	}
	return signer, nil
}
