package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

func takeBackup(w *world) string {
	operation := &v1alpha1.Operation{Spec: v1alpha1.OperationSpec{BackupEtcd: &v1alpha1.NoOptions{}}}
	operation.Name = "backup-" + w.nextValue()
	w.api.Put(operation)
	return "creates Operation " + operation.Name
}

// scheduleBackups asks for a daily backup. The first one is due at once, and the second within a few minutes. Only one is kept,
// so the second replaces the first.
func scheduleBackups(w *world) string {
	schedule := time.Now().UTC().Add(w.between(time.Minute, 5*time.Minute)).Format("4 15 * * *")
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.Etcd.Backup = &v1alpha1.EtcdBackup{Schedule: schedule, Keep: 1}
	})
	return "schedules backups for " + schedule
}

// verifyBackup runs the first and the last container of a verification with the real code, and models the etcd between them.
func (c *container) verifyBackup(ctx context.Context, host *manifestwriter.Host) ([]byte, error) {
	if err := host.StageVerification(*c.request); err != nil {
		return nil, err
	}
	c.process.Sleep(c.n.w.between(time.Second, 4*time.Second))
	if d, err := (etcdFiles{c}).read(plan.VerifiedDataDir + databaseFile); err == nil {
		c.throwaway = c.n.w.startOn(&etcdCluster{}, d)
	}
	result, err := host.FinishVerification(ctx, c.readSecrets)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(c, "%s: %s: %s\n", result.ID, result.Outcome, result.Message)
	c.n.w.count("verification", string(result.Outcome))
	return result.Encode()
}

// readSecrets models the throwaway API server, which needs every key under which the backup's data is stored.
func (c *container) readSecrets(_ context.Context, server *corev1.Container, _ string, _ time.Duration) (int, error) {
	c.process.Sleep(c.n.w.between(time.Second, 4*time.Second))
	keys := keysIn(c.view.Mounts[0].Disk.Get(staticpod.FlagValue(server, encryption.Flag)))
	for _, key := range c.throwaway.storedUnder {
		if !slices.Contains(keys, key) {
			return 0, fmt.Errorf("a Secret is stored under the key %s, which the backup lacks", key)
		}
	}
	return len(slices.Collect(memapi.All[*corev1.Secret](c.throwaway.api))), nil
}
