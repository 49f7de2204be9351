package manifestwriter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// daemonSetLeaves bounds the wait for the DaemonSet's pod to go, which has 30 s of grace.
const daemonSetLeaves = 90 * time.Second

// proxyManifest has no data if there is none.
func (h *Host) proxyManifest() *manifestFile {
	found, err := h.find(proxy.Component)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist): // a worker may have no such folder
		return &manifestFile{problem: err, blocked: true, unreadable: true}
	case found[proxy.Component] == nil:
		return &manifestFile{name: proxy.Name + ".yaml"}
	}
	return found[proxy.Component]
}

// staticProxy is nil for a request about something else, and where it cannot be told.
func (h *Host) staticProxy(request plan.Request) *v1alpha1.StaticProxy {
	if request.Proxy == nil {
		return nil
	}
	current, found := h.proxyManifest(), &v1alpha1.StaticProxy{}
	if current.unreadable {
		return nil
	}
	if found.Image = plan.Shorten(staticpod.Image(current.pod, proxy.Name), 512); found.Image != "" {
		token, _ := h.readDelivered(proxy.TokenFile) // one that cannot be read is due
		found.TokenExpires, found.TokenRenewal = proxy.TokenTimes(token, request.Proxy.Account)
	}
	return found
}

// compareProxy returns the manifest with its files, and how they differ from those asked for. With a guard's refusal
// it returns both too.
func (h *Host) compareProxy(request plan.Request) (current *manifestFile, drift []v1alpha1.Drift, err error) {
	want := request.Proxy
	if current = h.proxyManifest(); current.blocked {
		return nil, nil, current.problem
	}
	if current.files, err = h.readFiles(maps.Keys(want.Files)); err != nil {
		return nil, nil, err
	}
	var objections []guard.Objection
	switch {
	case want.Pod == nil && current.data == nil:
	case want.Pod == nil:
		drift = proxy.ModeDrift(v1alpha1.ProxyStaticPod, v1alpha1.ProxyDaemonSet)
		objections = proxy.Objections(want.Risks, drift)
	case current.problem != nil || current.pod == nil:
		drift = proxy.ModeDrift(v1alpha1.ProxyDaemonSet, v1alpha1.ProxyStaticPod)
		for _, field := range slices.Sorted(maps.Keys(want.Risks)) {
			objections = append(objections, want.Risks[field])
		}
	default:
		if drift, err = staticpod.Diff(current.pod, want.Pod, proxy.Component); err != nil {
			return nil, nil, err
		}
		drift = append(proxyFileDrift(current.files, want.Files), drift...)
		objections = proxy.Objections(want.Risks, drift)
	}
	if want.Fresh && current.data != nil && len(drift) > 0 {
		objections = append(objections, guard.Objection{Guard: v1alpha1.GuardAdoptedRemoval, Message: fmt.Sprintf(
			"the node has a static kube-proxy that these specs did not write, and would lose what that sets (%s): put it into the specs", effective.Describe(drift))})
	}
	return current, drift, guard.Refuse(objections, request.Change, request.Waived)
}

// proxyFileDrift compares the config by meaning, and other files by their bytes.
func proxyFileDrift(have, want effective.Contents) (drift []v1alpha1.Drift) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		from, errFrom := proxy.Schema.Parse(have[name].Data)
		to, errTo := proxy.Schema.Parse(want[name].Data)
		if errFrom == nil && errTo == nil {
			drift = append(drift, proxy.Schema.Drift(from.Values, to.Values.Only(from.Values.Fields()).With(to.Values))...)
		} else if found, exists := have[name]; !exists {
			drift = append(drift, v1alpha1.Drift{Field: name, Desired: new(effective.FileDigest(want[name].Data))})
		} else if !bytes.Equal(found.Data, want[name].Data) {
			drift = append(drift, v1alpha1.Drift{Field: name, Actual: new(effective.FileDigest(found.Data)), Desired: new(effective.FileDigest(want[name].Data))})
		}
	}
	return drift
}

