package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/settings"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Restore is what the tasks of a restoreEtcd Operation have settled so far.
type Restore struct {
	// Nodes take part in the restore. The first is the coordinator.
	Nodes []string
	// Backup is nil until the backup has been fetched. Safety is the backup that was taken before the restore, or nil.
	Backup, Safety *v1alpha1.CommandBackup
	// ID is the value that an approval has to quote.
	ID string
	// SkippedStart is true if the user has skipped the start of a follower's restore pod.
	SkippedStart bool
}

// Coordinator returns the node that restores the backup, or "" if somebody has deleted the Operation's groups.
func (r Restore) Coordinator() string {
	if len(r.Nodes) == 0 {
		return ""
	}
	return r.Nodes[0]
}

func isStep(step v1alpha1.RestoreStep) func(v1alpha1.Part) bool { return is(v1alpha1.Part(step)) }

// inRestore runs a step only in a restoreEtcd Operation, and only while every node that has to take part is Ready.
func inRestore(run func(*Step, *corev1.Node)) func(*Step, context.Context, *corev1.Node) error {
	return func(s *Step, _ context.Context, node *corev1.Node) error {
		err := errors.New("this command runs only as part of an Operation with spec.restoreEtcd")
		if s.Operation.Spec.RestoreEtcd != nil {
			err = s.checkNodes()
		}
		// The nodes stop answering once the restore has started.
		switch started := s.Command.RestoreEtcd.Step == v1alpha1.RestoreStart && s.afterJob(); {
		case err == nil || started:
			run(s, node)
		case errors.Is(err, errReconnecting):
			s.Say("%v%s", err, work.NoActionYet)
		default:
			s.Fail("%v", err)
		}
		return nil
	}
}

var errReconnecting = errors.New("its kubelet reconnects to the restarted API server")

const howToNameAsGone = "If it is gone for good, abort this Operation, and create one that names it in spec.restoreEtcd.goneNodes " +
	"(`kubectl kubeadm etcd restore --gone`)"

func (s *Step) checkNodes() error {
	for _, n := range s.Nodes {
		switch name := n.Object.Name; {
		case slices.Contains(s.Operation.Spec.RestoreEtcd.GoneNodes, name):
		case !nodeconfiguration.Ready(n.Object) && n.Recovering():
			return fmt.Errorf("node %s is not Ready while %w", name, errReconnecting)
		case !nodeconfiguration.Ready(n.Object):
			return fmt.Errorf("node %s is not Ready, so its etcd member cannot be stopped for the restore. Bring the node back. %s",
				name, howToNameAsGone)
		case s.Excludes(name) || !slices.Contains(s.Restore().Nodes, name):
			return fmt.Errorf("node %s is in spec.rollout.excludeNodes, or has joined since this Operation was created. "+
				"Every control-plane node has to take part in a restore, so create a new Operation while no such node is excluded", name)
		}
	}
	return nil
}

// checkMembers compares the nodes that take part with etcd's own list, which also has the members whose Node was deleted.
func (s *Step) checkMembers() error {
	health := s.Node(s.NodeName).Inspection().Etcd
	if health == nil {
		return fmt.Errorf("the etcd member on %s does not answer, so the operator cannot tell which members must be stopped", s.NodeName)
	}
	for _, member := range health.Members {
		node := member.Name
		if n := s.NodeOfMember(member.Name); n != nil {
			node = n.Object.Name
		}
		gone := slices.ContainsFunc(s.Operation.Spec.RestoreEtcd.GoneNodes, func(name string) bool { return name == node || name == member.Name })
		switch {
		case gone && member.Healthy:
			return fmt.Errorf("%s is named as gone, but its etcd member still answers. Switch that node off first, "+
				"or create an Operation that does not name it", node)
		case !gone && !slices.Contains(s.Restore().Nodes, node):
			return fmt.Errorf("etcd has the member %s, which no control-plane node is known to run, so it cannot be stopped. %s",
				member.Name, howToNameAsGone)
		}
	}
	return nil
}

