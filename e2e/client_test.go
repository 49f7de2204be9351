//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// watchAPI plays a client that reads an object five times a second, each time on a new connection and with that many
// tries. The function that it returns ends that, and requires every read to have succeeded.
func (c *cluster) watchAPI(t *testing.T, tries int) (require func()) {
	config, err := c.RESTConfig()
	must(t, err)
	tlsConfig, err := rest.TLSConfigFor(config)
	must(t, err)
	api, err := kubernetes.NewForConfigAndClient(config, &http.Client{
		Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true},
	})
	must(t, err)

	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	var reads int
	var failures []error
	go func() {
		defer close(done)
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			var err error
			for range tries {
				if err = api.CoreV1().RESTClient().Get().MaxRetries(0).Resource("namespaces").Name("default").Do(ctx).Error(); err == nil {
					break
				}
			}
			if reads++; err != nil && ctx.Err() == nil {
				failures = append(failures, err)
			}
		}, 200*time.Millisecond)
	}()
	return func() {
		t.Helper()
		stop()
		<-done
		t.Logf("%d of %d reads failed", len(failures), reads)
		if len(failures) > 0 {
			t.Errorf("the first was: %v", failures[0])
		}
	}
}
