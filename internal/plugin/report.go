package plugin

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func reportCommand(k *connection, version string) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write a support bundle that contains no secrets",
		Long: `Write a gzipped tar with the specs and their status, the state of the control plane's pods, and the operator's pods, logs and
Events. The values of environment variables, patches and inline files are replaced by digests. No Secret or ConfigMap is included,
and the user and the query are removed from URLs. Other flag values, names and addresses are included as they are.`,
		Example: "  kubectl kubeadm report --to report.tar.gz",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			// A part that cannot be read is recorded in the report. But without an operator there is nothing to report.
			manager, err := k.requireManager(cmd.Context())
			if err != nil {
				return err
			}
			if to == "" {
				to = "kubeadm-operator-report-" + time.Now().UTC().Format("20060102-150405") + ".tar.gz"
			}
			b := bundle{}
			add(b, "manager.yaml", manager.Status, nil)
			lease, err := k.managerLease(cmd.Context())
			add(b, "leader.yaml", lease, err)
			add(b, "versions.yaml", versions{version, manager.Spec.Template.Spec.Containers[0].Image}, nil)
			k.addSpecs(cmd.Context(), b)
			k.addOperationTrees(cmd.Context(), b)
			k.addControlPlane(cmd.Context(), b)
			k.addOwnPods(cmd.Context(), b)
			k.addEvents(cmd.Context(), b)
			if err := writeArchive(cmd, to, b); err != nil || to == "-" {
				return err
			}
			cli.Say(cmd, "wrote %s", to)
			return nil
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "the file to create, or - for standard output (default: a name with the current time)")
	return cmd
}

// bundle holds the files of a report, by their paths.
type bundle map[string][]byte

var (
	urlUser  = regexp.MustCompile(`://[^/\s@]*@`)
	urlQuery = regexp.MustCompile(`(://[^\s?]*\?)[^\s"']*`)
)

// addText adds a file, and hides credentials in its URLs. If err is set, it adds NAME.error with the error instead.
func (b bundle) addText(name string, text []byte, err error) {
	if err != nil {
		name = name + ".error"
		text = []byte(err.Error() + "\n")
	}
	b["report/"+name] = urlQuery.ReplaceAll(urlUser.ReplaceAll(text, []byte("://hidden@")), []byte("${1}hidden"))
}

func add[T any](b bundle, name string, value T, err error) {
	text, errText := yaml.Marshal(value)
	b.addText(name, text, cmp.Or(err, errText))
}

// safeMetadata omits the annotations, because kubectl keeps a copy of the spec there, secrets included.
func safeMetadata(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, UID: m.UID, Generation: m.Generation, CreationTimestamp: m.CreationTimestamp}
}

func (k *connection) addSpecs(ctx context.Context, b bundle) {
	objects, err := k.state(ctx)
	if err != nil {
		b.addText("cluster.yaml", nil, err)
		return
	}
	objects.Cluster.ObjectMeta = safeMetadata(objects.Cluster.ObjectMeta)
	objects.Cluster.Spec.ControlPlane = redacted(objects.Cluster.Spec.ControlPlane)
	objects.Cluster.Spec.Pools = redactedPools(objects.Cluster.Spec.Pools)
	add(b, "cluster.yaml", objects.Cluster, nil)
	for _, node := range objects.Nodes {
		node.ObjectMeta = safeMetadata(node.ObjectMeta)
		node.Spec.ControlPlane = redacted(node.Spec.ControlPlane)
		add(b, "nodes/"+node.Name+"/configuration.yaml", node, nil)
	}
}

func (k *connection) addOperationTrees(ctx context.Context, b bundle) {
	operations, err := k.operations(ctx)
	if err != nil {
		b.addText("operations", nil, err)
	}
	for _, object := range operations {
		t, err := k.tree(ctx, object.Name)
		add(b, "operations/"+object.Name+".yaml", t, err)
	}
}

// addControlPlane adds only the status of the mirror pods. Their specs and the components' messages may contain secrets.
func (k *connection) addControlPlane(ctx context.Context, b bundle) {
	survey, err := reconciler.SurveyCluster(ctx, k)
	if err != nil {
		b.addText("kubeadm.yaml", nil, err)
		return
	}
	add(b, "kubeadm.yaml", survey.Kubeadm.Facts, nil)
	for name, mirrors := range survey.Mirrors {
		var node corev1.Node
		err := k.Get(ctx, client.ObjectKey{Name: name}, &node)
		status := corev1.NodeStatus{Conditions: node.Status.Conditions, NodeInfo: node.Status.NodeInfo, Capacity: node.Status.Capacity}
		add(b, "nodes/"+name+"/node.yaml", status, err)
		for component, pod := range mirrors {
			add(b, fmt.Sprintf("nodes/%s/%s.yaml", name, component), withoutMessages(pod.Status), nil)
		}
	}
}

func withoutMessages(status corev1.PodStatus) corev1.PodStatus {
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		for _, ended := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
			if ended != nil {
				ended.Message = ""
			}
		}
	}
	return status
}

// addOwnPods omits the Jobs' results, because the result of an inspection contains the manifests.
func (k *connection) addOwnPods(ctx context.Context, b bundle) {
	var pods corev1.PodList
	ours := client.MatchingLabels{"app.kubernetes.io/name": deploy.Manager}
	if err := k.List(ctx, &pods, client.InNamespace(deploy.Namespace), ours); err != nil {
		b.addText("pods", nil, err)
		return
	}
	for _, pod := range pods.Items {
		add(b, "pods/"+pod.Name+".yaml", withoutMessages(pod.Status), nil)
		log, err := k.podLog(ctx, pod, 5000)
		b.addText("pods/"+pod.Name+".log", log, err)
	}
}

func (k *connection) addEvents(ctx context.Context, b bundle) {
	selectors := map[string]client.MatchingFields{deploy.Namespace: {}, metav1.NamespaceDefault: {"reportingComponent": deploy.Manager}}
	for namespace, selector := range selectors {
		var events corev1.EventList
		err := k.List(ctx, &events, client.InNamespace(namespace), selector)
		var text []byte
		for _, e := range events.Items {
			text = fmt.Appendf(text, "%s %s %s/%s %s: %s\n",
				e.CreationTimestamp.UTC().Format(time.RFC3339), e.Type, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message)
		}
		b.addText("events/"+namespace+".txt", text, err)
	}
}
