package authority

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Extension asks to extend the CAs of one node, with no API server.
type Extension struct {
	// Validity is how long from now the CAs of a control-plane node will be valid. Zero means ten years.
	Validity time.Duration
	// ClusterCA is for a worker, which has no key. It is the extended ca.crt of a control-plane node.
	ClusterCA trust.Bundle
	// Token is a bootstrap token, with which a worker's kubelet replaces a client certificate that has expired.
	Token string
}

// ExtendByHand extends the node's CAs, even after they have expired, and restarts everything that has read them. It waits for
// nothing, because the components may need the other nodes to be repaired too.
func ExtendByHand(ctx context.Context, n *local.Node, j *transaction.Journal, id string, extension Extension) (plan.Result, error) {
	if err := n.MakeDir(local.ManifestsDir); err != nil { // A worker need not have this directory yet.
		return plan.Result{}, err
	}
	manifests, err := n.Scan()
	if err != nil {
		return plan.Result{}, err
	}
	s := &step{node: n, manifests: manifests, store: certificates.Store(n, manifests), request: plan.Request{
		ID: id, Validity: metav1.Duration{Duration: extension.Validity}, Authority: &plan.AuthorityRequest{OnWorker: len(manifests) == 0},
	}}
	result, err := certificates.Install(ctx, n, j, s.request, func() (map[string][]byte, string, error) { return s.extendedFiles(extension) })
	if err != nil || !j.Decide(result).Good() {
		return result, err
	}
	if s.onWorker() {
		err = s.bootstrapKubelet(extension.Token)
	} else {
		result.Message += ", and renewed the node's other certificates"
		err = s.renewControlPlane(ctx, j)
	}
	result.Message += ". The kubelet and any control-plane components on this node are restarting"
	return result, errors.Join(err, n.KillKubelet())
}

func (s *step) extendedFiles(extension Extension) (map[string][]byte, string, error) {
	authorities := v1alpha1.CertificateAuthorities()
	switch {
	case s.onWorker() && extension.ClusterCA == nil:
		return nil, "", errors.New("this node runs no control plane, so it has no CA key. Run this command on the control-plane nodes first. " +
			"Then copy ca.crt from one of them, and name the copy with --ca-file")
	case !s.onWorker() && (extension.ClusterCA != nil || extension.Token != ""):
		return nil, "", errors.New("--ca-file and --token are for a worker. A control-plane node extends its CAs with its own keys")
	case s.onWorker() && extension.Token == "" && s.node.Clock.Now().After(certificates.KubeletClientExpiry(s.node)):
		return nil, "", errors.New("the kubelet's client certificate has expired or cannot be read, so it needs a bootstrap token. " +
			"Run `kubeadm token create` on a control-plane node, and give the token with --token")
	case s.onWorker():
		authorities = []v1alpha1.Authority{v1alpha1.AuthorityCluster}
	case s.store.ExternalEtcd:
		authorities = slices.DeleteFunc(authorities, func(a v1alpha1.Authority) bool { return a == v1alpha1.AuthorityEtcd })
	}
	e := s.newEdits()
	var done []string
	for _, authority := range authorities {
		s.Change = trust.Change{Authority: authority, Phase: v1alpha1.AuthorityExtend}
		target, err := s.extendedAnchor(extension.ClusterCA)
		if err != nil {
			return nil, "", err
		}
		s.Change = trust.Change{Authority: authority, Phase: v1alpha1.AuthorityExtend, From: target.ID, To: target.ID, Target: target}
		files, _, err := s.controlPlaneFiles()
		if err != nil {
			return nil, "", err
		}
		maps.Copy(e.files, files)
		if authority == v1alpha1.AuthorityCluster {
			if err := s.editKubeconfig(e, kubeletConf); err != nil {
				return nil, "", err
			}
		}
		done = append(done, fmt.Sprintf("the %s until %s", authority.Description(), target.Certificate.NotAfter.UTC().Format(time.RFC3339)))
	}
	return e.files, "extended " + strings.Join(done, ", "), nil
}

// extendedAnchor signs the extension, or on a worker takes it from the given bundle.
func (s *step) extendedAnchor(given trust.Bundle) (*trust.Anchor, error) {
	if s.onWorker() {
		own, err := s.bundle()
		if err != nil {
			return nil, err
		}
		found := given.Find(own[0].ID)
		if found == nil || found.Certificate == nil || s.node.Clock.Now().After(found.Certificate.NotAfter) {
			return nil, errors.New("the file in --ca-file has expired too, or it is not the CA of this node's cluster")
		}
		return found, nil
	}
	signer, err := s.signer()
	if err != nil {
		return nil, err
	}
	// A CA that already lasts long enough stays as it is, so that the command can be run again.
	if signer.Certificate != nil && !s.extendedEnd().After(signer.Certificate.NotAfter) {
		return signer.Anchor, nil
	}
	extended, err := s.extend(signer)
	if err != nil {
		return nil, err
	}
	return trust.ParseAnchor(extended.Public)
}

// renewControlPlane is needed because certificates end with their CA at the latest. It ends the components' processes, because a
// kubelet that has not reached an API server does not replace pods, but it does restart containers.
func (s *step) renewControlPlane(ctx context.Context, j *transaction.Journal) error {
	result, err := certificates.Renew(ctx, s.node, j, plan.Request{ID: s.request.ID + "/renewal"})
	if err != nil {
		return err
	}
	if !j.Decide(result).Good() {
		return errors.New(result.Message)
	}
	if err := certificates.RenewKubeletClient(s.node, s.manifests, 0); errors.Is(err, fs.ErrNotExist) {
		s.node.Say("the kubelet's client certificate was not renewed, because it is not in %s", certificates.KubeletClientFile)
	} else if err != nil {
		return fmt.Errorf("renew the kubelet's client certificate: %w", err)
	}
	for _, process := range s.node.ProcessesOf(v1alpha1.Components()...) {
		err = cmp.Or(err, s.node.Kill(process.PID))
	}
	return err
}

func (s *step) bootstrapKubelet(token string) error {
	if token == "" {
		return nil
	}
	kubeconfig, err := s.node.ReadFile(kubeletConf)
	if err != nil {
		return err
	}
	kubeconfig, err = pki.WithToken(kubeconfig, token)
	if err != nil {
		return err
	}
	return s.node.WriteFile(kubeadm.Dir+"/bootstrap-kubelet.conf", kubeconfig)
}
