package nodejob

import (
	"cmp"
	"path"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

// WriterPod returns a Pod like that of a writer on the node. A rehearsal checks that the new API server would admit it.
func (t Template) WriterPod(node *corev1.Node) corev1.Pod {
	request := &plan.Request{ID: "write"}
	request.Target.Component = v1alpha1.ComponentAPIServer
	template := t.writer(node, request, time.Time{}).Spec.Template
	template.Namespace = t.Namespace
	template.Name = request.ID
	return corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

// rehearsal returns the Job of a rehearsal, or nil if the request does not say what to run.
func (t Template) rehearsal(node *corev1.Node, request *plan.Request, now time.Time) *batchv1.Job {
	name, component, etcdImage := request.ID, request.Target.Component, request.Rehearsal.EtcdImage
	set, err := rehearsal.SetFor(component, cmp.Or(request.Rehearsal.Candidate, &corev1.Pod{}), effective.FilePaths(request.Target.Settings))
	if err != nil {
		return nil
	}
	labels := map[string]string{KindLabel: kindRehearsal, ComponentLabel: string(component)}
	job := t.job(name, node, now, labels, "--stage", rehearsal.Dir, "--plan", "/plan/"+requestKey)
	// The volume names are long so that they do not collide with the names of the component's own volumes.
	scratch := mountScratch(job)
	mountHost(job, rehearsal.Scratch+"-node", kubeadm.Dir, corev1.HostPathDirectory, true)
	mountRequest(job, rehearsal.Scratch+"-plan")

	pod := &job.Spec.Template.Spec
	stage := pod.Containers[0]
	stage.Name = "stage"
	stage.Resources = memoryLimit("256Mi")
	pod.InitContainers = []corev1.Container{stage}
	if etcdImage != "" {
		etcd := throwawayEtcd(etcdImage, stage, scratch)
		etcd.Resources = memoryLimit("512Mi")
		pod.InitContainers = []corev1.Container{etcd, stage}
	}

	run := componentContainer(set, component, stage, "--rehearse", rehearsal.Dir)
	run.Resources = memoryLimit("1Gi")
	run.VolumeMounts = append(run.VolumeMounts, scratch)
	pod.Containers = []corev1.Container{run}
	pod.Volumes = append(pod.Volumes, set.Volumes...)
	// Without a priority, the rehearsal is evicted first when memory runs short.
	pod.PriorityClassName = ""
	return job
}

// throwawayEtcd returns a sidecar container with the same rights as stage.
func throwawayEtcd(image string, stage corev1.Container, mounts ...corev1.VolumeMount) corev1.Container {
	return corev1.Container{
		Name: "etcd", Image: image, ImagePullPolicy: corev1.PullIfNotPresent, Command: rehearsal.EtcdCommand(), WorkingDir: rehearsal.Dir,
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways), VolumeMounts: mounts, SecurityContext: stage.SecurityContext,
	}
}

// componentContainer returns the container that runs the operator's binary in a component's image, after stage has copied it.
func componentContainer(set rehearsal.Set, component v1alpha1.Component, stage corev1.Container, args ...string) corev1.Container {
	run := *set.Container.DeepCopy()
	run.Name = "node"
	run.SecurityContext = stage.SecurityContext.DeepCopy()
	run.Command = append([]string{path.Join(rehearsal.Dir, rehearsal.Program), "node", "job"}, args...)
	if component == v1alpha1.ComponentAPIServer {
		// The kube-apiserver binary has this file capability, and cannot be executed unless the container has it too.
		run.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	}
	return run
}

// mountScratch mounts an in-memory directory and returns the mount. It must be called before the Job gets any other mount.
func mountScratch(job *batchv1.Job) corev1.VolumeMount {
	mount(job, rehearsal.Scratch, rehearsal.Dir, false, corev1.VolumeSource{
		EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
	})
	return job.Spec.Template.Spec.Containers[0].VolumeMounts[0]
}

// runInImage makes a Job run the operator's binary in another image. The Job must not have any mount yet.
func runInImage(job *batchv1.Job, image string) {
	mountScratch(job)
	pod := &job.Spec.Template.Spec
	run, stage := &pod.Containers[0], *pod.Containers[0].DeepCopy()
	stage.Name = "stage"
	stage.Args = []string{"node", "job", "--stage", rehearsal.Dir}
	pod.InitContainers = []corev1.Container{stage}
	run.Image = image
	run.ImagePullPolicy = corev1.PullIfNotPresent
	run.Command = []string{path.Join(rehearsal.Dir, rehearsal.Program)}
}

// memoryLimit sets an explicit request of zero, because Kubernetes would otherwise use the limit as the request.
func memoryLimit(amount string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("0")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(amount)},
	}
}
