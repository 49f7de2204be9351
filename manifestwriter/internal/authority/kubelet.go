package authority

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	kubeletConf        = kubeadm.Dir + "/kubelet.conf"
	kubeletServingFile = kubelet.CertificatesDir + "/kubelet-server-current.pem"
)

// changeKubelet restarts the kubelet with the files of the phase. A kubelet that restarts also gets new tokens for its pods, so for
// the service accounts' key no file has to change.
func (s *step) changeKubelet(ctx context.Context, j *transaction.Journal) (plan.Result, error) {
	if s.Authority == v1alpha1.AuthorityServiceAccount {
		return kubelets.Restart(ctx, s.node, j, s.request, kubelets.Restarting{Summary: "restarted the kubelet, so that its pods get new tokens"})
	}
	return kubelets.Restart(ctx, s.node, j, s.request, kubelets.Restarting{
		Summary: fmt.Sprintf("restarted the kubelet for the phase %s with %s", s.Phase, s.Wanted()),
		Files:   func() (map[string][]byte, error) { return s.kubeletFiles(ctx) },
		Verify:  func(ctx context.Context) error { return s.eventually(ctx, s.proveKubelet) },
	})
}

// kubeletFiles tries the new files against the API before any of them is written. So a reboot at any moment leaves files that work.
func (s *step) kubeletFiles(ctx context.Context) (map[string][]byte, error) {
	e := s.newEdits()
	config, err := kubelets.Config(s.node)
	if err != nil {
		return nil, err
	}
	if err := s.editKubeletTrust(e, config); err != nil {
		return nil, err
	}
	if s.Phase == v1alpha1.AuthorityClients || s.Phase == v1alpha1.AuthorityServers {
		if err := s.replaceKubeletCertificates(ctx, e, config); err != nil {
			return nil, err
		}
	}
	if err := s.eventually(ctx, func(ctx context.Context) error { return s.proveKubeletClient(ctx, e) }); err != nil {
		return nil, fmt.Errorf("nothing was written, because the kubelet could not use the new files: %w", err)
	}
	return e.files, nil
}

func (s *step) editKubeletTrust(e edits, config *kubelet.File) error {
	// On a control-plane node, the step Files is responsible for ca.crt.
	own, _ := s.store.AuthorityFiles(s.Authority)
	if file := config.Config.Authentication.X509.ClientCAFile; file != "" && (s.onWorker() || file != own) {
		if err := e.edit(file, s.ApplyTo); err != nil {
			return err
		}
	}
	return s.editKubeconfig(e, kubeletConf)
}

func (s *step) replaceKubeletCertificates(ctx context.Context, e edits, config *kubelet.File) error {
	c, err := s.kubeletClient(e)
	if err != nil {
		return err
	}
	old := c.roots.Find(s.From)
	// The serving certificate comes first, because it is the one that may never be approved.
	if serving, err := s.readPair(e, kubeletServingFile); err == nil && config.Config.ServerTLSBootstrap && old.Signed(serving.Leaf) {
		e.files[s.behindLink(kubeletServingFile)], err = c.requestLike(ctx, serving.Leaf, certificatesv1.KubeletServingSignerName)
		if err != nil {
			return err
		}
	}
	if old.Signed(c.user.Leaf) {
		e.files[s.behindLink(certificates.KubeletClientFile)], err = c.requestLike(ctx, c.user.Leaf, certificatesv1.KubeAPIServerClientKubeletSignerName)
	}
	return err
}

// behindLink returns the file that one of the kubelet's links points to. Replacing that file takes one step, and can be rolled back
// like any other file.
func (s *step) behindLink(link string) string {
	target, err := s.node.Disk.Readlink(s.node.Path(link))
	if err != nil {
		return link
	}
	if path.IsAbs(target) {
		return target
	}
	return path.Join(path.Dir(link), target)
}

func (s *step) readPair(e edits, link string) (tls.Certificate, error) {
	data, err := e.read(s.behindLink(link))
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(data, data)
}

// kubeletClient returns a client that connects as the kubelet would.
func (s *step) kubeletClient(e edits) (c apiClient, err error) {
	c.step = s
	c.user, err = s.readPair(e, certificates.KubeletClientFile)
	if err != nil {
		return c, fmt.Errorf("read the kubelet's client certificate: %w", err)
	}
	c.roots, err = s.proveKubeconfig(e, kubeletConf)
	if err != nil {
		return c, err
	}
	kubeconfig, _ := e.read(kubeletConf) // This file has just been read.
	c.server, err = pki.Server(kubeconfig)
	return c, err
}

