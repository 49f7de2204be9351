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
	certificatesv1 "k8s.io/api/certificates/v1"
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
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/health"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/addons"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	name = "kubeadm-operator"
	// passTimeout ends a pass that hangs on a connection to an API server that has stopped.
	passTimeout  = 20 * time.Second
	addonTimeout = 2 * time.Minute
	jobPatience  = 3 * time.Second
	// startRetry is how long a manager that is starting up waits before it tries to reach the API again.
	startRetry = time.Second
)

// Options says where the manager runs.
type Options struct {
	// LocalAPIServer, if set, is the host and port of an API server to use until the Service "kubernetes" has answered once.
	LocalAPIServer string
	// Namespace and PodName name the manager's own Pod. Jobs run its image, with its pull secrets, in its namespace.
	Namespace, PodName string
	// MetricsAddress, if set, is where /metrics is served.
	MetricsAddress string
	// ProbeSocket, if set, is the Unix socket at which the liveness and readiness probes are answered.
	ProbeSocket string
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme),
		coordinationv1.AddToScheme(scheme), discoveryv1.AddToScheme(scheme), certificatesv1.AddToScheme(scheme),
		rbacv1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// Run runs the controllers until ctx ends. It keeps running through any outage of the API server, even one at start-up.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	monitor := health.NewMonitor(clock.RealClock{})
	if options.ProbeSocket != "" {
		stop, err := monitor.Serve(options.ProbeSocket)
		if err != nil {
			return err
		}
		defer stop()
	}
	connection, err := newConnection(config, options.LocalAPIServer)
	if err != nil {
		return err
	}
	leader, err := newLease(connection.leaseConfig(), options, monitor.Started())
	if err != nil {
		return err
	}
	p := &process{options: options, config: config, shared: connection.config, leader: leader, health: monitor}
	if err := p.awaitAPI(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if err := p.addControllers(ctx); err != nil {
		return err
	}
	// If Start returns no error, every pass has ended, so it is safe to release the lease.
	if err := p.manager.Start(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	if err := leader.release(ctx); err != nil {
		log.FromContext(ctx).Error(err, "Could not release the lease, so the next manager waits until it expires")
	}
	return nil
}

// process holds the parts of one running manager.
type process struct {
	options Options
	// config is for clients that need another address or identity. All other clients use shared, which is the connection that is
	// closed when an API server stops responding.
	config, shared *rest.Config
	leader         *lease
	health         *health.Monitor

	self    *corev1.Pod
	manager manager.Manager
}

// awaitAPI sets up the parts that need an answer from the API, and keeps trying until ctx ends. If the manager exited instead,
// the kubelet's back-off could delay its restart for up to five minutes after the API is back.
func (p *process) awaitAPI(ctx context.Context) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		err := p.connect(ctx, scheme)
		if err == nil || apierrors.IsNotFound(err) {
			return err
		}
		log.FromContext(ctx).Info("Waiting for the API server", "reason", err)
		select {
		case <-ctx.Done():
		case <-time.After(startRetry):
		}
	}
	return nil
}

func (p *process) connect(ctx context.Context, scheme *runtime.Scheme) error {
	watches, err := cacheOptions(p.options.Namespace)
	if err != nil {
		return err
	}
	p.self, err = p.leader.pod(ctx, p.options.PodName)
	if err != nil {
		return fmt.Errorf("read the manager's own Pod: %w", err)
	}
	// controller-runtime's metrics server is turned off, because it would stop the manager if its port is already in use.
	p.manager, err = manager.New(p.shared, manager.Options{Scheme: scheme, Cache: watches, Metrics: server.Options{BindAddress: "0"}})
	return err
}

func (p *process) addControllers(ctx context.Context) error {
	live, err := client.NewWithWatch(p.shared, client.Options{Scheme: p.manager.GetScheme()})
	if err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(p.shared)
	if err != nil {
		return err
	}
	l := &loop.Loop{
		Client: live, API: api, Events: p.manager.GetEventRecorder(name), Clock: clock.RealClock{}, Self: p.self, JobPatience: jobPatience,
		Refusals: nodejob.Refusals{}, Metrics: metrics.New(), Balancer: observe.Balancer{Served: observe.ServedCertificate},
		Logs: probation.NewLogReader(p.config, p.self, loop.ManagerContainer(p.self).Name), PodLog: probation.NewPodLogReader(api.CoreV1()),
	}
	l.Metrics.Leading = p.leader.held
	l.LeadingSince = p.leader.since
	l.Parallel = work.InGoroutines
	l.Memory.Watch = watcher(ctx, live)
	l.Memory.Wake = p.leader.wakeLoop
	if p.options.MetricsAddress != "" {
		port := &metricsPort{address: p.options.MetricsAddress, metrics: l.Metrics, leader: p.leader, self: p.self}
		if err := p.manager.Add(port); err != nil {
			return err
		}
	}
	addonController := &addons.Controller{Client: live, Config: p.config, Events: l.Events, Namespace: p.options.Namespace}
	return errors.Join(p.manager.Add(p.leader), p.addLoop(l), p.addAddons(addonController))
}

