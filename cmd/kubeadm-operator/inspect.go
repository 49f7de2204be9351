package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func inspectCommand(o *nodeOptions) *cobra.Command {
	return &cobra.Command{
		Use:   "inspect",
		Short: "Show the manifests, their backups, the certificates, and any unfinished change",
		Long: `Show this node's manifests and their backups, the certificates, the hold file, any trial and any unfinished change.

Each backup is listed as "revision N". To restore one, run "kubeadm-operator node restore COMPONENT --revision N".`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.inspect(cmd) },
	}
}

func (o *nodeOptions) inspect(cmd *cobra.Command) error {
	host := o.host(cmd)
	found, err := host.Read()
	if err != nil {
		return err
	}
	s := &nodeState{found: found, node: effective.NewNode("", found.Pods(), nil)}
	for _, component := range v1alpha1.Components() {
		cli.Say(cmd, "%s: %s", component, s.describe(component))
		revisions, err := host.Revisions(component)
		if err != nil {
			return err
		}
		for _, r := range revisions {
			cli.Say(cmd, "  revision %d  %s  %s  (%s)", r.Number, r.Time.Format(time.RFC3339), r.Path, r.Reason)
			for _, file := range r.Files {
				cli.Say(cmd, "    with %s", file)
			}
		}
	}
	cli.Say(cmd, "certificates:")
	for _, c := range found.Certificates {
		cli.Say(cmd, "  %-25s %s", c.Name, cli.Expiry(c.Expires, c.Problem))
	}
	describeEtcd(cmd, host, found)
	if found.Hold {
		cli.Say(cmd, "held: %s exists, so no new change starts on this node", plan.HoldFile)
	}
	for _, trial := range found.Trials {
		if trial.Running() {
			cli.Say(cmd, "on trial: %s will be rolled back to revision %d at %s unless the change is confirmed",
				trial.Component, trial.Previous, trial.Deadline.Format(time.RFC3339))
		}
	}
	change, err := host.Unfinished()
	if change != "" {
		cli.Say(cmd, "unfinished: %s", change)
		cli.Say(cmd, "  If no writer is running, run `kubeadm-operator node finish` to verify this change or roll it back")
	}
	return err
}

func (s *nodeState) describe(component v1alpha1.Component) string {
	manifest := s.found.Manifests[component]
	if manifest.File == "" {
		return "no manifest"
	}
	if err := s.unmanaged(component); err != nil {
		return err.Error()
	}
	return manifest.File + ", image " + staticpod.Image(manifest.Pod, string(component))
}

func describeEtcd(cmd *cobra.Command, host *manifestwriter.Host, found *plan.Inspection) {
	for _, b := range found.Backups {
		state := "not verified"
		if b.Verified {
			state = "verified"
		}
		cli.Say(cmd, "backup of etcd: %s  %d MiB  %s", b.Name, b.Size>>20, state)
	}
	for _, r := range found.Restores {
		cli.Say(cmd, "%s", describeEnding(r))
	}
	for _, action := range cmp.Or(found.Rescue, &plan.RescueReport{}).Actions {
		cli.Say(cmd, "at %s, %s", action.Time.UTC().Format(time.RFC3339), action)
	}
	if restore := host.EtcdRestoreInProgress(); restore != "" {
		cli.Say(cmd, "unfinished: %s", restore)
		cli.Say(cmd, "  If nothing is carrying it out, run `kubeadm-operator node etcd restore --resume`")
	}
}
