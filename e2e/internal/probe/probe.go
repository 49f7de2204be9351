// Package probe reads from the API repeatedly, as a client would, and counts the failures.
package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// retryPause gives a load balancer or kube-proxy the time to notice a server that has stopped.
const retryPause = 300 * time.Millisecond

// Report is what one client has seen.
type Report struct {
	Reads, Failed int
	// Refused counts the failed reads whose connection was refused.
	Refused int
	// Away is the total length of the outages. Each lasts from the first failed read to the next successful one.
	Away  time.Duration
	First string
}

func (r Report) String() string {
	return fmt.Sprintf("%d of %d reads failed, %d refused, unavailable for %s %s", r.Failed, r.Reads, r.Refused, r.Away.Round(time.Second/10), r.First)
}

// Run reads an object five times a second until ctx ends. Each read gets the given number of tries. If reuse is true, the reads
// share one connection. Otherwise each opens a new one.
func Run(ctx context.Context, config *rest.Config, tries int, reuse bool) (r Report, _ error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return r, err
	}
	connections := &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: !reuse, ForceAttemptHTTP2: reuse}
	defer connections.CloseIdleConnections()
	withToken, err := rest.HTTPWrappersForConfig(config, connections)
	if err != nil {
		return r, err
	}
	client := &http.Client{Timeout: 10 * time.Second, Transport: withToken}
	var since time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		start := time.Now()
		err := read(ctx, client, config.Host)
		for try := 1; try < tries && err != nil; try++ {
			time.Sleep(retryPause)
			err = read(ctx, client, config.Host)
		}
		if !since.IsZero() {
			r.Away = r.Away + start.Sub(since)
			since = time.Time{}
		}
		r.Reads++
		if err == nil || ctx.Err() != nil {
			return
		}
		r.Failed = r.Failed + 1
		since = start
		if errors.Is(err, syscall.ECONNREFUSED) {
			r.Refused++
		}
		if r.First == "" {
			r.First = "(first at " + start.Format(time.TimeOnly) + ": " + err.Error() + ")"
		}
	}, 200*time.Millisecond)
	return r, nil
}

func read(ctx context.Context, client *http.Client, host string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, host+"/api/v1/namespaces/default", nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return err
}
