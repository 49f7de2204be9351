package authority

import (
	"context"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// The controller manager exits if the file in this flag has more than one certificate. So while ca.crt has two, the flag names a
// file that has only the CA that signs.
const signingFlag = "cluster-signing-cert-file"

func (s *step) signingFile() string { return path.Join(s.store.Dir, kubeadm.SigningCAFile) }

func (s *step) signerFlag() string {
	return staticpod.FlagValue(s.container(v1alpha1.ComponentControllerManager), signingFlag)
}

// container returns an empty container if the node has no readable manifest of the component.
func (s *step) container(component v1alpha1.Component) *corev1.Container {
	if pod := s.manifests.Pods()[component]; pod != nil {
		if c, err := staticpod.Container(pod, string(component)); err == nil {
			return c
		}
	}
	return &corev1.Container{}
}

// moveSigner points the flag at the separate file in the phase Trust, and back at ca.crt in the phase Drop.
func (s *step) moveSigner(ctx context.Context, j *transaction.Journal) (plan.Result, error) {
	file, err := s.prepareSigner()
	if err != nil {
		return transaction.Refused(s.request.ID, err), nil
	}
	return staticpods.RestartWithFlag(ctx, s.node, j, s.request, s.manifests, staticpod.Flag{Name: signingFlag, Value: file})
}

func (s *step) prepareSigner() (file string, _ error) {
	bundleFile, _ := s.store.AuthorityFiles(s.Authority)
	if s.Phase == v1alpha1.AuthorityDrop {
		bundle, err := s.bundle()
		if err == nil && len(bundle) > 1 {
			err = fmt.Errorf("%s still has %d certificates, and the controller manager can sign only from a file that has one", bundleFile, len(bundle))
		}
		return bundleFile, err
	}
	signer, err := s.signer()
	if err != nil {
		return "", err
	}
	like, err := s.node.Disk.Stat(s.node.Path(bundleFile))
	if err != nil {
		return "", err
	}
	if err := s.node.Stage(s.signingFile(), trust.Bundle{signer.Anchor}.Encode(), like); err != nil {
		return "", err
	}
	return s.signingFile(), s.node.Rename(local.StagedNew(s.signingFile()), s.signingFile())
}

// removeSigningFile also deletes the backups of the manifest that name the file, because a controller manager that was restored from
// one of them could not sign.
func (s *step) removeSigningFile() error {
	const component = v1alpha1.ComponentControllerManager
	err := staticpods.DeleteBackups(s.node, component, func(pod *corev1.Pod) bool {
		c, err := staticpod.Container(pod, string(component))
		return err == nil && staticpod.FlagValue(c, signingFlag) == s.signingFile()
	})
	if err != nil {
		return err
	}
	return s.node.Remove(s.signingFile())
}
