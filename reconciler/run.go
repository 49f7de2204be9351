// Package reconciler runs the controllers.
package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/addons"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

const (
	name = "kubeadm-operator"
	// passTimeout ends a pass that hangs on a connection to an API server that has gone.
	passTimeout  = 20 * time.Second
	addonTimeout = 2 * time.Minute
	jobPatience  = 3 * time.Second
)

// Options says where the manager runs.
type Options struct {
	// Namespace and PodName name the manager's own Pod. Jobs run its image, with its pull secrets, in its namespace.
	Namespace, PodName string
	// MetricsAddress, if set, is where /metrics is served.
	MetricsAddress string
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme),
		discoveryv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// Run runs the controllers until ctx ends. It outlives any outage of the API server.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	live, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	self := &corev1.Pod{}
	if err := live.Get(ctx, client.ObjectKey{Namespace: options.Namespace, Name: options.PodName}, self); err != nil {
		return fmt.Errorf("read the manager's own Pod: %w", err)
	}
	watches, err := watched(options.Namespace)
	if err != nil {
		return err
	}
	// Its own metrics server would end the manager over a port that is taken.
	mgr, err := manager.New(config, manager.Options{Scheme: scheme, Cache: watches, Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	leader, err := newLease(config, options)
	if err != nil {
		return err
	}
	l := &loop.Loop{
		Client: live, Events: mgr.GetEventRecorder(name), Clock: clock.RealClock{}, Self: self, JobPatience: jobPatience,
		Refusals: nodejob.Refusals{}, Metrics: metrics.New(), Balancer: rollout.Balancer{Served: rollout.ServedCertificate},
	}
	if l.API, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	l.Logs = probation.NewLogReader(config, self, loop.ManagerContainer(self).Name)
	if err := errors.Join(mgr.Add(leader), register(mgr, leader, l), registerAddons(mgr, leader, &addons.Controller{Client: live, Config: config, Events: l.Events, Namespace: options.Namespace})); err != nil {
		return err
	}
	if options.MetricsAddress != "" {
		go l.Metrics.Serve(ctx, options.MetricsAddress)
	}
	return mgr.Start(ctx)
}

// watched keeps the caches, which only wake the loop, from growing with the cluster.
func watched(namespace string) (cache.Options, error) {
	controlPlane, errNodes := labels.Parse(nodeconfiguration.RoleLabel)
	jobs, errJobs := labels.Parse(nodejob.KindLabel)
	sources, errSources := labels.Parse("!" + nodejob.KindLabel + ",!" + nodeconfiguration.RecordLabel)
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}: {Label: controlPlane},
			&corev1.Pod{}: {Namespaces: map[string]cache.Config{
				metav1.NamespaceSystem: {LabelSelector: labels.SelectorFromSet(labels.Set(nodeconfiguration.MirrorLabels))},
				namespace:              {LabelSelector: jobs},
			}},
			&corev1.Secret{}: {Namespaces: map[string]cache.Config{namespace: {LabelSelector: sources}}},
			&corev1.ConfigMap{}: {Namespaces: map[string]cache.Config{
				metav1.NamespaceSystem: {FieldSelector: fields.OneTermEqualSelector("metadata.name", kubeadm.ConfigMapName)},
				namespace:              {},
			}},
		},
	}, errors.Join(errNodes, errJobs, errSources)
}

func register(mgr manager.Manager, leader *lease, l *loop.Loop) error {
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: v1alpha1.ClusterName}}}
	})
	edited := builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	notHeartbeat := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, now := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
		return was.UID != now.UID || nodeconfiguration.Ready(was) != nodeconfiguration.Ready(now)
	}})
	return builder.ControllerManagedBy(mgr).
		Named(name).
		WithOptions(retrying(loop.WhileBusy)).
		Watches(&v1alpha1.ClusterConfiguration{}, wake, edited).
		WatchesMetadata(&v1alpha1.NodeConfiguration{}, wake, edited).
		WatchesMetadata(&v1alpha1.Operation{}, wake, edited).
		WatchesMetadata(&v1alpha1.RuntimeTaskGroup{}, wake, edited).
		WatchesMetadata(&v1alpha1.RuntimeTask{}, wake, edited).
		Watches(&corev1.Node{}, wake, notHeartbeat).
		Watches(&corev1.Pod{}, wake).
		Watches(&corev1.ConfigMap{}, wake).
		Watches(&corev1.Secret{}, wake).
		WatchesRawSource(source.Channel(leader.gained, wake)).
		Complete(leading(leader, passTimeout, func(ctx context.Context, _ string) (time.Duration, error) { return l.Pass(ctx) }))
}

func registerAddons(mgr manager.Manager, leader *lease, c *addons.Controller) error {
	users := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, source client.Object) (requests []reconcile.Request) {
		var all v1alpha1.AddonList
		_ = mgr.GetCache().List(ctx, &all) // each is looked at again in any case
		for _, a := range all.Items {
			if a.Spec.Source != nil && a.Spec.Source.ConfigMapRef.Name == source.GetName() {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: a.Name}})
			}
		}
		return requests
	})
	return builder.ControllerManagedBy(mgr).
		WithOptions(retrying(addons.Interval)).
		For(&v1alpha1.Addon{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.ConfigMap{}, users).
		Complete(leading(leader, addonTimeout, c.Reconcile))
}

func retrying(atMostEvery time.Duration) controller.Options {
	return controller.Options{
		SkipNameValidation: new(true),
		CacheSyncTimeout:   24 * time.Hour,
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, atMostEvery),
	}
}

// leading runs a pass only while this manager leads. The pass returns when to run the next.
func leading(leader *lease, timeout time.Duration, pass func(ctx context.Context, name string) (time.Duration, error)) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (_ reconcile.Result, err error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		again := loop.WhileBusy
		leader.whileHeld(ctx, func(ctx context.Context) { again, err = pass(ctx, request.Name) })
		if apierrors.IsConflict(err) { // somebody edited an object during the pass
			return reconcile.Result{RequeueAfter: 50 * time.Millisecond}, nil
		}
		if err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: again}, nil
	}
}
