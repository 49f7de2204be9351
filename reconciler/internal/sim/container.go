package sim

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/job"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memdisk"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/timeline"
)

// container runs the operator's real code for a Job, or for one of its static pods.
type container struct {
	n *node
	// request is nil for an inspection and for a static pod.
	request *plan.Request
	name    string
	image   string
	hostPID bool
	// seesProcesses is true if the container has mounted the node's /proc.
	seesProcesses                            bool
	isRecoveryPod, isRestorePod, isRescuePod bool

	process *timeline.Process
	view    *memdisk.View
	cancel  context.CancelFunc
	// exited tells the kubelet that the container has ended.
	exited func(code int32, message string)
	// working is true until the container has ended. For a static pod, it is true until nothing is left to do.
	working bool
	// quietPolls counts how many times in a row the container has slept while nothing changed on the node.
	quietPolls int
	watch      writerWatch
	// lastWritten is the last file of a backup that the container has written to.
	lastWritten string
	// throwaway is the etcd that runs beside the container while it verifies a backup.
	throwaway *etcdCluster
}

func (n *node) startContainer(pod *corev1.Pod, request *plan.Request, exited func(int32, string)) *container {
	spec := pod.Spec.Containers[0]
	c := &container{n: n, request: request, name: pod.Name, image: spec.Image, hostPID: pod.Spec.HostPID, exited: exited, working: true}
	c.isRecoveryPod = slices.Contains(spec.Args, "--guard")
	c.isRestorePod = slices.Contains(spec.Args, "--restore")
	c.isRescuePod = slices.Contains(spec.Args, "--rescue-after="+v1alpha1.DefaultRescueAfter.String())
	c.seesProcesses = slices.Contains(spec.Args, "--processes")
	c.view = &memdisk.View{Mounts: n.mounts(pod), Before: c.beforeAccess}
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.Background())
	c.watchFromStart()
	c.process = n.w.line.Go(func() {
		answer, err := c.run(ctx, spec.Args)
		c.working = false
		switch static := c.isRecoveryPod || c.isRestorePod || c.isRescuePod; {
		case err != nil && !static, err != nil && ctx.Err() == nil:
			c.end(1, err.Error())
		case err == nil && static:
			c.finished(nil)
		case err == nil:
			c.finished(answer)
			c.end(0, string(answer))
		}
	})
	return c
}

// mounts gives the container the host paths that its pod names, and nothing else of the node.
func (n *node) mounts(pod *corev1.Pod) []memdisk.Mount {
	own := memdisk.New(n.now)
	own.Put("/kubelet", []byte(kubeadm.ImageVersion(pod.Spec.Containers[0].Image)))
	mounts := []memdisk.Mount{{At: "/", Disk: own}}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if container.Name == "node" && !slices.Contains(container.Args, "job") {
			continue // This container runs the component that is rehearsed, and not the operator's code.
		}
		for _, mount := range container.VolumeMounts {
			at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			if host := pod.Spec.Volumes[at].HostPath; host != nil {
				if ptr.Deref(host.Type, "") == corev1.HostPathDirectoryOrCreate {
					n.disk.PutDirectory(host.Path)
				}
				mounts = append(mounts, memdisk.Mount{At: mount.MountPath, Disk: n.disk, Source: host.Path, ReadOnly: mount.ReadOnly})
			}
		}
	}
	return mounts
}

// run does what `kubeadm-operator node job` does with those arguments.
func (c *container) run(ctx context.Context, args []string) ([]byte, error) {
	host := manifestwriter.NewHostOn(c.machine(), c).WithChecker(checker{c})
	switch {
	case c.isRecoveryPod:
		return nil, host.Guard(ctx)
	case c.isRestorePod:
		_, err := host.RunEtcdRestore(ctx)
		return nil, err
	case c.isRescuePod:
		return nil, host.Rescue(ctx, manifestwriter.RescueSettings{After: v1alpha1.DefaultRescueAfter, Program: "/kubelet"})
	case c.request == nil:
		var files []string
		for _, arg := range args {
			if file, found := strings.CutPrefix(arg, "--file="); found {
				files = append(files, file)
			}
		}
		return job.InspectionPage(ctx, host, files, must(strconv.Atoi(args[slices.Index(args, "--page")+1])))
	case c.request.Rehearsal != nil:
		return c.rehearse(host)
	case c.request.Backup != nil && c.request.Backup.Step == plan.BackupVerify:
		return c.verifyBackup(ctx, host)
	}
	return job.CarryOut(ctx, host, *c.request, c.rewriteSecrets, c)
}

