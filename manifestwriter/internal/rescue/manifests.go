package rescue

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/writer"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// failure describes a component's failure, and quotes its log.
func (p *pod) failure(component v1alpha1.Component) string {
	what := fmt.Sprintf("%s has been failing for more than %s", component, p.After)
	m, c := p.manifests[component], p.container(component)
	if m.Pod == nil || c == nil {
		return what + ", and its manifest cannot be read"
	}
	secrets := append(staticpod.Secrets(m.Pod), m.Files.Secrets()...)
	return instance.Explain(what, p.node.LastWords(component, m.Pod, c), secrets)
}

// finishChange does the work of a recovery pod that has not started, or that a change by `node apply` never had.
func (p *pod) finishChange(context.Context) *remedy {
	open, renewal := p.unfinished.StaticPod, p.unfinished.Certificates
	failing := slices.ContainsFunc(watched, func(component v1alpha1.Component) bool { return p.watches[component].failingFor(p.After) })
	r := &remedy{name: v1alpha1.RemedyFinishChange, cause: "a change of " + p.unfinished.Unfinished() + " was interrupted"}
	switch {
	// No other writer is going to finish the pod's own change, which may have left a temporary pod behind.
	case open != nil && open.Component.CarriesAPI() && (strings.HasPrefix(open.ID, idPrefix) || p.watches[open.Component].failingFor(p.After)):
		r.component = open.Component
		r.about = open.ID
	case renewal != nil && open == nil && failing:
		r.about = renewal.ID
	default:
		return nil
	}
	r.run = func(ctx context.Context, j *transaction.Journal, id string) (plan.Result, error) {
		defer p.forget()
		if r.component == "" {
			_, err := certificates.Resume(ctx, p.node, j, plan.Wait{})
			return resultOf(id, "installed the remaining certificates and keys", err)
		}
		err := writer.ResumeStaticPod(ctx, p.node, j)
		result, ended := j.Result(r.about)
		if !ended {
			return resultOf(id, "dropped the change, which had not been written", err)
		}
		if result.Outcome == v1alpha1.OutcomeRolledBack {
			return resultOf(id, "rolled the change back: "+result.Message, err)
		}
		return result, err
	}
	return r
}

// restoreManifest is for a manifest or a file that differs from the last verified one.
func (p *pod) restoreManifest(component v1alpha1.Component) *remedy {
	w, good := p.watches[component], p.lastVerified(component)
	if !w.failingFor(p.After) || good == nil || p.isVerified(component) {
		return nil
	}
	return &remedy{
		name: v1alpha1.RemedyRestoreManifest, component: component, about: w.last.state,
		cause: "the manifest of " + string(component) + " or one of its files was edited, and " + p.failure(component),
		run:   p.reinstate(component, good, "the last good manifest", p.record.Served[component]),
	}
}

// undoChange is for a change that passed its verification, but makes the component crash later.
func (p *pod) undoChange(component v1alpha1.Component) *remedy {
	w, all := p.watches[component], p.record.Verified[component]
	if !p.failsByItself(component) || !p.isVerified(component) || len(all) < 2 || !p.isRecent(all[len(all)-1]) {
		return nil
	}
	// If going back has not helped, the changes are not the cause.
	if slices.ContainsFunc(p.record.Actions, func(a v1alpha1.RescueAction) bool {
		return a.Remedy == v1alpha1.RemedyUndoChange && a.Component == component && a.Time.After(all[len(all)-1].Time) &&
			(a.Outcome == v1alpha1.OutcomeFailed || a.Outcome == v1alpha1.OutcomeRolledBack) && !lackedRoom(a.Message)
	}) {
		return nil
	}
	earlier := all[len(all)-2].manifest(component)
	minorOf := func(m *local.Manifest) uint {
		return kubeadm.Number(kubeadm.ImageVersion(staticpod.Image(m.Pod, string(component)))).Minor()
	}
	// The newer version has run, so it may have stored data that the earlier one cannot read.
	if minorOf(earlier) != minorOf(p.manifests[component]) {
		return nil
	}
	goBack := p.reinstate(component, earlier, "the manifest from before that change", true)
	return &remedy{
		name: v1alpha1.RemedyUndoChange, component: component,
		// If somebody makes the same change again, that is a new cause.
		about: w.last.state + "/" + strconv.FormatInt(all[len(all)-1].Time.Unix(), 10),
		cause: string(component) + " was changed within the last hour, and " + p.failure(component),
		run: func(ctx context.Context, j *transaction.Journal, id string) (plan.Result, error) {
			result, err := goBack(ctx, j, id)
			// Forget the change at once, because a writer may make it again before the pod has looked at the node.
			if result.Outcome == v1alpha1.OutcomeApplied {
				p.record.Verified[component] = all[:len(all)-1]
			}
			return result, err
		},
	}
}

