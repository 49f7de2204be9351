package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// These are the time layouts for the names of the Operations that take scheduled backups, and that upload backups. As with
// autoRenewName, a name records the time by the manager's clock. Only the newest Operation of each kind is kept.
const (
	autoBackupName = "auto-backup-20060102-150405"
	autoUploadName = "auto-upload-20060102-150405"
)

const (
	// backupRetry is when a scheduled backup that has failed or is stuck is replaced, unless the schedule asks for one sooner.
	backupRetry = time.Hour
	// The pause between two uploads grows with the age of the oldest backup that is waiting, within these limits.
	shortestUploadPause = 30 * time.Second
	longestUploadPause  = 30 * time.Minute
	// slowBackup is how long a scheduled backup may take before the status says what it is waiting for.
	slowBackup = 15 * time.Minute
)

var (
	backupCommand = v1alpha1.Command{BackupEtcd: &v1alpha1.NoOptions{}}
	uploadCommand = v1alpha1.Command{UploadBackups: &v1alpha1.NoOptions{}}
)

func madeAt(layout string, object *v1alpha1.Operation) (time.Time, bool) {
	made, err := time.Parse(layout, object.Name)
	return made, err == nil
}

// isAutomaticBackup reports whether the manager has created an Operation in order to take or to upload a backup.
func isAutomaticBackup(object *v1alpha1.Operation) bool {
	_, takes := madeAt(autoBackupName, object)
	_, uploads := madeAt(autoUploadName, object)
	return takes || uploads
}

// needsNoTurn is true for a backup. It restarts nothing, so it need not wait for an upgrade that may take days.
func (o *operation) needsNoTurn() bool {
	return o.object.Spec.BackupEtcd != nil || isAutomaticBackup(o.object)
}

// backupWorkflow leaves the upload of a scheduled backup to another Operation, which the manager repeats until it works.
func (o *operation) backupWorkflow() []v1alpha1.WorkflowGroup {
	commands := []v1alpha1.Command{backupCommand}
	if !isAutomaticBackup(o.object) {
		commands = append(commands, uploadCommand)
	}
	return []v1alpha1.WorkflowGroup{serial(backupGroup, onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterHead, commands...)}
}

// preferring moves the control-plane nodes that match to the front.
func (o *operation) preferring(names []string, matches func(*nodeconfiguration.Node) bool) []string {
	preferred := func(name string) bool { return o.Node(name) != nil && matches(o.Node(name)) }
	others := slices.DeleteFunc(slices.Clone(names), preferred)
	return append(slices.DeleteFunc(names, func(name string) bool { return !preferred(name) }), others...)
}

// afterFailedBackup rotates the nodes so that they start after the one on which the scheduled backup has failed. Otherwise one
// full disk would stop all backups.
func (all *Operations) afterFailedBackup(names []string) []string {
	for _, o := range slices.Backward(all.open) {
		if t := o.findTask((*task).failed); t != nil && o.object.Spec.BackupEtcd != nil && isAutomaticBackup(o.object) {
			next := slices.Index(names, t.node) + 1
			return slices.Concat(names[next:], names[:next])
		}
	}
	return names
}

// canBackUp reports whether a backup could start on a node now.
func (o *operation) canBackUp(n *nodeconfiguration.Node) bool {
	return nodeconfiguration.Ready(n.Object) && n.Serves(v1alpha1.ComponentEtcd) && !n.Inspection().Hold && !o.SpecOf(n.Object.Name).Paused
}

// automatic is the newest Operation with a name of some layout. open is nil if it has finished.
type automatic struct {
	object *v1alpha1.Operation
	made   time.Time
	open   *operation
}

func (all *Operations) newest(layout string) (found automatic) {
	for _, object := range all.objects() {
		// A time in the future comes from a clock that was wrong, and must not hold the backups up.
		if made, matches := madeAt(layout, object); matches && !made.Before(found.made) && !made.After(all.Now) {
			found = automatic{object: object, made: made}
		}
	}
	if at := slices.IndexFunc(all.open, func(o *operation) bool { return o.object == found.object }); at >= 0 {
		found.open = all.open[at]
	}
	return found
}

// working reports whether the Operation is getting on, so that it must not be replaced.
func (a automatic) working(now time.Time) bool {
	if a.open == nil || a.open.stop() != "" {
		return false
	}
	if t := a.open.taskWithJob(); t != nil {
		return t.Node(t.node) != nil && nodeconfiguration.Ready(t.Node(t.node).Object)
	}
	return now.Sub(a.made) < slowBackup
}

// failed reports whether the Operation has ended badly, or is waiting for a retry.
func (a automatic) failed() bool {
	return a.object != nil && slices.Contains([]v1alpha1.Phase{v1alpha1.PhaseFailed, v1alpha1.PhaseInvalid}, a.object.Status.Phase)
}