// rehearse sets the rehearsal up with the real code. It does not run the component: the component's fate decides the result.
func (c *container) rehearse(host *manifestwriter.Host) ([]byte, error) {
	script, err := host.SetUpRehearsal(*c.request, rehearsal.Dir)
	if err != nil {
		return nil, err
	}
	if script.Result != nil {
		if script.Result.Outcome == v1alpha1.OutcomeRefused {
			c.n.w.count("outcome", "rehearsal failed")
		}
		return script.Result.Encode()
	}
	c.process.Sleep(c.n.w.between(time.Second, 4*time.Second))
	candidate := &manifest{pod: &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{*script.After}}}}
	read := func(name string) []byte {
		if data := c.view.Mounts[0].Disk.Get(path.Join(rehearsal.Dir, rehearsal.CopiesDir, name)); data != nil {
			return data
		}
		return c.n.disk.Get(name)
	}
	if fateOf(candidate, read) == refused {
		c.n.w.count("outcome", "rehearsal failed")
		return plan.NewResult(c.request.ID, v1alpha1.OutcomeRefused, "a setting is not valid").Encode()
	}
	result := plan.NewResult(c.request.ID, plan.Passed, "it has started")
	result.RehearsedInFull = script.Component == apiServer && script.FlagsOnly == ""
	return result.Encode()
}

// Write receives the container's log. It adds each line to the trace, and checks the line for secrets.
func (c *container) Write(line []byte) (int, error) {
	c.process.Check()
	who := "job"
	if c.isRecoveryPod {
		who = "recovery pod"
		c.n.w.judge.recovered = time.Now()
	} else if c.isRestorePod {
		who = "restore pod"
	} else if c.isRescuePod {
		who = "rescue pod"
	}
	c.n.w.note(c.n.name, "%s: %s", who, bytes.TrimSpace(line))
	// If a full disk kept a result out of the journal, the next writer may roll that change back. Only its log says so.
	c.n.w.judge.rolledBack = c.n.w.judge.rolledBack || bytes.Contains(line, []byte(": rolled back to backup"))
	c.n.w.checkShown("the log of "+c.name, string(line))
	return len(line), nil
}

func (c *container) beforeAccess(access memdisk.Access, name string) {
	c.process.Check()
	confirms := c.request != nil && c.request.Confirm != nil
	if access == memdisk.Read || !c.writes() && !confirms && !c.isRestorePod && !c.isRescuePod && !strings.HasPrefix(name, plan.BackupsDir) {
		return
	}
	// An archive takes about a hundred writes. They count as one step, or hardly any fault would hit the steps after them.
	if access == memdisk.Write && strings.HasPrefix(name, plan.BackupsDir) {
		if name == c.lastWritten {
			return
		}
		c.lastWritten = name
	}
	if access == memdisk.Sync {
		c.process.Sleep(c.n.w.between(time.Millisecond, 20*time.Millisecond))
	}
	c.n.w.beforeStep(diskWrite, c.n)
	c.process.Check()
	switch {
	case c.isRestorePod:
		c.beforeRestoreStep()
	case c.isRescuePod:
		if access == memdisk.Replace && inUse(name) {
			c.n.beforeRescueReplaces(name)
		}
	case access == memdisk.Replace:
		c.beforeReplacing(name)
	}
}

// writes reports whether the container is a writer. Inspections, rehearsals, dry runs and confirmations are not writers. Of the
// Jobs that work on backups, only the one that saves a backup is a writer. The restore pod and the rescue pod have
// checks of their own.
func (c *container) writes() bool {
	r := c.request
	return c.isRecoveryPod || r != nil && !r.DryRun && r.Rehearsal == nil && r.Confirm == nil && r.Rescue == nil &&
		(r.Backup == nil || r.Backup.Step == plan.BackupSave)
}

// terminate models SIGTERM. Like kill, it may be called on a nil container.
func (c *container) terminate() {
	if c != nil {
		c.cancel()
	}
}

// kill ends the container without telling the kubelet.
func (c *container) kill() {
	if c != nil {
		c.working = false
		c.process.Kill()
		c.cancel()
		c.view.Unlock()
		if box := c.n.mailbox; box != nil && box.owner == c {
			box.Close()
		}
	}
}

func (c *container) end(code int32, message string) {
	c.kill()
	if code != 0 {
		c.n.w.note(c.n.name, "%s ends with code %d: %s", c.name, code, message)
	}
	c.exited(code, message)
}

// writers returns the containers that may still change the node.
func (n *node) writers() (found []*container) {
	for _, j := range n.jobs {
		if c := j.container; c != nil && c.working && c.writes() {
			found = append(found, c)
		}
	}
	for _, s := range n.podSlots {
		if c := s.container(); c != nil && c.working && c.writes() && !n.trialIsHeld() {
			found = append(found, c)
		}
	}
	return found
}