// failsByItself reports whether a component keeps crashing for a cause on this node. The pod cannot see an external etcd, so it
// never knows that of an API server which has one.
func (p *pod) failsByItself(component v1alpha1.Component) bool {
	w := p.watches[component]
	return w.failingFor(p.After) && w.keepsCrashing() && !p.hasExternalEtcd()
}

// reinstate returns the work of a remedy that writes an earlier manifest. served is true if the component has been healthy with
// the manifest that is in place.
func (p *pod) reinstate(
	component v1alpha1.Component, earlier *local.Manifest, name string, served bool,
) func(context.Context, *transaction.Journal, string) (plan.Result, error) {
	return func(ctx context.Context, j *transaction.Journal, id string) (plan.Result, error) {
		result, err := staticpods.Reinstate(ctx, p.node, j, id, staticpods.Earlier{
			Component: component, Down: true, Wait: wait(),
			Find: func(*local.Manifest) (*local.Manifest, string, error) { return earlier, name, nil },
			Check: func(current, next *local.Manifest) error {
				if err := p.checkReturn(component, current, next, served); err != nil {
					return fmt.Errorf("%s was not restored, because that is not safe: %w. Run `%s node diagnose` on the node",
						name, err, plan.RescueProgram)
				}
				return nil
			},
		})
		if err != nil {
			return result, err
		}
		return j.Decide(result), nil
	}
}

// checkReturn runs the guards. Most of them protect values on which the cluster has come to depend. That cannot have happened with
// a manifest that has never served, so for such a manifest only the guards of keys and CAs count.
func (p *pod) checkReturn(component v1alpha1.Component, current, next *local.Manifest, served bool) error {
	if component == etcd {
		if err := p.checkEtcdData(current, next); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(current.Files)) {
		if !hasEveryPEMBlock(next.Files[name].Data, current.Files[name].Data) {
			return fmt.Errorf("%s would lose a certificate or a key", name)
		}
	}
	if !served && current.Pod != nil {
		current = p.withoutMissingFiles(component, current, next)
	}
	objections, err := staticpods.RestoreObjections(p.node, component, current, next)
	objections = slices.DeleteFunc(objections, func(o guard.Objection) bool {
		return !served && o.Guard != v1alpha1.GuardEncryption && o.Guard != v1alpha1.GuardCredentials
	})
	if err == nil && len(objections) > 0 {
		err = errors.New(objections[0].Message)
	}
	return err
}

