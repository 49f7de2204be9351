package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/coredns/corefile-migration/migration"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// The keys of CoreDNS's ConfigMap, as kubeadm has them.
const corefileKey, backupKey = "Corefile", "Corefile-backup"

// migrated returns the Corefile for another image. One that needs no change keeps its comments and its layout.
func migrated(corefile, fromImage, toImage string) (string, error) {
	from, to := strings.TrimPrefix(kubeadm.ImageVersion(fromImage), "v"), strings.TrimPrefix(kubeadm.ImageVersion(toImage), "v")
	notices, err := migration.Deprecated(from, to, corefile)
	if err != nil || !slices.ContainsFunc(notices, func(n migration.Notice) bool { return n.Severity != migration.SevDeprecated }) {
		return corefile, err
	}
	return migration.Migrate(from, to, corefile, false)
}

func readCorefile(ctx context.Context, c client.Client) (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{}
	return stored, client.IgnoreNotFound(c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(v1alpha1.PartCoreDNS)}, stored))
}

func migrateCorefile(ctx context.Context, c client.Client, fromImage, toImage string) (note string, err error) {
	stored, err := readCorefile(ctx, c)
	if err != nil || stored.Data[corefileKey] == "" {
		return "", err
	}
	switch text, err := migrated(stored.Data[corefileKey], fromImage, toImage); {
	case err != nil: // the old pods serve until new ones do, so trying it costs nothing
		return fmt.Sprintf("the Corefile stays as it is, since it cannot be migrated (%v)", err), nil
	case text == stored.Data[corefileKey]:
		return "", nil
	default:
		stored.Data[backupKey] = stored.Data[corefileKey]
		stored.Data[corefileKey] = text
		return "the Corefile is migrated, and the one before kept as " + backupKey, c.Update(ctx, stored)
	}
}

// restoreCorefile leaves one that is not what this migration has made of the backup.
func restoreCorefile(ctx context.Context, c client.Client, fromImage, toImage string) error {
	stored, err := readCorefile(ctx, c)
	if err != nil || stored.Data[backupKey] == "" {
		return err
	}
	if text, _ := migrated(stored.Data[backupKey], fromImage, toImage); text != stored.Data[corefileKey] { // what cannot be migrated, was not
		return nil
	}
	stored.Data[corefileKey] = stored.Data[backupKey]
	return c.Update(ctx, stored)
}
