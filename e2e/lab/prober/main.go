// Prober runs package probe on a node or in a pod, on new connections. It prints its report in JSON when it is stopped, or after an
// hour.
package main

import (
	"context"
	"encoding/json"
	"flag"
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
	kubeconfig := flag.String("kubeconfig", "", "the kubeconfig; the default is the pod's service account")
	server := flag.String("server", "", "the address of the API server")
	tries := flag.Int("tries", 1, "how often each read is tried")
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags(*server, *kubeconfig)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	report, err := probe.Run(ctx, config, *tries, false)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
