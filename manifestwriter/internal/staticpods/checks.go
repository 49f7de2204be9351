package staticpods

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/verdict"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// A component can pass its probes and still break the cluster. So the writer runs the cluster checks before and after a
// change, and rolls the change back if something has stopped working. It does that itself, because the change may have
// cut off the manager.

// hiccup is how long a healthy component may fail its probe on a busy node.
const hiccup = 4 * time.Second

// runsChecks is false for kube-proxy, whose checks the manager runs.
func (r *replacement) runsChecks() bool {
	return r.Entry.Checks != nil && r.node.Checker != nil && r.Entry.Component != proxy.Component
}

// forChecks describes the change with the manifests that are in place now. Even with an error, it names the checks.
func (r *replacement) forChecks() (check.Change, error) {
	n, e := r.node, r.Entry
	change := check.Change{Component: e.Component, Namespace: e.Checks.Namespace, Waived: e.Checks.Waived, Custom: e.Checks.Custom}
	change.Node = check.Node{Name: e.Checks.NodeName, NewMinor: e.Checks.NewMinor}
	manifests, err := n.Scan()
	if err != nil {
		return change, err
	}
	change.Node.Pods = manifests.Pods()
	apiServer := change.Node.Pods[v1alpha1.ComponentAPIServer]
	if apiServer == nil {
		return change, errors.New("the node has no API server")
	}
	probe, err := instance.NewProbe(n.Network, apiServer, v1alpha1.ComponentAPIServer, e.NodeIP)
	if err != nil || probe == nil {
		return change, errors.Join(errors.New("the address of the node's API server is not known"), err)
	}
	change.Address = probe.Address()
	change.Kubeconfig, err = n.ReadFile(path.Join(kubeadm.Dir, "admin.conf"))
	return change, err
}

// checkClusterBefore finds out what works. If that cannot be done, the change goes ahead and is reported as not checked.
// It returns an error only for a mistake in the spec.
func (r *replacement) checkClusterBefore(ctx context.Context) error {
	e := r.Entry
	if !r.runsChecks() {
		return nil
	}
	change, err := r.forChecks()
	// A repair must not wait for checks, and must not be rolled back to a manifest that did not work.
	for _, component := range []v1alpha1.Component{e.Component, v1alpha1.ComponentAPIServer} {
		if err == nil && r.staysDown(ctx, change.Node.Pods[component], component) {
			err = fmt.Errorf("%s was not healthy before the change", component)
		}
	}
	var before check.Report
	if err == nil {
		before, err = r.node.Checker.Before(ctx, change)
	}
	if _, mistaken := errors.AsType[check.NoCronJob](err); mistaken {
		return err
	}
	if err != nil {
		r.conclude(change, check.Report{}, check.Report{}, err.Error())
		return nil
	}
	r.noteNeighbours(ctx, change, &before)
	r.noteAlarms(ctx, change, &before)
	e.Checks.Before = &before
	return nil
}

// staysDown keeps one failed probe from turning the checks off.
func (r *replacement) staysDown(ctx context.Context, pod *corev1.Pod, component v1alpha1.Component) (down bool) {
	r.node.Poll(ctx, hiccup, func() bool {
		down = r.node.Down(ctx, pod, component, r.Entry.NodeIP)
		return !down
	})
	return down
}