// checkEtcdData looks for signs that somebody is working on etcd's data, which the pod cannot see. With an empty data directory,
// the earlier manifest could found a new cluster.
func (p *pod) checkEtcdData(current, next *local.Manifest) error {
	earlier, err := staticpod.Container(next.Pod, string(etcd))
	if err != nil {
		return err
	}
	var member *corev1.Container
	if current.Pod != nil {
		member, _ = staticpod.Container(current.Pod, string(etcd))
	}
	differs := func(flag string) bool { return staticpod.FlagValue(member, flag) != staticpod.FlagValue(earlier, flag) }
	switch {
	case member == nil && len(p.record.Peers) > 0 && len(plan.InitialCluster(earlier)) <= 1:
		return errors.New("the edited manifest cannot be read, and the earlier one would found a new cluster if etcd's data has been removed")
	case member == nil:
	case kubeadm.EtcdDataDir(current.Pod) != kubeadm.EtcdDataDir(next.Pod):
		return errors.New("etcd's data directory has changed, and the data may have been moved")
	case differs("initial-cluster") || differs("initial-cluster-state") || guard.ForcesNewCluster(member):
		return errors.New("the flags that list etcd's members have changed, so somebody may be replacing a member or restoring the data")
	}
	return nil
}

func hasEveryPEMBlock(file, of []byte) bool {
	for block, rest := pem.Decode(of); block != nil; block, rest = pem.Decode(rest) {
		if !bytes.Contains(bytes.Join(bytes.Fields(file), nil), bytes.Join(bytes.Fields(pem.EncodeToMemory(block)), nil)) {
			return false
		}
	}
	return true
}

// withoutMissingFiles returns the manifest without the changes that name a file which does not exist. A mistyped path holds no key
// that could be lost.
func (p *pod) withoutMissingFiles(component v1alpha1.Component, current, good *local.Manifest) *local.Manifest {
	corrected := *current
	corrected.Pod = current.Pod.DeepCopy()
	c, errCurrent := staticpod.Container(corrected.Pod, string(component))
	goodContainer, errGood := staticpod.Container(good.Pod, string(component))
	if errCurrent != nil || errGood != nil {
		return current
	}
	for _, flag := range staticpod.Flags(c) {
		if slices.ContainsFunc(kubeadm.FilesRead(flag), func(file string) bool { return p.node.Lacks(corrected.Pod, c, file) }) {
			staticpod.SetFlag(c, flag.Name, staticpod.FlagValues(goodContainer, flag.Name))
		}
	}
	return &corrected
}

// stopOldProcess is for a kubelet that has not reached an API server since it started. Such a kubelet ends no pod, so the process
// of a bad manifest can keep its port after the manifest has been restored.
func (p *pod) stopOldProcess(component v1alpha1.Component) *remedy {
	w, m := p.watches[component], p.manifests[component]
	if !w.failingFor(p.After) || !p.isVerified(component) {
		return nil
	}
	// The kubelet expands variables, so the process of such a manifest never has the same command line.
	if c := p.container(component); strings.Contains(strings.Join(slices.Concat(c.Command, c.Args), " "), "$(") {
		return nil
	}
	old := slices.DeleteFunc(p.node.ProcessesOf(component), m.Runs)
	if len(old) == 0 && !p.kubeletIgnoredRestore(component) {
		return nil
	}
	return &remedy{
		name: v1alpha1.RemedyStopOldProcess, component: component, about: w.last.state,
		cause: "the kubelet has not stopped the " + string(component) + " of an earlier manifest, which does not work",
		run: func(_ context.Context, _ *transaction.Journal, id string) (plan.Result, error) {
			defer p.forget()
			return resultOf(id, "restarted the kubelet, and stopped that process", p.killWithKubelet(old))
		},
	}
}

// kubeletIgnoredRestore reports whether the last action has restored the component's manifest, and the kubelet has not started
// it. The pod of the bad manifest may be crashing, and so have no process for most of the time.
func (p *pod) kubeletIgnoredRestore(component v1alpha1.Component) bool {
	actions := p.record.Actions
	return len(actions) > 0 && actions[len(actions)-1].Component == component &&
		strings.Contains(actions[len(actions)-1].Message, instance.NotStarted)
}

// killWithKubelet restarts the kubelet first, because it would otherwise start the processes again.
func (p *pod) killWithKubelet(processes []machine.Process) error {
	err := p.node.KillKubelet()
	for _, process := range processes {
		err = errors.Join(err, p.node.Kill(process.PID))
	}
	return err
}