// cacheOptions limits what is watched, so that the caches do not grow with the cluster. The caches only wake the loop.
func cacheOptions(namespace string) (cache.Options, error) {
	controlPlane, errNodes := labels.Parse(observe.RoleLabel)
	jobs, errJobs := labels.Parse(nodejob.KindLabel)
	sources, errSources := labels.Parse("!" + nodejob.KindLabel + ",!" + observe.RecordLabel)
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}: {Label: controlPlane},
			&certificatesv1.CertificateSigningRequest{}: {Field: fields.SelectorFromSet(observe.ServingRequestFields)},
			&corev1.Pod{}: {Namespaces: map[string]cache.Config{
				metav1.NamespaceSystem: {LabelSelector: labels.SelectorFromSet(labels.Set(observe.MirrorLabels))},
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

func (p *process) addLoop(l *loop.Loop) error {
	wake := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: v1alpha1.ClusterName}}}
	})
	edited := builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	notHeartbeat := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, now := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
		return was.UID != now.UID || nodeconfiguration.Ready(was) != nodeconfiguration.Ready(now)
	}})
	created := builder.WithPredicates(predicate.Funcs{
		UpdateFunc: func(event.UpdateEvent) bool { return false }, DeleteFunc: func(event.DeleteEvent) bool { return false },
	})
	// Ignore changes to the ConfigMap of the writer slots. Otherwise a pass that fails after it has reserved a slot would trigger
	// the next pass at once, in an endless loop.
	notSlots := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetName() != observe.SlotsName }))
	return builder.ControllerManagedBy(p.manager).
		Named(name).
		WithOptions(controllerOptions(loop.WhileBusy)).
		Watches(&v1alpha1.ClusterConfiguration{}, wake, edited).
		WatchesMetadata(&v1alpha1.NodeConfiguration{}, wake, edited).
		WatchesMetadata(&v1alpha1.Operation{}, wake, edited).
		WatchesMetadata(&v1alpha1.RuntimeTaskGroup{}, wake, edited).
		WatchesMetadata(&v1alpha1.RuntimeTask{}, wake, edited).
		Watches(&corev1.Node{}, wake, notHeartbeat).
		Watches(&corev1.Pod{}, wake).
		Watches(&corev1.ConfigMap{}, wake, notSlots).
		Watches(&corev1.Secret{}, wake).
		WatchesMetadata(&certificatesv1.CertificateSigningRequest{}, wake, created).
		WatchesRawSource(source.Channel(p.leader.wakeups, wake)).
		Complete(passes{
			controller: "control-plane", leader: p.leader, health: p.health, timeout: passTimeout, main: true,
			pass: func(ctx context.Context, _ string) (time.Duration, error) { return l.Pass(ctx) },
		})
}

func (p *process) addAddons(c *addons.Controller) error {
	users := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, source client.Object) (requests []reconcile.Request) {
		var all v1alpha1.AddonList
		_ = p.manager.GetCache().List(ctx, &all) // An error only delays the Addons until their next periodic pass.
		for _, a := range all.Items {
			if a.Spec.Source != nil && a.Spec.Source.ConfigMapRef.Name == source.GetName() {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: a.Name}})
			}
		}
		return requests
	})
	return builder.ControllerManagedBy(p.manager).
		WithOptions(controllerOptions(addons.Interval)).
		For(&v1alpha1.Addon{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.ConfigMap{}, users).
		Complete(passes{controller: "add-on", leader: p.leader, health: p.health, timeout: addonTimeout, pass: c.Reconcile})
}

func controllerOptions(longestRetryDelay time.Duration) controller.Options {
	return controller.Options{
		SkipNameValidation: new(true),
		CacheSyncTimeout:   24 * time.Hour,
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, longestRetryDelay),
	}
}
