package reconciler

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// watcher returns the loop's way to follow the workers' objects until ctx ends. It uses no informer, because an informer may read
// all Nodes in one response, which in a large cluster needs more memory than the manager has.
func watcher(ctx context.Context, c client.WithWatch) observe.Watcher {
	return func(list client.ObjectList, version string, options []client.ListOption, receive func(watch.Event)) (stop func()) {
		ctx, stop := context.WithCancel(ctx)
		source := &toolscache.ListWatch{WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, list, append([]client.ListOption{&client.ListOptions{Raw: &from}}, options...)...)
		}}
		go func() {
			defer receive(watch.Event{Type: watch.Error})
			if events, err := watchtools.NewRetryWatcherWithContext(ctx, version, source); err == nil {
				for event := range events.ResultChan() {
					receive(event)
				}
			}
		}()
		return stop
	}
}