// checkClusterAfter returns an instance.Failure if something that worked before the change no longer does.
func (r *replacement) checkClusterAfter(ctx context.Context) error {
	e := r.Entry
	if r.wasReported { // A second verdict could roll back a change that the manager already counts as applied.
		return nil
	}
	if e.Component == proxy.Component {
		return verdict.After(ctx, r.node, e.ID, proxy.Name, e.Checks)
	}
	if !r.runsChecks() || e.Checks.Before == nil {
		return nil
	}
	before := *e.Checks.Before
	change, err := r.forChecks()
	if err != nil {
		r.conclude(change, before, check.Report{}, err.Error())
		return nil
	}
	r.node.Say("%s is ready, so the cluster is checked", e.Component)
	after := r.node.Checker.After(ctx, change, before)
	r.noteAlarms(ctx, change, &after)
	if len(after.Regressions(before)) == 0 && change.Needs(check.Components) {
		r.reviveNeighbours(ctx, &after)
	}
	if len(after.Regressions(before)) == 0 { // Their Jobs need the neighbours.
		after.Findings = append(after.Findings, r.node.Checker.Custom(ctx, change, before).Findings...)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	current, err := r.inPlace(written)
	if err != nil {
		return err
	}
	r.conclude(change, before, after, "it was not run, because an earlier check had failed or could not run")
	crash := r.crashOf(current, r.secrets(change))
	results := e.Checks.Results
	if crash == "" && len(results.Failed)+len(results.NoVerdict) == 0 {
		r.cleanUpChecks(ctx)
		return nil
	}
	r.keyInUse = r.rollbackLosesKey(current)
	if r.keyInUse {
		r.cleanUpChecks(ctx)
	}
	if crash != "" {
		// The crash explains a missing verdict, so the change must not be tried again.
		results.Failed = append(results.Failed, results.NoVerdict...)
		results.NoVerdict = nil
		return crash
	}
	return instance.Failure(check.Explain(string(e.Component), results, e.Checks.Change, !r.keyInUse))
}

// conclude stores the results.
func (r *replacement) conclude(change check.Change, before, after check.Report, whyNotRun string) {
	results := change.Results(before, after, whyNotRun)
	instance.HideInNotes(results, r.secrets(change), change.Namespace)
	r.Entry.Checks.Results = results
	if said := check.Describe(results); said != "" {
		r.node.Say("cluster checks: %s", said)
	}
}

func (r *replacement) secrets(change check.Change) []string {
	secrets := r.deliveredFiles().Secrets()
	for _, pod := range change.Node.Pods {
		if pod != nil {
			secrets = append(secrets, staticpod.Secrets(pod)...)
		}
	}
	return secrets
}

// crashOf returns "" unless the new instance has exited during the checks. Its log then explains more than the failed checks do.
func (r *replacement) crashOf(current *local.Manifest, secrets []string) instance.Failure {
	e, logs := r.Entry, r.node.Logs()
	c, err := staticpod.Container(current.Pod, string(e.Component))
	if err != nil {
		return ""
	}
	if _, restarts, _ := logs.Newest(current.Pod, c.Name, e.Known); restarts <= 0 {
		return ""
	}
	what := "exited during the cluster checks"
	if !e.Component.CarriesAPI() {
		what = "exited once it had become the leader"
	}
	return instance.Failure(string(e.Component) + " " + instance.Explain(what, logs.LastCrash(current.Pod, c.Name), secrets))
}

// rollbackLosesKey asks the guard for encryption keys about the way back. The API server has served with the change by now.
//
// A key that is only listed for reading may go again. No other node writes with it before this change has ended.
func (r *replacement) rollbackLosesKey(current *local.Manifest) bool {
	previous, err := readRevision(r.node, r.Entry.Component, r.Entry.Previous)
	if err != nil {
		return false // The rollback then uses what was staged for it, or says that there is no way back.
	}
	return guard.Change{Component: r.Entry.Component, Before: current.Pod, After: previous.Pod, ReadFile: r.node.ReadFile, Delivered: previous.Files.Data()}.LosesKeyInUse()
}

// recoverCluster follows a rollback, and ends what the failed change has left behind.
func (r *replacement) recoverCluster(ctx context.Context) error {
	if !r.runsChecks() || r.Entry.Checks.Before == nil {
		return nil
	}
	r.disarmNewAlarms(ctx)
	var neighbours check.Report
	r.reviveNeighbours(ctx, &neighbours)
	for _, f := range slices.DeleteFunc(neighbours.Findings, func(f check.Finding) bool { return f.State == check.Passed }) {
		r.node.Say("%s", f.Why)
	}
	r.cleanUpChecks(ctx)
	return ctx.Err()
}

// cleanUpChecks does not fail the change. What it cannot delete does no harm, and the node's next change tries again.
func (r *replacement) cleanUpChecks(ctx context.Context) {
	change, err := r.forChecks()
	if err == nil {
		err = r.node.Checker.CleanUp(ctx, change)
	}
	if err != nil {
		r.node.Say("clean up after the cluster checks: %v", err)
	}
}
