// Prober runs package probe on a node, on new connections: prober KUBECONFIG SERVER. It prints its report in JSON when it
// is stopped, or after an hour.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/probe"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	config, err := clientcmd.BuildConfigFromFlags(os.Args[2], os.Args[1])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	report, err := probe.Run(ctx, config, 1, false)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
