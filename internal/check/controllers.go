package check

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

func namespaces(ctx context.Context, r *run) {
	r.try(ctx, "a new namespace gets its service account", r.inScratch(func(ctx context.Context) error {
		_, err := r.api.CoreV1().ServiceAccounts(r.scratch).Get(ctx, "default", metav1.GetOptions{})
		return err
	}))
	r.try(ctx, "a new namespace gets a CA that verifies the API server", r.inScratch(func(ctx context.Context) error {
		published, err := r.api.CoreV1().ConfigMaps(r.scratch).Get(ctx, trust.RootCAName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return r.connectWithRoots(ctx, []byte(published.Data["ca.crt"]))
	}))
}

// connectWithRoots connects to the API server and trusts only the given CAs. Any HTTP response proves that the TLS handshake
// worked.
func (s *session) connectWithRoots(ctx context.Context, roots []byte) error {
	if _, err := cert.ParseCertsPEM(roots); err != nil {
		return fmt.Errorf("read %s: %w", trust.RootCAName, err)
	}
	api, err := s.clientAs(func(config *rest.Config) {
		config.TLSClientConfig = rest.TLSClientConfig{CAData: roots, ServerName: config.ServerName}
	})
	if err != nil {
		return err
	}
	var status int
	if err := api.Discovery().RESTClient().Get().AbsPath("/livez").Do(ctx).StatusCode(&status).Error(); status == 0 {
		return err
	}
	return nil
}

func workloads(ctx context.Context, r *run) {
	r.tryWorkload(ctx, "Deployment", "deployment", func(ctx context.Context, meta metav1.ObjectMeta, pod corev1.PodTemplateSpec) error {
		spec := appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod}
		return ensure(ctx, r.api.AppsV1().Deployments(r.scratch).Create, &appsv1.Deployment{ObjectMeta: meta, Spec: spec})
	})
	r.tryWorkload(ctx, "Job", "job", func(ctx context.Context, meta metav1.ObjectMeta, pod corev1.PodTemplateSpec) error {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		return ensure(ctx, r.api.BatchV1().Jobs(r.scratch).Create, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Template: pod}})
	})
}

func (r *run) tryWorkload(ctx context.Context, kind, name string, create func(context.Context, metav1.ObjectMeta, corev1.PodTemplateSpec) error) {
	r.try(ctx, "a "+kind+" gets its Pod", r.inScratch(func(ctx context.Context) error {
		if err := create(ctx, metav1.ObjectMeta{Name: name}, gatedTemplate(name)); err != nil {
			return err
		}
		pods, err := r.api.CoreV1().Pods(r.scratch).List(ctx, metav1.ListOptions{LabelSelector: label + "=" + name})
		if err == nil && len(pods.Items) == 0 {
			return errors.New("no Pod has been created")
		}
		return err
	}))
}

// endpoints uses a Service that selects no Pod. Its endpoint objects are therefore empty, but the controllers still create them.
func endpoints(ctx context.Context, r *run) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "service"},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{label: "none"}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
	r.try(ctx, "a Service gets an address and an EndpointSlice", r.inScratch(func(ctx context.Context) error {
		if err := ensure(ctx, r.api.CoreV1().Services(r.scratch).Create, service); err != nil {
			return err
		}
		found, err := r.api.DiscoveryV1().EndpointSlices(r.scratch).List(ctx,
			metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
		if err == nil && len(found.Items) == 0 {
			return errors.New("no EndpointSlice has been created")
		}
		return err
	}))
}

func garbage(ctx context.Context, r *run) {
	configMaps := r.api.CoreV1().ConfigMaps(r.scratch)
	orphan := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name: "orphan", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: types.UID(r.scratch)}},
	}}
	created := false
	r.try(ctx, "an object with no owner left is deleted", r.inScratch(func(ctx context.Context) error {
		if !created {
			if err := ensure(ctx, configMaps.Create, orphan); err != nil {
				return err
			}
			created = true
		}
		if _, err := configMaps.Get(ctx, orphan.Name, metav1.GetOptions{}); err != nil {
			return ignoreNotFound(err)
		}
		return errors.New("the garbage collector has not deleted the object")
	}))
}
