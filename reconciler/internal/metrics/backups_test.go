package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestTheBackupMetricsCountOnlyVerifiedBackups(t *testing.T) {
	at := func(seconds int64) metav1.Time { return metav1.Unix(seconds, 0) }
	backups := []v1alpha1.Backup{{Time: at(9000)}, {Time: at(5000), Verified: true}, {Time: at(100), Verified: true, InS3: true}}
	hourly := &v1alpha1.EtcdBackup{Schedule: "@hourly", S3: &v1alpha1.S3Store{}}
	const taken, due = "timestamp_seconds", "due_timestamp_seconds"
	for name, c := range map[string]struct {
		settings *v1alpha1.EtcdBackup
		backups  []v1alpha1.Backup
		want     []string
	}{
		"no settings":         {nil, backups, []string{taken + `{place="any"} 5000`}},
		"an invalid schedule": {&v1alpha1.EtcdBackup{Schedule: "61 * * * *"}, nil, []string{taken + `{place="any"} 0`}},
		"a store that is behind": {hourly, backups, []string{
			due + `{place="any"} 7200`, due + `{place="s3"} 3600`, taken + `{place="any"} 5000`, taken + `{place="s3"} 100`,
		}},
		"an empty store": {hourly, backups[:2], []string{
			due + `{place="any"} 7200`, due + `{place="s3"} 0`, taken + `{place="any"} 5000`, taken + `{place="s3"} 0`,
		}},
	} {
		cluster := &v1alpha1.ClusterConfiguration{}
		cluster.Spec.Etcd.Backup = c.settings
		cluster.Status.Etcd.Backups = c.backups
		m := New()
		m.Observe(time.Unix(10000, 0), cluster, nil, nil)
		scrape := httptest.NewRecorder()
		m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		var got []string
		for line := range strings.Lines(scrape.Body.String()) {
			if series, found := strings.CutPrefix(line, "kubeadm_operator_etcd_backup_"); found {
				got = append(got, strings.TrimSpace(series))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