// fetchBackup takes two Jobs. The first gets the backup onto the node, and the second verifies it.
func (s *Step) fetchBackup(node *corev1.Node) {
	if s.Status.Backup != nil {
		s.verifyBackup(node, 0)
		return
	}
	wanted := s.Operation.Spec.RestoreEtcd
	s.proposeBackupJob(node, plan.BackupFetch, func(ctx context.Context, request *plan.BackupRequest) (err error) {
		request.Name = wanted.Backup
		onNode := slices.ContainsFunc(s.Node(s.NodeName).Inspection().Backups, func(b v1alpha1.Backup) bool { return b.Name == wanted.Backup })
		known := s.Backups.Find(wanted.Backup)
		switch {
		case onNode && (wanted.IdentitySecret == "" || !known.InS3):
			return nil
		case s.Backups.S3() == nil:
			return fmt.Errorf("no control-plane node that takes part has backup %s, and spec.etcd.backup.s3 is not set. "+
				"`kubectl kubeadm etcd backups` lists the backups", wanted.Backup)
		case wanted.IdentitySecret == "":
			return fmt.Errorf("no control-plane node that takes part has backup %s. To restore it from the S3 store, abort this Operation, "+
				"and create one that names the private key in spec.restoreEtcd.identitySecret (`kubectl kubeadm etcd restore --identity`)",
				wanted.Backup)
		}
		request.Identity, err = settings.Identity(ctx, s.Reader, s.Namespace, wanted.IdentitySecret)
		if err != nil {
			return err
		}
		request.Store, err = settings.Store(ctx, s.Reader, s.Namespace, s.Backups.S3())
		return err
	})
}

func (s *Step) checkRestore(node *corev1.Node) { s.ProposeJob(node, s.restoreRequest) }

// startRestore starts a node's restore pod. If the restore succeeds, the coordinator's step never ends, because the restore erases
// the Operation.
func (s *Step) startRestore(node *corev1.Node) {
	restore := s.Restore()
	switch {
	case restore.SkippedStart:
		s.Fail("the start of the restore pod on another node was skipped, and no restore can work without it. Abort this Operation")
	case !s.afterJob():
		s.ProposeJob(node, s.restoreRequest)
	case s.NodeName != restore.Coordinator():
		s.Succeed("the restore pod is waiting for %s", restore.Coordinator())
	default:
		s.Watched = append(s.Watched, s.NodeName) // An inspection shows it if the restore pod gives up.
		s.Say("the restore pod has started, and can no longer be paused or aborted. The API will stop, and will come back with the " +
			"backup's data. This Operation is not in that data, so follow the rest with `kubectl kubeadm etcd status`")
	}
}

func (s *Step) restoreRequest(context.Context) (plan.Request, error) {
	restore := s.Restore()
	if restore.Backup == nil {
		return plan.Request{}, errors.New("the backup has not been fetched, because that command was skipped. Abort this Operation")
	}
	if err := s.checkMembers(); err != nil {
		return plan.Request{}, err
	}
	n := s.Node(s.NodeName)
	pods := n.Inspection().Pods()
	request := &plan.RestoreRequest{
		Operation: s.Operation.Name, Backup: *restore.Backup, Coordinates: s.NodeName == restore.Coordinator(),
		DataDir: kubeadm.EtcdDataDir(pods[v1alpha1.ComponentEtcd]), Directories: n.OtherDirectories(),
	}
	var members []plan.Peer
	for _, name := range restore.Nodes {
		if s.Node(name) == nil || s.Node(name).EtcdMember().URL == "" {
			return plan.Request{}, fmt.Errorf("node %s no longer exists, or has no etcd manifest that can be read", name)
		}
		members = append(members, s.Node(name).EtcdMember())
	}
	request.Coordinator = members[0]
	request.Followers = members[1:]
	if request.DataDir == "" || pods[v1alpha1.ComponentAPIServer] == nil {
		return plan.Request{}, errors.New("etcd has no --data-dir in a directory of the node, or the API server's manifest cannot be read")
	}
	if !s.DryRun {
		encryptionConfig, _ := encryption.ConfigPath(pods[v1alpha1.ComponentAPIServer])
		request.ID = restore.ID
		request.Pod = s.Jobs.Template.RestorePod(request, encryptionConfig)
	}
	return plan.Request{Restore: request}, nil
}

// restartServices restarts a worker's kubelet and kube-proxy after a restore. The approval of the restore covers that, so it does
// not need kubelet.allowRestart.
func (s *Step) restartServices(_ context.Context, node *corev1.Node) error {
	switch {
	case s.Operation.Name != s.AfterRestoreOperation() || s.DryRun:
		s.Fail("this command runs only in the Operation that the operator creates after a restore")
	case s.Excludes(s.NodeName) || nodeconfiguration.IsWindows(node):
		s.End(v1alpha1.PhaseSkipped, "skipped, because the node is excluded or runs Windows. Restart its kubelet and its kube-proxy yourself")
	case nodeconfiguration.Ready(node):
		s.ProposeJob(node, func(context.Context) (plan.Request, error) { return plan.Request{Kubelet: &plan.Kubelet{}}, nil })
	case s.Overdue():
		s.End(v1alpha1.PhaseSkipped, "skipped, because the node is not Ready. If it is running, restart its kubelet yourself")
	default:
		s.Say("waiting for the node to become Ready")
	}
	return nil
}
