package authority

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// fileFlag is a flag that has to name one of kubeadm's files. A rotation changes only those files.
type fileFlag struct {
	component  v1alpha1.Component
	name, file string
}

var fileFlags = map[v1alpha1.Authority][]fileFlag{
	v1alpha1.AuthorityCluster: {
		{v1alpha1.ComponentAPIServer, "client-ca-file", "ca.crt"},
		{v1alpha1.ComponentAPIServer, "tls-cert-file", "apiserver.crt"},
		{v1alpha1.ComponentAPIServer, "kubelet-client-certificate", "apiserver-kubelet-client.crt"},
		{v1alpha1.ComponentControllerManager, "root-ca-file", "ca.crt"},
		{v1alpha1.ComponentControllerManager, "cluster-signing-key-file", "ca.key"},
	},
	v1alpha1.AuthorityFrontProxy: {
		{v1alpha1.ComponentAPIServer, "requestheader-client-ca-file", "front-proxy-ca.crt"},
		{v1alpha1.ComponentAPIServer, "proxy-client-cert-file", "front-proxy-client.crt"},
	},
	v1alpha1.AuthorityEtcd: {
		{v1alpha1.ComponentAPIServer, "etcd-cafile", "etcd/ca.crt"},
		{v1alpha1.ComponentAPIServer, "etcd-certfile", "apiserver-etcd-client.crt"},
		{v1alpha1.ComponentEtcd, "trusted-ca-file", "etcd/ca.crt"},
		{v1alpha1.ComponentEtcd, "peer-trusted-ca-file", "etcd/ca.crt"},
		{v1alpha1.ComponentEtcd, "cert-file", "etcd/server.crt"},
		{v1alpha1.ComponentEtcd, "peer-cert-file", "etcd/peer.crt"},
	},
	v1alpha1.AuthorityServiceAccount: {
		{v1alpha1.ComponentAPIServer, "service-account-key-file", "sa.pub"},
		{v1alpha1.ComponentAPIServer, "service-account-signing-key-file", "sa.key"},
		{v1alpha1.ComponentControllerManager, "service-account-private-key-file", "sa.key"},
	},
}

// check finds, before anything is written, what would make a later step fail on this node.
func (s *step) check(ctx context.Context) (string, error) {
	if !s.onWorker() {
		if err := s.checkControlPlane(ctx); err != nil {
			return "", err
		}
	}
	if s.Authority.InvolvesKubelets() {
		if err := s.checkKubelet(ctx); err != nil {
			return "", err
		}
	}
	return "the node can take part", nil
}

func (s *step) checkControlPlane(ctx context.Context) error {
	signer, err := s.signer()
	if err != nil {
		return err
	}
	bundleFile, keyFile := s.store.AuthorityFiles(s.Authority)
	files := []string{bundleFile}
	for _, leaf := range s.store.Leaves(s.Authority) {
		if leaf.InKubeconfig {
			files = append(files, leaf.File)
		}
	}
	if s.Phase == v1alpha1.AuthorityExtend {
		if slices.Contains(Rotating(s.node), s.Authority) {
			return fmt.Errorf("a rotation of the %s has not finished", s.Authority.Description())
		}
		_, err := s.extend(signer)
		return errors.Join(err, s.checkReplaceable(files...))
	}
	if err := signer.CheckReplaceable(s.Authority, s.node.Clock.Now()); err != nil {
		return fmt.Errorf("the %s cannot be replaced: %w", s.Authority.Description(), err)
	}
	// The present authority has to pass the same proof as the new one will. That shows that the proof works on this node.
	present := *s
	present.Change = trust.Change{Authority: s.Authority, Phase: v1alpha1.AuthorityTrust, To: signer.ID}
	return errors.Join(s.checkFlags(), s.checkLeaves(signer), s.checkNotShared(signer), s.checkReplaceable(append(files, keyFile)...),
		certificates.CheckOtherPods(s.node, files), present.proveServers(ctx))
}

func (s *step) checkReplaceable(files ...string) (err error) {
	for _, file := range files {
		err = errors.Join(err, s.node.CheckReplaceable(file))
	}
	return err
}

func (s *step) checkFlags() error {
	for _, flag := range fileFlags[s.Authority] {
		c, want := s.container(flag.component), path.Join(s.store.Dir, flag.file)
		names := func(value string) bool { return staticpod.OnHost(s.manifests.Pods()[flag.component], c, value) == want }
		if !slices.ContainsFunc(staticpod.FlagValues(c, flag.name), names) {
			return fmt.Errorf("the flag --%s of %s is not %s, and a rotation changes only kubeadm's own files", flag.name, flag.component, want)
		}
	}
	if s.Authority != v1alpha1.AuthorityCluster {
		return nil
	}
	bundleFile, _ := s.store.AuthorityFiles(s.Authority)
	for _, flag := range staticpod.Flags(s.container(v1alpha1.ComponentControllerManager)) {
		isOurs := flag.Name == signingFlag && (flag.Value == bundleFile || flag.Value == s.signingFile())
		if strings.HasPrefix(flag.Name, "cluster-signing-") && strings.HasSuffix(flag.Name, "-cert-file") && !isOurs {
			return fmt.Errorf("the controller manager has --%s=%s, and a rotation works only if it signs with %s", flag.Name, flag.Value, bundleFile)
		}
	}
	// A node that has joined during the rotation has both CAs and kubeadm's flag. The step Signer corrects that.
	if bundle, _ := s.bundle(); len(bundle) > 1 && s.signerFlag() != s.signingFile() && !s.request.Authority.Continues {
		return fmt.Errorf("%s has %d certificates, although no rotation has begun on this node", bundleFile, len(bundle))
	}
	return nil
}

func (s *step) checkLeaves(signer trust.Signer) (err error) {
	found := s.store.Survey()
	for _, leaf := range s.store.Leaves(s.Authority) {
		if signer.Signed(leaf.Certificate) {
			at := slices.IndexFunc(found, func(c pki.Certificate) bool { return c.Name == leaf.Name })
			err = errors.Join(err, found.CanIssue(found[at], s.node.Clock.Now()), s.node.CheckReplaceable(leaf.File))
		}
	}
	return err
}

func (s *step) checkNotShared(signer trust.Signer) error {
	for authority, bundle := range s.otherCAs() {
		if bundle.Find(signer.ID) != nil {
			return fmt.Errorf("the %s has the same key as the %s, so replacing only one of them would revoke nothing",
				s.Authority.Description(), authority.Description())
		}
	}
	return nil
}

func (s *step) otherCAs() map[v1alpha1.Authority]trust.Bundle {
	found := map[v1alpha1.Authority]trust.Bundle{}
	for _, authority := range v1alpha1.CertificateAuthorities() {
		if authority != s.Authority {
			file, _ := s.store.AuthorityFiles(authority)
			found[authority], _ = s.readBundle(file) // With an external etcd, the node may not have its CA.
		}
	}
	return found
}
