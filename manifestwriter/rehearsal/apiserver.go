package rehearsal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 100 * time.Millisecond
	// cacheLag is how long it may take until a ready API server's caches have a role or a namespace that it has just stored.
	cacheLag = 3 * time.Second
)

// apiServer is a rehearsed API server, which uses the throwaway etcd.
type apiServer struct {
	*process
	container *corev1.Container
	port      int
	// token authenticates an administrator.
	token string
}

func (a *apiServer) address() string { return net.JoinHostPort(loopback, strconv.Itoa(a.port)) }

// startAPIServer starts an API server, and returns once it is ready.
func (s *Script) startAPIServer(ctx context.Context, settings *corev1.Container, dir string) (*apiServer, error) {
	return s.startAPIServerUntil(ctx, settings, dir, "/readyz", Limit)
}

// startAPIServerUntil starts an API server, and returns once one of its health endpoints passes.
func (s *Script) startAPIServerUntil(
	ctx context.Context, settings *corev1.Container, dir, endpoint string, limit time.Duration,
) (*apiServer, error) {
	port, err := sparePort()
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	c, err := s.isolated(settings, dir, port, token)
	if err != nil {
		return nil, err
	}
	admin := c.DeepCopy()
	admin.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
		Scheme: corev1.URISchemeHTTPS, Path: endpoint, HTTPHeaders: []corev1.HTTPHeader{{Name: "Authorization", Value: "Bearer " + token}},
	}}}
	p, err := start(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := p.await(ctx, limit, probeOf(admin, staticpod.HTTPProbes(admin)[0], port)); err != nil {
		if errors.Is(err, errExited) {
			return nil, &failure{"exited", p.stop()}
		}
		return nil, &failure{fmt.Sprintf("did not become ready (%v)", err), p.stop()}
	}
	return &apiServer{p, c, port, token}, nil
}

// serve starts the API server with the new settings, runs its probes, asks it to admit the Pods, and runs the cluster checks.
func (s *Script) serve(ctx context.Context, dir string) (checked string, err error) {
	before := s.checkEarlier(ctx, dir)
	server, err := s.startAPIServer(ctx, s.After, dir)
	if err != nil {
		return "", err
	}
	defer server.stop()
	checked = "it started against a throwaway etcd, passed its probes"
	for _, probe := range staticpod.HTTPProbes(server.container) {
		switch err := server.await(ctx, cacheLag, probeOf(server.container, probe, server.port)); {
		case err != nil && len(probe.HTTPHeaders) > 0 && strings.Contains(err.Error(), "401"):
			checked = "it started against a throwaway etcd (its probes were not checked, because that etcd does not have their token)"
		case err != nil:
			return "", &failure{what: fmt.Sprintf("failed its probe: %v", err)}
		}
	}
	if err := s.admit(ctx, server.process, client{"https://" + server.address(), server.token}); err != nil {
		return "", err
	}
	passed, err := s.checkCandidate(ctx, server, before)
	return checked + " and admitted the writer's Pod" + passed, err
}

func sparePort() (int, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// isolated returns a copy of the API server's container that cannot affect anything real. It cannot reach the real etcd (through
// --etcd-servers, its overrides or the egress selector), the audit log, the audit webhook or the tracing backend, and it listens
// only on a spare loopback port. It accepts token as an administrator's.
func (s *Script) isolated(c *corev1.Container, dir string, port int, token string) (*corev1.Container, error) {
	replaced := flags{
		"etcd-servers": EtcdURL(dir), "etcd-cafile": "", "etcd-certfile": "", "etcd-keyfile": "",
		"etcd-servers-overrides": "", "etcd-prefix": "", "egress-selector-config-file": "",
		"audit-webhook-config-file": "", "tracing-config-file": "", "debug-socket-path": "",
		"bind-address": loopback, "secure-port": strconv.Itoa(port), "endpoint-reconciler-type": "none",
		"cert-dir": filepath.Join(dir, "certificates"),
	}
	// Without an audit backend, the API server would not read its audit policy, so give it a scratch log.
	if staticpod.FlagValue(c, "audit-log-path")+staticpod.FlagValue(c, "audit-webhook-config-file") != "" {
		replaced["audit-log-path"] = filepath.Join(dir, "audit.log")
	}
	var tokens []byte
	if own := staticpod.FlagValue(c, "token-auth-file"); own != "" {
		var err error
		tokens, err = os.ReadFile(own)
		if err != nil && !strings.Contains(own, "$(") {
			return with(c, replaced), nil // The API server will report what is wrong with the file.
		}
	}
	replaced["token-auth-file"] = filepath.Join(dir, "tokens.csv")
	tokens = fmt.Appendf(tokens, "\n%s,%s,rehearsal,system:masters\n", token, s.User)
	return with(c, replaced), os.WriteFile(replaced["token-auth-file"], tokens, 0o600)
}

// probeOf returns a function that runs one of c's probes against the spare port.
func probeOf(c *corev1.Container, get *corev1.HTTPGetAction, port int) func(context.Context) error {
	c = c.DeepCopy()
	get = get.DeepCopy()
	get.Host = loopback
	get.Port = intstr.FromInt(port)
	c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{*c}}}
	probe, err := instance.NewProbe(machine.RealNetwork(), pod, v1alpha1.ComponentAPIServer, "")
	if err != nil {
		return func(context.Context) error { return err }
	}
	return probe.Check
}

var errExited = errors.New("the process exited")

// await repeats a check until it passes. If the time runs out, it returns the check's last error. If the process exits, it
// returns errExited.
func (p *process) await(ctx context.Context, limit time.Duration, check func(context.Context) error) (last error) {
	for deadline := time.Now().Add(limit); ; {
		err := check(ctx)
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-p.ended:
			if ctx.Err() != nil {
				return last
			}
			return errExited
		case <-time.After(pollInterval):
		}
	}
}
