package kubelets

import (
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Restarting describes a restart of the kubelet that leaves its configuration as it is.
type Restarting struct {
	Summary string
	// Files, if set, returns the files to replace first.
	Files func() (map[string][]byte, error)
	// Verify, if set, is called once the kubelet is healthy. If it returns an error, the files are put back.
	Verify func(context.Context) error
}

// Config returns the configuration of a running kubelet that a writer could restart.
func Config(n *local.Node) (*kubelet.File, error) {
	if _, err := runningKubelet(n); err != nil {
		return nil, err
	}
	return runningConfig(n, plan.Request{})
}

// Restart restarts the kubelet, even if no file has to change.
func Restart(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request, r Restarting) (plan.Result, error) {
	if result, ended, err := resumeInterrupted(ctx, n, j, request, r.transaction); ended {
		return result, err
	}
	config, writes, err := r.prepare(n, j)
	if err != nil {
		return transaction.Refused(request.ID, err), ctx.Err()
	}
	entry := &transaction.Kubelet{Record: transaction.Record{ID: request.ID, Summary: r.Summary}, Config: config.Path}
	t := r.transaction(n, j, entry, request)
	t.Stage = func() error { return nil }
	return t.Run(ctx, writes)
}

func (r Restarting) prepare(n *local.Node, j *transaction.Journal) (*kubelet.File, []transaction.Write, error) {
	if j.Kubelet != nil {
		return nil, nil, interruptedUpgrade(j)
	}
	config, err := Config(n)
	if err != nil || r.Files == nil {
		return config, nil, err
	}
	files, err := r.Files()
	if err != nil {
		return nil, nil, err
	}
	writes, err := writesOf(n, files)
	return config, writes, err
}

func (r Restarting) transaction(n *local.Node, j *transaction.Journal, entry *transaction.Kubelet, request plan.Request) *transaction.Transaction {
	t := newTransaction(n, j, entry, restarts(request), request.Wait)
	restart := t.Check
	t.Check = func(ctx context.Context) error {
		if err := restart(ctx); err != nil || r.Verify == nil {
			return err
		}
		if err := r.Verify(ctx); err != nil && ctx.Err() == nil {
			return instance.Failure(fmt.Sprintf("the kubelet does not work with its new files: %v", err))
		}
		return ctx.Err()
	}
	return t
}