// checkProxy runs in kube-proxy's image, where there is a config to try.
func (h *Host) checkProxy(ctx context.Context, request plan.Request) plan.Result {
	result := plan.NewResult(request.ID, plan.Passed, "")
	var drift []v1alpha1.Drift
	var err error
	if !request.Proxy.Try {
		result.Proxy = h.staticProxy(request)
		_, drift, err = h.compareProxy(request)
		result.SetDrift(drift)
	}
	if err == nil && (request.Proxy.Try || request.Proxy.Pod != nil && len(drift) > 0) {
		err = h.tryProxyConfig(ctx, h.path(rehearsal.Dir), request.Proxy.Files[proxy.ConfigFile].Data)
	}
	if err != nil {
		result.Outcome, result.Message = v1alpha1.OutcomeRefused, err.Error()
	} else if h.held() && !request.Proxy.Try {
		result.Outcome = v1alpha1.OutcomeHeld
	}
	return result
}

// tryProxyConfig has kube-proxy validate a config, after which it writes it out and ends.
func (h *Host) tryProxyConfig(ctx context.Context, scratch string, config []byte) error {
	file := filepath.Join(scratch, proxy.ConfigKey)
	if err := h.writeCopy(file, config); err != nil {
		return err
	}
	output, err := h.machine.Processes.Run(ctx, proxy.Name, "--config="+file, "--write-config-to="+os.DevNull)
	if err != nil {
		return errors.New(instance.Explain(fmt.Sprintf("it does not take the config (%v)", err), strings.Split(string(output), "\n"), nil))
	}
	return nil
}

func (h *Host) changeProxy(ctx context.Context, j *journal, request plan.Request) (plan.Result, error) {
	want := request.Proxy
	end := func(message string, err error) (plan.Result, error) {
		if err != nil {
			return h.decide(j, request.ID, v1alpha1.OutcomeRefused, err.Error()), nil
		}
		return h.decide(j, request.ID, v1alpha1.OutcomeApplied, message), nil
	}
	if want.Renew {
		return end("its token is renewed", h.writeToken(want.Token))
	}
	current, drift, err := h.compareProxy(request)
	switch {
	case err != nil:
		return end("", err)
	case want.Pod == nil:
		return end("the DaemonSet takes over", h.removeProxy(current))
	case len(drift) == 0:
		return h.decide(j, request.ID, v1alpha1.OutcomeUnchanged, "kube-proxy's files need no change"), nil
	}
	data, err := yaml.Marshal(want.Pod)
	if err := errors.Join(err, h.machine.Disk.MkdirAll(h.path(manifestsDir), 0o700), h.writeToken(want.Token)); err != nil {
		return end("", err)
	}
	if current.pod == nil && verifies(request.Wait) {
		if err := h.awaitDaemonSet(ctx, request); err != nil {
			return end("", err)
		}
	}
	next := parseManifest(current.name, data)
	next.files = want.Files
	return h.replace(ctx, j, &transaction{ID: request.ID, Component: proxy.Component, Summary: plan.Shorten(effective.Describe(drift), 1500), Wait: request.Wait}, current, next)
}

// writeToken is outside the transaction, so that no revision keeps a token. kube-proxy reads the file again each minute.
func (h *Host) writeToken(token string) error {
	if _, err := h.readDelivered(proxy.TokenFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := h.machine.Disk.MkdirAll(h.path(path.Dir(proxy.TokenFile)), 0o700); err != nil {
		return err
	}
	return h.writeFile(h.path(proxy.TokenFile), []byte(token))
}

// awaitDaemonSet keeps the DaemonSet's pod from answering the probe for the static one.
func (h *Host) awaitDaemonSet(ctx context.Context, request plan.Request) error {
	probe, err := instance.NewProbe(h.machine.Network, request.Proxy.Pod, proxy.Component, "")
	if err != nil {
		return err
	}
	if h.poll(ctx, min(daemonSetLeaves, request.Wait.Timeout.Duration), func() bool { return !probe.Listens(ctx) }); probe.Listens(ctx) {
		return errors.New("its health port stays in use: the DaemonSet's pod did not leave, or another program has the port")
	}
	return nil
}

// removeProxy leaves the config, on whose change a kube-proxy that is still running would exit.
func (h *Host) removeProxy(current *manifestFile) error {
	if current.data != nil {
		if _, err := h.keep(proxy.Component, current, "found on the node"); err != nil {
			return fmt.Errorf("back up %s: %w", current.name, err)
		}
		if err := h.removeManifest(current.name); err != nil {
			return err
		}
	}
	h.prune(proxy.Component)
	if _, err := h.readDelivered(proxy.TokenFile); err != nil {
		return nil //nolint:nilerr // there is none, or it lies behind a link
	}
	return h.machine.Disk.Remove(h.path(proxy.TokenFile))
}
