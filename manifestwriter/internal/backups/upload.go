package backups

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/store"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const reportFile = plan.BackupsDir + "/store.json"

// StoreReport returns what the node's last upload has found, or nil.
func StoreReport(n *local.Node) *plan.StoreReport {
	data, _ := n.ReadFile(reportFile)
	report, _ := format.Decode[plan.StoreReport](format.StoreReport, data) // The next upload writes a new report.
	return report
}

// DescribeUpload checks that the store can be listed, and says what Upload would do.
func DescribeUpload(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	u, err := newUpload(ctx, n, request.Backup)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s can be listed. Backups that would be copied there now: %d", u.store, len(u.missing())), nil
}

// Upload copies the node's verified backups to the store, and then deletes the store's surplus backups. It leaves a report on
// the node, from which the manager knows what the store has and whether to try again.
func Upload(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
	report := plan.StoreReport{Place: request.Backup.Store.Place()}
	if last := StoreReport(n); last != nil && last.Place == report.Place {
		report = *last
	}
	u, err := newUpload(ctx, n, request.Backup)
	var message string
	if err == nil {
		message, err = u.run(ctx)
		report.Listed = n.Clock.Now().UTC().Truncate(time.Second)
		report.Backups = u.stored
	}
	report.Version = format.StoreReport.Version()
	report.Tried = n.Clock.Now().UTC().Truncate(time.Second)
	report.Problem = ""
	if err != nil {
		report.Problem = plan.Shorten(err.Error(), 1024)
		err = fmt.Errorf("%w. The backups stay on the node, and the operator tries the upload again by itself", err)
	}
	data, errEncode := json.Marshal(report)
	if err := errors.Join(err, errEncode, n.WriteFile(reportFile, data)); err != nil {
		return transaction.Refused(request.ID, err)
	}
	return succeeded(request.ID, nil, "%s", message)
}

type upload struct {
	node       *local.Node
	request    *plan.BackupRequest
	store      *store.Store
	recipients []age.Recipient
	// stored is kept up to date as backups are added and deleted.
	stored []v1alpha1.Backup
}

func newUpload(ctx context.Context, n *local.Node, request *plan.BackupRequest) (u *upload, err error) {
	u = &upload{node: n, request: request}
	u.recipients, err = backup.ParseRecipients(request.Recipients)
	if err != nil {
		return nil, err
	}
	u.store, err = store.Open(*request.Store, request.Cluster)
	if err != nil {
		return nil, err
	}
	u.stored, err = u.store.List(ctx)
	return u, err
}

func (u *upload) missing() []v1alpha1.Backup {
	return backup.ToUpload(List(u.node), u.stored, u.request.Keep)
}

func (u *upload) run(ctx context.Context) (string, error) {
	var copied []string
	var errs []error
	// The newest goes first, because it matters most. One that fails does not keep the others back.
	for _, b := range slices.Backward(u.missing()) {
		if err := u.put(ctx, b.Name); err != nil {
			errs = append(errs, err)
			continue
		}
		copied = append(copied, b.Name)
		u.stored = append(u.stored, b)
	}
	slices.SortFunc(u.stored, func(a, b v1alpha1.Backup) int { return strings.Compare(a.Name, b.Name) })
	if len(errs) > 0 {
		return "", errs[0]
	}
	if err := u.prune(ctx); err != nil {
		return "", fmt.Errorf("the backups were copied, but older ones could not be deleted: %w", err)
	}
	if len(copied) == 0 {
		return fmt.Sprintf("%s needs none of this node's backups", u.store), nil
	}
	return fmt.Sprintf("copied %s to %s, encrypted, and read the copy back", strings.Join(copied, ", "), u.store), nil
}

func (u *upload) put(ctx context.Context, name string) error {
	record := readRecord(u.node, name)
	err := u.store.Put(ctx, record, func(to io.Writer) error {
		return Stream(u.node, name, func(plain io.Reader, _ int64) error {
			archive, err := backup.Encrypt(to, plain, u.recipients)
			if err == nil && archive.Cluster != u.request.Cluster {
				return errors.New("it belongs to another cluster")
			}
			return err
		})
	})
	if errors.Is(err, backup.ErrDamaged) {
		// Otherwise every later upload would fail at the same backup.
		record.Verified = false
		record.Note = err.Error()
		err = errors.Join(err, writeRecord(u.node, record.CommandBackup))
	}
	if err != nil {
		return fmt.Errorf("copy backup %s: %w", name, err)
	}
	return nil
}

func (u *upload) prune(ctx context.Context) error {
	for _, name := range backup.Surplus(u.stored, u.request.Keep) {
		if slices.Contains(u.request.Needed, name) {
			continue
		}
		if err := u.store.Delete(ctx, name); err != nil {
			return err
		}
		u.stored = slices.DeleteFunc(u.stored, func(b v1alpha1.Backup) bool { return b.Name == name })
	}
	// Another node may still be uploading a backup of the last day.
	u.store.DeleteIncomplete(ctx, backup.Name(u.node.Clock.Now().Add(-24*time.Hour), ""))
	return nil
}