// AutoBackup creates the Operations that take scheduled backups and that upload backups, and deletes their predecessors. It
// returns when it has to be called again, or the zero time.
func (all *Operations) AutoBackup(ctx context.Context) (again time.Time, _ error) {
	if all.Idle() != nil || all.schedule == nil {
		return again, nil
	}
	taking, uploading := all.newest(autoBackupName), all.newest(autoUploadName)
	all.warnAboutBackups(taking, uploading)
	backupDue, uploadDue := all.backupDue(taking), all.uploadDue(uploading)
	if !backupDue.IsZero() {
		all.NextBackup = new(metav1.NewTime(backupDue))
	}
	var errs []error
	if !backupDue.IsZero() && !backupDue.After(all.Now) && !taking.working(all.Now) {
		errs = append(errs, all.create(ctx, all.Now.UTC().Format(autoBackupName), v1alpha1.OperationSpec{BackupEtcd: &v1alpha1.NoOptions{}}))
	}
	if !uploadDue.IsZero() && !uploadDue.After(all.Now) && !uploading.working(all.Now) {
		group := serial("upload", onControlPlane(v1alpha1.NodeSelector{}), v1alpha1.NodeFilterAll, uploadCommand)
		errs = append(errs, all.create(ctx, all.Now.UTC().Format(autoUploadName),
			v1alpha1.OperationSpec{Custom: &v1alpha1.CustomOperation{Workflow: []v1alpha1.WorkflowGroup{group}}}))
	}
	for _, object := range all.objects() {
		// An upload that has failed is also out of date once nothing is left to upload.
		current := object == taking.object || object == uploading.object && (!uploading.failed() || all.uploadIsNeeded())
		if isAutomaticBackup(object) && !current && object.DeletionTimestamp == nil {
			errs = append(errs, all.remove(ctx, object))
		}
	}
	for _, due := range []time.Time{backupDue, uploadDue} {
		if due.After(all.Now) && (again.IsZero() || due.Before(again)) {
			again = due
		}
	}
	return again, errors.Join(errs...)
}

// backupDue returns when the next scheduled backup should start, or the zero time. The first one is due at once.
func (all *Operations) backupDue(last automatic) time.Time {
	if all.Backups.Schedule == nil || all.RestoreHold() != "" {
		return time.Time{}
	}
	since := last.made
	newest := all.Backups.Newest(func(b v1alpha1.Backup) bool {
		return b.Verified && backup.SuffixOf(b.Name) == "" && !b.Time.After(all.Now)
	})
	if last.object == nil && newest != nil {
		since = newest.Time.Time
	}
	if since.IsZero() {
		return all.Now.Truncate(time.Second)
	}
	due := all.Backups.Schedule.After(since)
	if retry := since.Add(backupRetry); (last.failed() || last.open != nil) && retry.Before(due) && !last.working(all.Now) {
		return retry
	}
	return due
}

func (all *Operations) uploadIsNeeded() bool { return slices.ContainsFunc(all.Nodes, all.NeedsUpload) }

// uploadDue returns when the next upload should start, or the zero time.
func (all *Operations) uploadDue(last automatic) time.Time {
	// A backup that the user has asked for uploads itself.
	byHand := slices.ContainsFunc(all.open, func(o *operation) bool {
		return o.object.Spec.BackupEtcd != nil && !isAutomaticBackup(o.object) && o.stop() == "" && len(o.due()) > 0
	})
	outOfDate := slices.ContainsFunc(all.Nodes, func(n *nodeconfiguration.Node) bool { return all.NeedsUpload(n) && !n.BackupsKnown() })
	if all.Backups.Invalid != nil || all.RestoreHold() != "" || !all.uploadIsNeeded() || byHand || outOfDate {
		return time.Time{}
	}
	if last.object == nil {
		return all.Now
	}
	pause := shortestUploadPause
	for _, n := range all.Nodes {
		if waiting := all.Backups.Waiting(n); len(waiting) > 0 {
			pause = max(pause, last.made.Sub(waiting[0].Time.Time)/4)
		} else if all.NeedsUpload(n) {
			pause = longestUploadPause // Only the deletion of old backups is left to do.
		}
	}
	return last.made.Add(min(pause, longestUploadPause))
}

func (all *Operations) warnAboutBackups(taking, uploading automatic) {
	warn := func(text string, args ...any) {
		all.BackupWarnings = append(all.BackupWarnings, fmt.Sprintf(text, args...))
	}
	switch {
	case all.Backups.Schedule == nil:
	case taking.failed():
		warn("the scheduled backup has failed, and is tried again within %s. Operation %s says: %s", backupRetry, taking.object.Name, readyMessage(taking.object))
	case taking.open != nil && all.Now.Sub(taking.made) > slowBackup:
		warn("the scheduled backup has not finished after %s. Operation %s says: %s", slowBackup, taking.object.Name, readyMessage(taking.object))
	}
	if uploading.failed() && all.uploadIsNeeded() && all.Backups.UploadProblem() == "" {
		warn("the backups could not be uploaded, and the operator tries again by itself. Operation %s says: %s",
			uploading.object.Name, readyMessage(uploading.object))
	}
}

// objects returns every Operation.
func (all *Operations) objects() []*v1alpha1.Operation {
	objects := slices.Clone(all.finished)
	for _, o := range all.open {
		objects = append(objects, o.object)
	}
	return objects
}

func (all *Operations) create(ctx context.Context, name string, spec v1alpha1.OperationSpec) error {
	object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	if err := all.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create Operation %s: %w", name, err)
	}
	return nil
}

func (all *Operations) remove(ctx context.Context, object *v1alpha1.Operation) error {
	if err := all.removeChildren(ctx, object.Name); err != nil {
		return err
	}
	return client.IgnoreNotFound(all.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID}))
}