func (s *step) proveKubeletClient(ctx context.Context, e edits) error {
	c, err := s.kubeletClient(e)
	if err != nil {
		return err
	}
	if s.hasMoved(false) && !c.roots.Find(s.To).Signed(c.user.Leaf) {
		return errors.New("the kubelet's client certificate was not issued by " + s.Wanted())
	}
	review, err := post(ctx, c, "/apis/authentication.k8s.io/v1/selfsubjectreviews", &authenticationv1.SelfSubjectReview{})
	if err != nil {
		return err
	}
	if user := review.Status.UserInfo.Username; user != c.user.Leaf.Subject.CommonName {
		return fmt.Errorf("the API server takes the kubelet for the user %q", user)
	}
	return nil
}

// proveKubelet checks that the kubelet's files let it use the API, and that the running kubelet accepts the right clients.
func (s *step) proveKubelet(ctx context.Context) error {
	if err := s.proveKubeletClient(ctx, s.newEdits()); err != nil {
		return err
	}
	config, err := kubelets.Config(s.node)
	if err != nil {
		return err
	}
	file := config.Config.Authentication.X509.ClientCAFile
	if file == "" {
		return nil
	}
	bundle, err := s.readBundle(file)
	if err != nil || !s.Concerns(bundle) {
		return err
	}
	address := kubeletAddress(config)
	handshake, err := s.node.Network.Handshake(ctx, address)
	if err == nil {
		err = s.proveAccepted(handshake, bundle)
	}
	if err == nil && s.hasMoved(false) && bundle.Find(s.From).Signed(handshake.Chain[0]) {
		err = errors.New("it still serves a certificate that was issued by " + s.Unwanted())
	}
	if err != nil {
		return fmt.Errorf("the kubelet at %s: %w", address, err)
	}
	return nil
}

func kubeletAddress(config *kubelet.File) string {
	host := config.Config.Address
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.Itoa(int(cmp.Or(config.Config.Port, 10250))))
}

func (s *step) checkKubelet(ctx context.Context) error {
	config, err := kubelets.Config(s.node)
	if err != nil || s.Authority != v1alpha1.AuthorityCluster {
		return err
	}
	files := []string{kubeletConf}
	if file := config.Config.Authentication.X509.ClientCAFile; file != "" {
		if _, err := s.readBundle(file); err != nil {
			return fmt.Errorf("the operator cannot read the kubelet's clientCAFile: %w", err)
		}
		files = append(files, file)
	}
	present := *s
	present.Change = trust.Change{Authority: s.Authority, Phase: v1alpha1.AuthorityTrust}
	c, err := present.kubeletClient(s.newEdits())
	if err != nil {
		return err
	}
	if s.Phase != v1alpha1.AuthorityExtend {
		if err := s.checkKubeletCertificates(ctx, config, c.roots); err != nil {
			return err
		}
	}
	for _, root := range c.roots {
		if root.Signed(c.user.Leaf) {
			present.To = root.ID
			return errors.Join(s.checkReplaceable(files...), present.proveKubelet(ctx))
		}
	}
	return fmt.Errorf("the kubelet's client certificate was not issued by a CA in %s", kubeletConf)
}

// checkKubeletCertificates returns an error if the kubelet uses a certificate of the cluster CA that a rotation would not replace.
func (s *step) checkKubeletCertificates(ctx context.Context, config *kubelet.File, roots trust.Bundle) error {
	kubeconfig, err := s.node.ReadFile(kubeletConf)
	if err != nil {
		return err
	}
	// A kubelet that renews its certificate prefers the renewed one, whatever its kubeconfig says.
	if !config.Config.RotateCertificates && !pki.RefersToCertificate(kubeconfig, certificates.KubeletClientFile) {
		return fmt.Errorf("the kubelet takes its client certificate from %s, and a rotation replaces only %s. "+
			"Set kubelet.config.rotateCertificates to true", kubeletConf, certificates.KubeletClientFile)
	}
	if config.Config.ServerTLSBootstrap {
		return nil
	}
	// If the kubelet does not answer, the proof that follows says so.
	handshake, err := s.node.Network.Handshake(ctx, kubeletAddress(config))
	if err == nil && slices.ContainsFunc(roots, func(root *trust.Anchor) bool { return root.Signed(handshake.Chain[0]) }) {
		return errors.New("the kubelet serves a certificate of the cluster CA, and a rotation can replace that only if the kubelet's " +
			"configuration file has serverTLSBootstrap. Set kubelet.config.serverTLSBootstrap to true")
	}
	return nil
}
