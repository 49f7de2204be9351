package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func managerCommand() *cobra.Command {
	var metricsAddress string
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the controllers, inside the cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			options := reconciler.Options{Namespace: os.Getenv("POD_NAMESPACE"), PodName: os.Getenv("POD_NAME"), MetricsAddress: metricsAddress}
			if options.Namespace == "" || options.PodName == "" {
				return errors.New("POD_NAMESPACE and POD_NAME must name the manager's own Pod, whose image the Jobs run")
			}
			connection, err := config.GetConfig()
			if err != nil {
				return err
			}
			logger.Info("starting", "version", version)
			return reconciler.Run(cmd.Context(), connection, options)
		},
	}
	cmd.Flags().StringVar(&metricsAddress, "metrics-address", "", "host:port at which to serve /metrics (default: nowhere)")
	return cmd
}
