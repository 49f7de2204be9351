package authority

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
)

// proofLimit is a little over a minute, because the API server rereads its files once a minute in case it missed a change.
const proofLimit = 70 * time.Second

// eventually repeats a proof until it holds or proofLimit has passed.
func (s *step) eventually(ctx context.Context, prove func(context.Context) error) error {
	for start := s.node.Clock.Now(); ; s.node.Clock.Sleep(time.Second) {
		if err := prove(ctx); err == nil || ctx.Err() != nil || s.node.Clock.Since(start).Abs() > proofLimit {
			return err
		}
	}
}

func (s *step) proveControlPlane(ctx context.Context) (string, error) {
	if err := s.proveFiles(); err != nil {
		return "", err
	}
	return fmt.Sprintf("new connections show that the node has reached the phase %s with %s", s.Phase, s.Wanted()),
		s.eventually(ctx, s.proveServers)
}

// recheck proves the whole node again. Days may have passed before the approval, and somebody may have changed the files.
func (s *step) recheck(ctx context.Context) (string, error) {
	if !s.onWorker() {
		if _, err := s.proveControlPlane(ctx); err != nil {
			return "", err
		}
	}
	if s.Authority == v1alpha1.AuthorityCluster {
		if err := s.eventually(ctx, s.proveKubelet); err != nil {
			return "", err
		}
	}
	return "nothing on the node depends on " + s.Unwanted(), nil
}

func (s *step) proveFiles() error {
	bundle, err := s.bundle()
	if err != nil {
		return err
	}
	bundleFile, keyFile := s.store.AuthorityFiles(s.Authority)
	if err := s.Lacks(bundle); err != nil {
		return fmt.Errorf("%s %w", bundleFile, err)
	}
	if signer, err := s.signer(); s.Phase.Includes(v1alpha1.AuthorityClients) && (err != nil || signer.ID != s.To) {
		return errors.Join(fmt.Errorf("%s is not the key of %s", keyFile, s.Wanted()), err)
	}
	for _, leaf := range s.store.Leaves(s.Authority) {
		if s.hasMoved(leaf.Serves) && bundle.Find(s.From).Signed(leaf.Certificate) {
			return fmt.Errorf("the certificate %s was issued by %s", leaf.Name, s.Unwanted())
		}
		if leaf.InKubeconfig {
			if _, err := s.proveKubeconfig(s.newEdits(), leaf.File); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasMoved reports whether the servers, or else the clients, have to use the key To in this phase.
func (s *step) hasMoved(servers bool) bool {
	if servers {
		return s.Phase.Includes(v1alpha1.AuthorityServers)
	}
	return s.Phase.Includes(v1alpha1.AuthorityClients)
}

// proveServers looks at new connections, because a connection that is already open hides what a server no longer accepts.
func (s *step) proveServers(ctx context.Context) error {
	if s.Authority == v1alpha1.AuthorityServiceAccount {
		return s.proveTokenKeys(ctx)
	}
	bundle, err := s.bundle()
	if err != nil {
		return err
	}
	component := v1alpha1.ComponentAPIServer
	if s.Authority == v1alpha1.AuthorityEtcd {
		component = v1alpha1.ComponentEtcd
	}
	addresses, err := s.addressesOf(component)
	if err != nil {
		return err
	}
	for _, address := range addresses {
		handshake, err := s.node.Network.Handshake(ctx, address)
		if err == nil {
			err = s.proveAccepted(handshake, bundle)
		}
		if err == nil && s.hasMoved(true) && s.Authority != v1alpha1.AuthorityFrontProxy {
			err = s.proveServed(handshake, bundle)
		}
		if err != nil {
			return fmt.Errorf("%s at %s: %w", component, address, err)
		}
	}
	return nil
}

func (s *step) addressesOf(component v1alpha1.Component) (addresses []string, _ error) {
	for _, served := range instance.ServedBy(s.node.Network, component, s.container(component), s.manifests.NodeIP()) {
		addresses = append(addresses, served.Address)
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("the manifest of %s does not show an address of this node at which it serves TLS", component)
	}
	return addresses, nil
}

// proveAccepted checks the list of CAs that a server names when it asks for a client's certificate.
func (s *step) proveAccepted(handshake machine.Handshake, bundle trust.Bundle) error {
	names := func(subject []byte) bool {
		return slices.ContainsFunc(handshake.ClientCAs, func(accepted []byte) bool { return bytes.Equal(accepted, subject) })
	}
	if wanted := bundle.Find(s.To); wanted == nil || !names(wanted.Certificate.RawSubject) {
		return errors.New("it does not accept clients of " + s.Wanted())
	}
	if s.Phase == v1alpha1.AuthorityDrop && names(s.FromSubject) && !s.isNameOfOtherCA(s.FromSubject) {
		return errors.New("it still accepts clients of " + s.Unwanted())
	}
	return nil
}

// isNameOfOtherCA allows for early versions of kubeadm, which gave all CAs the same name.
func (s *step) isNameOfOtherCA(subject []byte) bool {
	for _, bundle := range s.otherCAs() {
		if slices.ContainsFunc(bundle, func(a *trust.Anchor) bool {
			return a.Certificate != nil && bytes.Equal(a.Certificate.RawSubject, subject)
		}) {
			return true
		}
	}
	return false
}

// proveServed checks that a client can connect if it trusts only the wanted CA. While the old CA is still trusted and there is a
// cross-certificate, that has to hold for a client that trusts only the old CA too.
func (s *step) proveServed(handshake machine.Handshake, bundle trust.Bundle) error {
	if err := s.verifyServer(handshake.Chain, trust.Bundle{bundle.Find(s.To)}); err != nil {
		return fmt.Errorf("a client that trusts only %s could not connect: %w", s.Wanted(), err)
	}
	if old := bundle.Find(s.From); old != nil && s.Cross != nil {
		if err := s.verifyServer(handshake.Chain, trust.Bundle{old}); err != nil {
			return fmt.Errorf("a client that trusts only %s could not connect: %w", s.Unwanted(), err)
		}
	}
	return nil
}

// verifyServer does not check the server's name, because no step changes the names in a certificate.
func (s *step) verifyServer(chain []*x509.Certificate, roots trust.Bundle) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots.Pool(), Intermediates: intermediates, CurrentTime: s.node.Clock.Now()})
	return err
}
