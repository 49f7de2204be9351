package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/timeline"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// connection is everything that a manager's loop can see of the world: the API, Events, the clock and the network.
type connection struct {
	w *world
	m *manager
}

// passKey is the context key under which a request carries its pass.
type passKey struct{}

// processKey is the context key of the process that sends a request. A pass may send several requests at once.
type processKey struct{}

var errUnreachable = fmt.Errorf("dial the API server: %w", syscall.ECONNREFUSED)

// send lets time pass before each request, so that everything else can happen between any two of them.
func (c *connection) send(ctx context.Context, call memapi.Call, serve func() error) error {
	w := c.w
	p := ctx.Value(passKey{}).(*pass)
	process := ctx.Value(processKey{}).(*timeline.Process)
	process.Sleep(c.latency())
	if call.Writes() {
		w.beforeStep(apiWrite, c.m.node)
		process.Check()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !c.m.node.reachesAPI():
		return errUnreachable
	case w.etcd.live.full && call.Writes() && call.Verb != "delete":
		return apierrors.NewInternalError(errNoSpace)
	case w.faults.flakyAPI > 0 && w.oneIn(40):
		w.count("fault", "request refused")
		return pick[error](w, apierrors.NewTooManyRequests("the server is busy", 1),
			apierrors.NewInternalError(errors.New("etcdserver: leader changed")))
	case w.faults.flakyAPI > 0 && call.Verb == "update" && w.oneIn(8):
		w.count("fault", "conflict")
		return memapi.Conflict(call.Object)
	}
	w.managers.serving = p
	err := serve()
	w.managers.serving = nil
	if err != nil || !call.Writes() {
		return err
	}
	p.wrote = true
	w.noteWrite(c.m, call)
	if w.faults.flakyAPI > 0 && w.oneIn(8) {
		w.count("fault", "answer lost")
		return apierrors.NewTimeoutError("the request has timed out", 0)
	}
	return nil
}

// inParallel is the simulator's work.Parallel.
func inParallel(ctx context.Context, count int, do func(context.Context, int)) {
	next := 0
	ctx.Value(processKey{}).(*timeline.Process).Fork(min(count, work.ParallelRequests), func(child *timeline.Process) {
		for next < count {
			next++
			do(context.WithValue(ctx, processKey{}, child), next-1)
		}
	})
}

func (c *connection) latency() time.Duration {
	if (c.w.managers.bothLead > 0 || c.w.faults.flakyAPI > 0) && c.w.oneIn(25) {
		return c.w.between(200*time.Millisecond, 2500*time.Millisecond)
	}
	return time.Duration(1+c.w.random.IntN(8)) * time.Millisecond
}

// RoundTrip serves the few requests that the loop makes through kubectl's code: the requests of a drain, and those for metrics.
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	api := &c.w.api
	var answer runtime.Object = &metav1.Status{Status: metav1.StatusSuccess}
	err := c.send(request.Context(), memapi.Call{Verb: "get"}, func() error {
		switch parts := strings.Split(request.URL.Path, "/"); parts[len(parts)-1] {
		case "metrics":
		case "pods":
			list := &corev1.PodList{}
			for pod := range memapi.All[*corev1.Pod](api) {
				if pod.Namespace != namespace && request.URL.Query().Get("fieldSelector") == "spec.nodeName="+pod.Spec.NodeName {
					list.Items = append(list.Items, *pod)
				}
			}
			answer = list
		case "eviction":
			if pod := memapi.Get[*corev1.Pod](api, parts[4], parts[6]); pod != nil {
				api.Delete(pod)
			}
		default:
			panic("the simulator does not serve " + request.URL.Path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	body := io.NopCloser(bytes.NewReader(must(json.Marshal(answer))))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
}

func (c *connection) Eventf(_, _ runtime.Object, _, _, _, note string, args ...any) {
	c.w.checkShown("an Event", fmt.Sprintf(note, args...))
}

func (c *connection) Now() time.Time                       { return c.m.node.now() }
func (c *connection) Since(moment time.Time) time.Duration { return c.Now().Sub(moment) }

// readLog reads a pod's log through the API server at one address.
func (c *connection) readLog(_ context.Context, address string) probation.Verdict {
	for _, n := range c.w.controlPlane() {
		switch p := n.serving(apiServer); {
		case p == nil || address != n.address+":6443" || !c.m.node.reaches(n):
		case p.fate == losesLogs:
			return probation.Verdict{Failure: "pod logs can no longer be read"}
		default:
			return probation.Verdict{Passed: true}
		}
	}
	return probation.Verdict{}
}

// throughBalancer connects to one of the API servers that have served for a few seconds.
func (c *connection) throughBalancer(context.Context, string) ([]byte, error) {
	n := pick(c.w, c.w.controlPlane()...)
	if p := n.serving(apiServer); p == nil || time.Since(p.readyChanged) < 4*time.Second || !c.m.node.reaches(n) {
		return nil, errUnreachable
	}
	return n.onDisk(apiServerFile)[0].Certificate.Raw, nil
}
