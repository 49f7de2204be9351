package manifestwriter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func (h *Host) kubeletConfig() (*kubelet.File, error) {
	data, err := h.readFile(kubelet.ConfigFile)
	if err != nil {
		return nil, err
	}
	f, err := kubelet.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", kubelet.ConfigFile, err)
	}
	return f, nil
}

// prepareKubelet returns the files that a request would write, if its outcome is Passed. It writes nothing.
func (h *Host) prepareKubelet(ctx context.Context, j *journal, request plan.Request) (files map[string][]byte, result plan.Result) {
	result = plan.NewResult(request.ID, plan.Passed, "")
	config, err := h.kubeletConfig()
	switch command := request.Command; {
	case err != nil:
	case command == nil:
		files, err = configureKubelet(config, j, request, &result)
	case command.UpgradeKubelet != nil:
		files, err = h.swapKubelet(ctx, request)
		result.Message = fmt.Sprintf("%s becomes %s", request.Kubelet.Program, command.UpgradeKubelet.Version)
	default:
		files, result.Message, err = h.kubeletChores(config, request)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if info, errStat := h.machine.Disk.Lstat(h.path(name)); errStat == nil && !info.Mode().IsRegular() {
			err = cmp.Or(err, fmt.Errorf("%s is a symbolic link, which a write would replace: put the file itself there", path.Base(name)))
		}
	}
	if err == nil && len(files) > 0 && request.RestartsKubelet() && verifies(request.Wait) {
		_, err = h.runningKubelet()
	}
	switch {
	case err != nil:
		result.Outcome, result.Message = v1alpha1.OutcomeRefused, err.Error()
	case len(files) == 0:
		result.Outcome, result.Message = v1alpha1.OutcomeUnchanged, "the kubelet's files need no change"
	}
	return files, result
}

func (h *Host) runningKubelet() (args []string, err error) {
	if _, args = h.machine.Processes.Kubelet(); args == nil {
		return nil, errors.New("no kubelet is found that init has started, so nothing would start it again")
	}
	if _, values := kubelet.WithoutFlags(args, []string{"config"}); path.Clean(values["config"]) != kubelet.ConfigFile {
		return nil, fmt.Errorf("the kubelet does not run with --config=%s, as kubeadm's does", kubelet.ConfigFile)
	}
	return args, nil
}

func configureKubelet(config *kubelet.File, j *journal, request plan.Request, result *plan.Result) (map[string][]byte, error) {
	text, drift, err := config.Edit(request.Kubelet.Config)
	if err != nil || len(drift) == 0 {
		return nil, err
	}
	result.Message = plan.Shorten(effective.Describe(drift), 1000)
	result.SetDrift(drift)
	var objections []guard.Objection
	for _, d := range drift {
		if request.Kubelet.Fresh && slices.Contains(j.KubeletOwn, d.Field) && !slices.Contains(request.Kubelet.Own, d.Field) {
			objections = append(objections, guard.Objection{Guard: v1alpha1.GuardAdoptedRemoval, Message: fmt.Sprintf(
				"it would lose what a NodeConfiguration had set that has since been deleted (%s): set that in the new one", d)})
		}
	}
	return map[string][]byte{kubelet.ConfigFile: text}, cmp.Or(kubelet.CheckDrift(drift), guard.Refuse(objections, request.Change, request.Waived))
}

func (h *Host) kubeletChores(config *kubelet.File, request plan.Request) (map[string][]byte, string, error) {
	release, err := kubeadm.ReleaseOf(string(request.Command.UpgradeComponent.Version))
	if err != nil {
		return nil, "", err
	}
	node := kubelet.Node{Config: config, Socket: request.Kubelet.Socket}
	node.Flags, err = h.readFile(kubelet.FlagsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	node.Instance, err = h.readFile(kubelet.InstanceFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	_, err = h.machine.Disk.Stat(h.path("/sys/fs/cgroup/cgroup.controllers"))
	node.CgroupV1 = err != nil
	files, done, err := node.Chores(release)
	return files, strings.Join(done, "; "), err
}

// swapKubelet runs in the image that has the new program, and tries that with the flags of the one that runs.
func (h *Host) swapKubelet(ctx context.Context, request plan.Request) (map[string][]byte, error) {
	program, version := request.Kubelet.Program, request.Command.UpgradeKubelet.Version
	release, errRelease := kubeadm.ReleaseOf(string(version))
	args, err := h.runningKubelet()
	if err := cmp.Or(errRelease, err); err != nil {
		return nil, err
	}
	if path.IsAbs(args[0]) && args[0] != program {
		return nil, fmt.Errorf("the kubelet runs as %s, not %s: set spec.kubelet.upgrade.path", args[0], program)
	}
	source, err := h.machine.Processes.LookPath("kubelet")
	if err != nil {
		source = "/kubelet"
	}
	data, err := h.machine.Disk.ReadFile(source)
	if err != nil {
		return nil, errors.New("the image has no kubelet, on its PATH or as /kubelet")
	}
	removed := release.RemovedKubeletFlags
	if text, _ := h.readFile(kubelet.FlagsFile); request.DryRun { // the chores are yet to come, and edit no other file
		removed = slices.DeleteFunc(slices.Clone(removed), func(name string) bool { return !bytes.Contains(text, []byte("--"+name)) })
	}
	flags, _ := kubelet.WithoutFlags(args[1:], removed)
	output, err := h.machine.Processes.Run(ctx, source, append(flags, "--version")...)
	lines := strings.Split(string(bytes.TrimSpace(output)), "\n")
	last := plan.Shorten(lines[len(lines)-1], 500)
	if err != nil {
		return nil, fmt.Errorf("the image's kubelet does not take this node's flags (%w): %s", err, last)
	}
	if !kubeadm.Number(strings.TrimPrefix(last, "Kubernetes ")).EqualTo(kubeadm.Number(version)) {
		return nil, fmt.Errorf("the image's kubelet is %s, not %s", last, version)
	}
	target := path.Join(plan.ProgramsDir, path.Base(program))
	if _, err := h.machine.Disk.Stat(h.path(target)); err != nil {
		return nil, fmt.Errorf("there is no %s: set spec.kubelet.upgrade.path", program)
	}
	if h.holds(h.path(target), effective.FileDigest(data)) {
		return nil, nil
	}
	if free, _, err := h.machine.Disk.Space(h.path(plan.ProgramsDir)); err == nil && free < int64(len(data)) {
		return nil, fmt.Errorf("the kubelet takes %d MiB, and the disk under %s has %d MiB free", len(data)>>20, path.Dir(program), free>>20)
	}
	return map[string][]byte{target: data}, nil
}

func (h *Host) checkKubelet(ctx context.Context, request plan.Request) plan.Result {
	j, err := h.readJournal()
	if err != nil {
		return plan.NewResult(request.ID, v1alpha1.OutcomeRefused, err.Error())
	}
	request.Wait = plan.Wait{} // a check of the config has no hostPID
	_, result := h.prepareKubelet(ctx, j, request)
	switch {
	case !h.held():
	case request.Command != nil:
		result.Outcome, result.Message = v1alpha1.OutcomeRefused, "a real run would wait here: "+heldMessage
	case result.Outcome == plan.Passed:
		result.Outcome = v1alpha1.OutcomeHeld
	}
	return result
}
