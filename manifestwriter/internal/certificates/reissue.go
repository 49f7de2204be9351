package certificates

import (
	"context"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// backupDir holds the files that were last replaced. They are not part of any manifest's backup, because restoring a manifest
// must not bring back an old certificate.
const backupDir = local.StateDir + "/certificates"

// DescribeRenewal checks whether Renew could run, and says what it would do.
func DescribeRenewal(_ context.Context, n *local.Node, request plan.Request) (string, error) {
	i, err := newIssuer(n, request)
	if err != nil {
		return "", err
	}
	if err := i.renewAll(); err != nil {
		return "", err
	}
	if len(i.issued) == 0 {
		return "would renew " + i.summary, nil
	}
	return "would renew " + i.summary + "; and restart the controller manager and the scheduler", nil
}

// Renew carries out the command renewCertificates.
func Renew(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	result, err := reissue(ctx, n, j, request, (*issuer).renewAll)
	if result.Outcome != v1alpha1.OutcomeRefused {
		result.Message = "renewed " + result.Message
	}
	return result, err
}

// RenewUnattended is like Renew, for a node on which nobody has checked the clock.
func RenewUnattended(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	return reissue(ctx, n, j, request, func(i *issuer) error {
		i.store.KeepStart = true
		return i.renewAll()
	})
}

// AddNames gives the certificates the names of the request's target. The outcome is Unchanged if they have them already.
func AddNames(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	return reissue(ctx, n, j, request, func(i *issuer) error { return i.addNames(request.Target) })
}

// Install writes the files that prepare returns, with the same transaction as a renewal. It restarts no control-plane component.
func Install(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request,
	prepare func() (files map[string][]byte, summary string, _ error),
) (plan.Result, error) {
	return reissue(ctx, n, j, request, func(i *issuer) error {
		files, summary, err := prepare()
		i.summary = summary
		if len(files) > 0 {
			i.issued = []*pki.Issued{{Files: files}}
		}
		return err
	})
}

// RemoveBackup deletes the copy of a file that the last change of certificates has replaced.
func RemoveBackup(n *local.Node, name string) error {
	return n.Remove(local.BackupPath(backupDir, name))
}

// InstallStaged installs the certificates and keys that a killed writer had staged. Every writer does this first, because
// otherwise a certificate could be left without its key.
func InstallStaged(n *local.Node, j *transaction.Journal) error {
	if j.Certificates == nil {
		return nil
	}
	return newTransaction(n, j, j.Certificates, plan.Request{}).InstallFiles()
}

// Resume finishes the change of certificates that a killed writer left open, and returns nil if there is none. It does not store
// the result in the journal, because the same request may also have asked to change a manifest.
func Resume(ctx context.Context, n *local.Node, j *transaction.Journal, wait plan.Wait) (*plan.Result, error) {
	if j.Certificates == nil {
		return nil, nil
	}
	result, _, err := newTransaction(n, j, j.Certificates, plan.Request{ID: j.Certificates.ID, Wait: wait}).Resume(ctx)
	if err != nil {
		return nil, err
	}
	n.Say("certificates: %s: %s", result.Outcome, result.Message)
	j.Certificates = nil
	return &result, j.Save()
}

// newTransaction returns a transaction that cannot be rolled back, because the certificates that it replaces may have expired.
func newTransaction(n *local.Node, j *transaction.Journal, entry *transaction.Certificates, request plan.Request) *transaction.Transaction {
	r := &reloader{node: n, journal: j, entry: entry, request: request}
	return &transaction.Transaction{Node: n, Journal: j, Entry: entry, KeepModes: true, Check: r.check, End: r.end}
}

// reissue writes the certificates that issue creates, and makes sure that the components use them.
func reissue(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, issue func(*issuer) error,
) (plan.Result, error) {
	if j.Certificates != nil && j.Certificates.ID == request.ID {
		result, _, err := newTransaction(n, j, j.Certificates, request).Resume(ctx)
		return result, err
	}
	result, err := begin(ctx, n, j, request, issue)
	if result.Outcome == v1alpha1.OutcomeRefused {
		result.Message = "nothing was written: " + result.Message
	}
	return result, err
}

func begin(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, issue func(*issuer) error) (plan.Result, error) {
	i, err := newIssuer(n, request)
	if err == nil {
		err = issue(i)
	}
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	if len(i.issued) == 0 {
		return plan.NewResult(request.ID, v1alpha1.OutcomeUnchanged, plan.Shorten(i.summary, 1500)), nil
	}
	var writes []transaction.Write
	replaced := map[string][]byte{}
	for _, issued := range i.issued {
		for _, name := range slices.Sorted(maps.Keys(issued.Files)) {
			old, err := n.ReadFile(name)
			if err != nil {
				return transaction.Refused(request.ID, err), nil
			}
			replaced[name] = old
			writes = append(writes, transaction.Write{Path: name, Before: effective.FileDigest(old), Data: issued.Files[name]})
		}
	}
	t := newTransaction(n, j, newEntry(ctx, n, j, request, i), request)
	t.Stage = func() error {
		for _, w := range writes {
			if err := n.WriteBackup(backupDir, w.Path, replaced[w.Path]); err != nil {
				return err
			}
		}
		return staticpods.PostGuard(n, j, request.Guard)
	}
	return t.Run(ctx, writes)
}

func newEntry(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, i *issuer) *transaction.Certificates {
	entry := &transaction.Certificates{Record: transaction.Record{ID: request.ID, Summary: plan.Shorten(i.summary, 1500)}}
	var users []v1alpha1.Component
	for _, issued := range i.issued {
		users = append(users, issued.User())
	}
	if j.Certificates != nil {
		// This entry replaces that of an interrupted change, whose components may still use their old certificates.
		users = append(users, j.Certificates.Users...)
	}
	for _, component := range v1alpha1.Components() {
		if !slices.Contains(users, component) {
			continue
		}
		entry.Users = append(entry.Users, component)
		if local.Verifies(request.Wait) && n.Healthy(ctx, i.manifests, component) {
			entry.Healthy = append(entry.Healthy, component)
		}
	}
	return entry
}
