package backups

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

// ReadSecrets starts an API server on the throwaway etcd in a scratch directory, and returns how many Secrets it could read.
type ReadSecrets func(ctx context.Context, apiServer *corev1.Container, dir string, limit time.Duration) (int, error)

// outcome is what a verification that passed has done.
type outcome struct {
	secrets int
	// skipped says why no API server was started, or is empty.
	skipped string
}

func (o outcome) String() string {
	const common = "it matches its digest, its database is sound, and a throwaway etcd started on it"
	if o.skipped != "" {
		return common + ". " + o.skipped
	}
	return fmt.Sprintf("%s. A throwaway API server read its Secrets (%d)", common, o.secrets)
}

// callsOut lists the stored objects that would make an API server call something in the real cluster.
var callsOut = []string{
	"mutatingwebhookconfigurations", "validatingwebhookconfigurations", "apiregistration.k8s.io/apiservices",
	"apiextensions.k8s.io/customresourcedefinitions",
}

// StartLimit is how long etcd or an API server may take to start on a database of that size.
func StartLimit(databaseBytes int64) time.Duration {
	return 3*time.Minute + time.Duration(databaseBytes>>30)*time.Minute
}

// AwaitRevision waits until a member that is just starting has a leader, and fails unless it has reached a revision.
func AwaitRevision(ctx context.Context, n *local.Node, member *corev1.Container, wanted int64, limit time.Duration) (err error) {
	var revision int64
	n.Poll(ctx, limit, func() bool {
		revision, err = n.Etcd.Revision(ctx, member)
		return err == nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("did not start within %s (%w)", limit, err)
	case revision < wanted:
		return fmt.Errorf("has the revision %d instead of %d", revision, wanted)
	}
	return nil
}

func (s *script) tryThrowawayServers(ctx context.Context, n *local.Node, readSecrets ReadSecrets) (outcome, error) {
	dir, limit := n.Path(rehearsal.Dir), StartLimit(s.Backup.Size)
	member := etcd.At(&corev1.Container{Command: []string{"etcd"}}, rehearsal.EtcdURL(dir))
	if err := AwaitRevision(ctx, n, member, s.Revision, limit); err != nil {
		return outcome{}, fmt.Errorf("a throwaway etcd with its data %w", err)
	}
	err := n.Etcd.Disarm(ctx, member, []string{plan.AlarmNoSpace})
	for _, resource := range callsOut {
		err = errors.Join(err, n.Etcd.DeleteKeys(ctx, member, KeyPrefix(s.APIServer)+"/"+resource+"/", nil))
	}
	if err != nil {
		return outcome{}, fmt.Errorf("a throwaway etcd with its data takes no writes: %w", err)
	}
	// An API server decodes much of the database into its caches while it starts.
	needed := uint64(512<<20 + 3*s.Backup.Size)
	if free, err := n.Processes.AvailableMemory(); err == nil && free < needed {
		return outcome{skipped: fmt.Sprintf("No API server has read its Secrets, because that needs about %d MiB of memory "+
			"and the node had %d MiB available", needed>>20, free>>20)}, nil
	}
	secrets, err := readSecrets(ctx, s.APIServer, dir, limit)
	return outcome{secrets: secrets}, err
}
