package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
)

// The label place is "any" for a backup that is on a node or in the S3 store, and "s3" for one that is in the store.
var (
	lastBackup = prometheus.NewDesc("kubeadm_operator_etcd_backup_timestamp_seconds",
		"When the newest verified backup of etcd was taken, or 0 if there is none.", []string{"place"}, nil)
	backupDue = prometheus.NewDesc("kubeadm_operator_etcd_backup_due_timestamp_seconds",
		"The first scheduled time after the newest verified backup of etcd, or 0 if there is none.", []string{"place"}, nil)
)

func observeBackups(cluster *v1alpha1.ClusterConfiguration, gauge func(*prometheus.Desc, float64, ...string)) {
	settings, all := cluster.Spec.Etcd.Backup, cluster.Status.Etcd.Backups
	schedule, _ := backup.ScheduleOf(settings) // The condition Ready reports a schedule that is not valid.
	places := []string{"any"}
	if settings != nil && settings.S3 != nil {
		places = append(places, "s3")
	}
	for _, place := range places {
		var taken, due int64
		if at := slices.IndexFunc(all, func(b v1alpha1.Backup) bool { return b.Verified && (b.InS3 || place != "s3") }); at >= 0 {
			taken = all[at].Time.Unix()
			if schedule != nil {
				due = schedule.After(all[at].Time.Time).Unix()
			}
		}
		gauge(lastBackup, float64(taken), place)
		if schedule != nil {
			gauge(backupDue, float64(due), place)
		}
	}
}
