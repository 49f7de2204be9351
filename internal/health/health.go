// Package health answers the kubelet's probes of a manager.
//
// The managers share their node's network, so a probe of a TCP port could be answered by another pod. The answers
// therefore go through a Unix socket that only the pod itself can see. They never depend on the API server.
package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// A Check is a question that a probe asks.
type Check string

const (
	// Live passes unless the manager hangs.
	Live Check = "live"
	// Ready passes if the manager is live and has finished starting.
	Ready Check = "ready"
)

// grace is how late something may be before the manager counts as hung. A busy node must not cause a restart.
const grace = time.Minute

// A Monitor knows what the manager should have done by now.
type Monitor struct {
	clock       clock.PassiveClock
	started     chan struct{}
	markStarted sync.Once

	mutex sync.Mutex
	due   map[string]time.Time
}

// NewMonitor returns the Monitor of a manager that is starting.
func NewMonitor(clock clock.PassiveClock) *Monitor {
	return &Monitor{clock: clock, started: make(chan struct{}), due: map[string]time.Time{}}
}

// MarkStarted records that the manager has finished starting.
func (m *Monitor) MarkStarted() {
	m.markStarted.Do(func() { close(m.started) })
}

// Started is closed once the manager has finished starting.
func (m *Monitor) Started() <-chan struct{} { return m.started }

// Expect records that a controller must report again within that time. It replaces the controller's earlier deadline.
func (m *Monitor) Expect(controller string, within time.Duration) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.due[controller] = m.clock.Now().Add(within)
}

// Rest records that a controller has nothing to do until further notice.
func (m *Monitor) Rest(controller string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.due, controller)
}

// Live returns an error if a controller has missed its deadline.
func (m *Monitor) Live() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, controller := range slices.Sorted(maps.Keys(m.due)) {
		if late := m.clock.Since(m.due[controller]); late > grace {
			return fmt.Errorf("the %s controller hangs: it is %s late", controller, late.Round(time.Second))
		}
	}
	return nil
}

// Ready returns an error if the manager could not take over from another.
func (m *Monitor) Ready() error {
	select {
	case <-m.started:
		return m.Live()
	default:
		return errors.New("the manager has not been able to read the cluster yet; its log says why")
	}
}

// Serve answers probes at a socket until the function that it returns is called.
func (m *Monitor) Serve(socket string) (stop func(), err error) {
	// A manager that was killed has left its socket behind.
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("serve the probes: %w", err)
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("serve the probes: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /"+string(Live), answer(m.Live))
	routes.Handle("GET /"+string(Ready), answer(m.Ready))
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second}
	// If the server fails, so do the probes, and the kubelet restarts the manager.
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func answer(check func() error) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(out, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// Ask puts a check to the manager that serves the socket, and returns why it fails.
func Ask(ctx context.Context, socket string, check Check) error {
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "unix", socket)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://manager/"+string(check), nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the manager does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("read the manager's answer: %w", err)
	}
	return errors.New(strings.TrimSpace(string(reason)))
}
