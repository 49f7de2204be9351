package authority

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

// edits are the files that a step is going to write. Reading through them shows the node as it will be.
type edits struct {
	node  *local.Node
	files map[string][]byte
}

func (s *step) newEdits() edits { return edits{s.node, map[string][]byte{}} }

func (e edits) read(name string) ([]byte, error) {
	if data, edited := e.files[name]; edited {
		return data, nil
	}
	return e.node.ReadFile(name)
}

func (e edits) edit(name string, change func([]byte) ([]byte, error)) error {
	before, err := e.read(name)
	if err != nil {
		return err
	}
	after, err := change(before)
	if err != nil {
		return fmt.Errorf("%s cannot be changed: %w", name, err)
	}
	if !bytes.Equal(before, after) {
		e.files[name] = after
	}
	return nil
}

// editKubeconfig changes what a kubeconfig trusts, whether that is in the kubeconfig or in a file that it names.
func (s *step) editKubeconfig(e edits, name string) error {
	return e.edit(name, func(kubeconfig []byte) ([]byte, error) {
		trusted, file, err := pki.Trusted(kubeconfig)
		switch {
		case err != nil:
			return nil, err
		case file != "":
			return kubeconfig, e.edit(file, s.ApplyTo)
		case len(trusted) == 0:
			return kubeconfig, nil
		}
		trusted, err = s.ApplyTo(trusted)
		if err != nil {
			return nil, err
		}
		return pki.WithTrusted(kubeconfig, trusted)
	})
}

// controlPlaneFiles returns the certificates, keys and kubeconfigs that have to change for the phase.
func (s *step) controlPlaneFiles() (files map[string][]byte, summary string, _ error) {
	e := s.newEdits()
	before, err := s.bundle()
	if err != nil {
		return nil, "", err
	}
	bundleFile, _ := s.store.AuthorityFiles(s.Authority)
	if !s.Concerns(before) {
		return nil, "", fmt.Errorf("%s has another %s than the node on which the step Create ran", bundleFile, s.Authority.Description())
	}
	if err := s.refuseUnsafeFiles(before); err != nil {
		return nil, "", err
	}
	if err := e.edit(bundleFile, s.ApplyTo); err != nil {
		return nil, "", err
	}
	for _, leaf := range s.store.Leaves(s.Authority) {
		if leaf.InKubeconfig {
			if err := s.editKubeconfig(e, leaf.File); err != nil {
				return nil, "", err
			}
		}
	}
	if s.Phase == v1alpha1.AuthorityClients || s.Phase == v1alpha1.AuthorityServers {
		if err := s.switchKey(e); err != nil {
			return nil, "", err
		}
		if err := s.reissueLeaves(e, before.Find(s.From)); err != nil {
			return nil, "", err
		}
	}
	return e.files, map[v1alpha1.AuthorityPhase]string{
		v1alpha1.AuthorityExtend:  "the node's files have " + s.Wanted(),
		v1alpha1.AuthorityTrust:   "the node's files trust " + s.Wanted(),
		v1alpha1.AuthorityClients: "the node signs with " + s.Wanted() + ", and its clients use it",
		v1alpha1.AuthorityServers: "the node's clients and servers use " + s.Wanted(),
		v1alpha1.AuthorityDrop:    "the node's files no longer trust " + s.Unwanted(),
	}[s.Phase], nil
}

// refuseUnsafeFiles checks on the node itself that the earlier steps have been done.
func (s *step) refuseUnsafeFiles(bundle trust.Bundle) error {
	if s.Phase == v1alpha1.AuthorityDrop {
		earlier := *s
		earlier.Phase = v1alpha1.AuthorityServers
		return earlier.proveFiles()
	}
	if s.Authority == v1alpha1.AuthorityCluster && bundle.Find(s.To) == nil && s.signerFlag() != s.signingFile() {
		return fmt.Errorf("the controller manager's --%s is not %s, and the controller manager would exit if it found two CAs",
			signingFlag, s.signingFile())
	}
	return nil
}

func (s *step) switchKey(e edits) error {
	signer, err := s.signer()
	if err != nil || signer.ID == s.To {
		return err
	}
	key, err := s.wantedKey()
	if err != nil {
		return err
	}
	bundleFile, keyFile := s.store.AuthorityFiles(s.Authority)
	e.files[keyFile], err = trust.EncodeKey(key)
	if err != nil || s.Authority != v1alpha1.AuthorityCluster {
		return err
	}
	data, _ := e.read(bundleFile) // The caller has just read this file.
	bundle, err := trust.Parse(data)
	if err != nil {
		return err
	}
	e.files[s.signingFile()] = trust.Bundle{bundle.Find(s.To)}.Encode()
	return nil
}

// reissueLeaves replaces the certificates that old has issued. old may be nil.
//
// A server gets the cross-certificate one phase before its new certificate. A renewal that runs between the two phases then keeps
// it, and does not lock out the clients that trust only the old CA.
func (s *step) reissueLeaves(e edits, old *trust.Anchor) error {
	store := s.store
	store.Read = e.read
	validity := cmp.Or(s.request.Validity.Duration, kubeadm.DefaultCertificateValidity)
	for _, leaf := range s.store.Leaves(s.Authority) {
		if leaf.Serves && (old.Signed(leaf.Certificate) || s.Target == nil) {
			if err := e.edit(leaf.File, s.withServerChain); err != nil {
				return err
			}
		}
		if !old.Signed(leaf.Certificate) || leaf.Serves && s.Phase == v1alpha1.AuthorityClients {
			continue
		}
		issued, err := store.Reissue(leaf.Name, nil, s.node.Clock.Now(), validity)
		if err != nil {
			return err
		}
		maps.Copy(e.files, issued.Files)
	}
	return nil
}

func (s *step) withServerChain(data []byte) ([]byte, error) {
	chain, err := trust.Parse(data)
	if err != nil {
		return nil, err
	}
	return append(trust.Bundle{chain[0]}, s.ServerChain(chain[1:])...).Encode(), nil
}
