package plugin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestAKubeletCertificateIsExpiredOnlyIfItWasReadThatWay(t *testing.T) {
	now := time.Now()
	for expires, want := range map[time.Duration]string{
		-3 * time.Hour:  "EXPIRED  (read 120m ago)",
		-time.Hour:      "unknown: the certificate that was read 120m ago has expired since",
		100 * time.Hour: "in 4d3h  (read 120m ago)",
	} {
		c := v1alpha1.CertificateStatus{Expires: new(metav1.NewTime(now.Add(expires - time.Minute)))}
		if got := kubeletExpiry(c, now.Add(-2*time.Hour), now); !strings.Contains(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestThousandsOfUnreadKubeletsTakeOneLine(t *testing.T) {
	var all kubeletCertificates
	for i := range 5000 {
		all.UnreadKubelets = append(all.UnreadKubelets, fmt.Sprint("w-", i))
	}
	if note := all.note(); !strings.Contains(note, "w-9 and 4990 more") {
		t.Error(note)
	}
}
