package clusterconfiguration

import (
	"cmp"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// caWarningPeriod is how long before a CA expires the warnings begin. It is long, because every copy of a kubeconfig
// needs the extended CA by then.
const caWarningPeriod = 365 * 24 * time.Hour

func (c *Cluster) dueAt(certificate pki.Certificate) time.Time {
	if certificate.Authority() {
		return certificate.Expires.Add(-caWarningPeriod)
	}
	return certificate.Expires.Add(-c.Config.Spec.Certificates.Window(c.Kubeadm.CertificateValidity))
}

// Due returns the node's certificates that are due for renewal, the first to expire first.
func (c *Cluster) Due(n *nodeconfiguration.Node) pki.Certificates {
	due := slices.DeleteFunc(slices.Clone(n.Certificates()), func(certificate pki.Certificate) bool {
		return certificate.Expires.IsZero() || c.Now.Before(c.dueAt(certificate))
	})
	slices.SortStableFunc(due, func(a, b pki.Certificate) int { return a.Expires.Compare(b.Expires) })
	return due
}

// Unrenewable returns why a renewal on the node would be refused, or nil.
func (c *Cluster) Unrenewable(n *nodeconfiguration.Node) (err error) {
	for _, certificate := range n.Certificates() {
		if certificate.Renewable() {
			err = cmp.Or(err, n.Certificates().CanIssue(certificate, c.Now))
		}
	}
	return err
}

// RenewalDue returns the earliest time at which a certificate became due for renewal, or zero if none is due. It counts only
// certificates that the operator can renew.
func (c *Cluster) RenewalDue() (since time.Time) {
	for _, n := range c.Nodes {
		if !n.Known() || c.Excludes(n.Object.Name) || c.Unrenewable(n) != nil {
			continue
		}
		for _, certificate := range c.Due(n) {
			if certificate.Renewable() && (since.IsZero() || c.dueAt(certificate).Before(since)) {
				since = c.dueAt(certificate)
			}
		}
	}
	return since
}

// RenewsCertificates reports whether an upgrade should also renew the certificates.
func (c *Cluster) RenewsCertificates(to *v1alpha1.UpgradeOperation) bool {
	return *cmp.Or(to.RenewCertificates, c.Config.Spec.Upgrade.RenewCertificates, new(true))
}
