package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// nodeOptions are the flags that the node commands share.
type nodeOptions struct {
	root, config, kubeadmConfig, nodeName string
	waived                                guardList
}

func nodeCommand() *cobra.Command {
	o := &nodeOptions{}
	cmd := cli.Group("node", "Inspect, change or repair this node's control plane, even when the API server is down",
		adoptCommand(o), diffCommand(o), applyCommand(o), finishCommand(o),
		inspectCommand(o), diagnoseCommand(o), restoreCommand(o), renewCommand(o), extendCACommand(o), jobCommand(o),
		cli.Group("etcd", "Repair etcd on this node", etcdRestoreCommand(o), etcdRecoverCommand(o), etcdReplaceCommand(o), etcdSendCommand(o)))
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return o.checkPaths(cmd) }
	cmd.PersistentFlags().StringVar(&o.root, "root", "/", "directory to use as the node's root directory")
	return cmd
}

func (o *nodeOptions) addSpecFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.config, "config", "",
		"file with a ClusterConfiguration, a NodeConfiguration or both, "+
			"plus any ConfigMaps and Secrets that they refer to (- for standard input)")
	cmd.Flags().StringVar(&o.kubeadmConfig, "kubeadm-config", "",
		"file with kubeadm's configuration. It supplies the subnets and directories, "+
			"and also the cluster's settings if --config has no ClusterConfiguration")
	cmd.Flags().StringVar(&o.nodeName, "node-name", "",
		"name of this node (default: the name of the only NodeConfiguration, or else the etcd member's name, or else the hostname)")
}

// needConfig validates the arguments of a command that compares the manifests with a file.
func needConfig(cmd *cobra.Command, args []string) error {
	if !cmd.Flags().Changed("config") && !cmd.Flags().Changed("kubeadm-config") {
		return errors.New("name a file with --config. To create one from the current manifests, " +
			"run `kubeadm-operator node adopt > node.yaml`")
	}
	return cobra.NoArgs(cmd, args)
}

// checkPaths refuses an empty path, which usually comes from an unset shell variable. An empty --root would mean this host, and
// an empty --config would undo every setting.
func (o *nodeOptions) checkPaths(cmd *cobra.Command) error {
	for _, name := range []string{"root", "config", "kubeadm-config"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty. Set it to a path", name)
		}
	}
	if o.config == "-" && o.kubeadmConfig == "-" {
		return errors.New("only one of --config and --kubeadm-config can read from standard input")
	}
	return nil
}

func (o *nodeOptions) host(cmd *cobra.Command) *manifestwriter.Host {
	return manifestwriter.NewHost(o.root, cmd.ErrOrStderr())
}

// nodeState holds the node's manifests, together with the settings from the user's files.
type nodeState struct {
	found    *plan.Inspection
	readFile func(name string) ([]byte, error)
	node     effective.Node
	cluster  v1alpha1.ClusterConfigurationSpec
	own      v1alpha1.NodeConfigurationSpec
	sources  effective.Sources
	waived   []v1alpha1.Guard
	// validity is the lifetime of a new certificate, or 0 for kubeadm's default.
	validity time.Duration
}

func (o *nodeOptions) load(cmd *cobra.Command) (*nodeState, error) {
	s := &nodeState{waived: o.waived, readFile: o.host(cmd).ReadFile}
	var config *kubeadm.Config
	var err error
	if o.kubeadmConfig != "" {
		config, err = cli.ParseInput(cmd, o.kubeadmConfig, kubeadm.ParseConfig)
		if err != nil {
			return nil, err
		}
	}
	file := &specfile.File{}
	if o.config != "" {
		file, err = cli.ParseInput(cmd, o.config, specfile.Parse)
		if err != nil {
			return nil, err
		}
	}
	if file.Cluster != nil {
		s.cluster = file.Cluster.Spec
	} else if config != nil {
		s.cluster.ControlPlane = config.Settings
		if err := cli.CheckKubeadmSettings(o.kubeadmConfig, &config.Settings); err != nil {
			return nil, err
		}
	}
	s.cluster.Default()
	s.sources = file.Sources

	s.found, err = o.host(cmd).Read()
	if err != nil {
		return nil, err
	}
	if len(s.found.Manifests) == 0 {
		return nil, fmt.Errorf("found no control-plane manifest, such as etc/kubernetes/manifests/kube-apiserver.yaml, under %s. "+
			"Run this command on a control-plane node, or check --root", o.root)
	}
	name := o.nodeName
	if name == "" && len(file.Nodes) == 1 {
		name = file.Nodes[0].Name
		if guess := guessNodeName(s.found); name != "" && name != guess {
			cmd.PrintErrf("warning: the NodeConfiguration is for %s, but this node seems to be %s. It is used anyway. "+
				"Use --node-name to give this node's name\n", name, guess)
		}
	}
	name = cmp.Or(name, guessNodeName(s.found))
	if len(file.Nodes) > 0 {
		at := slices.IndexFunc(file.Nodes, func(n v1alpha1.NodeConfiguration) bool { return n.Name == name })
		if at < 0 {
			at = slices.IndexFunc(file.Nodes, func(n v1alpha1.NodeConfiguration) bool { return n.Name == "" })
		}
		if at < 0 {
			return nil, fmt.Errorf("%s has no NodeConfiguration named %q. Use --node-name to give this node's name", o.config, name)
		}
		s.own = file.Nodes[at].Spec
	}
	if s.cluster.Kubelet.Config != nil || s.own.Kubelet.Config != nil || len(s.cluster.Pools) > 0 ||
		s.cluster.Proxy != (v1alpha1.Proxy{}) || s.own.Proxy.Config != nil || s.cluster.KubernetesVersion != "" {
		cmd.PrintErrln("warning: the node commands ignore spec.kubelet, spec.proxy, spec.pools and spec.kubernetesVersion. " +
			"Only the operator in the cluster applies them")
	}
	s.node = effective.NewNode(name, s.found.Pods(), config)
	s.node.Certificates = s.found.Certificates
	if config != nil {
		s.validity = config.CertificateValidity
	}
	s.found.Files = o.host(cmd).InspectFiles(effective.AllFilePaths(&s.cluster.ControlPlane, &s.own.ControlPlane))
	return s, nil
}

// reread reads the manifests and files again, after a write has changed them.
func (s *nodeState) reread(host *manifestwriter.Host) (err error) {
	s.found, err = host.Read()
	if err == nil {
		s.node.Pods = s.found.Pods()
		s.found.Files = host.InspectFiles(effective.AllFilePaths(&s.cluster.ControlPlane, &s.own.ControlPlane))
	}
	return err
}

// guessNodeName relies on kubeadm's defaults: an etcd member is named after its node, and a node is named after its host.
func guessNodeName(found *plan.Inspection) string {
	name, _ := os.Hostname()
	if pod := found.Manifests[v1alpha1.ComponentEtcd].Pod; pod != nil {
		if c, err := staticpod.Container(pod, string(v1alpha1.ComponentEtcd)); err == nil {
			name = cmp.Or(staticpod.FlagValue(c, "name"), name)
		}
	}
	return strings.ToLower(name)
}

// unmanaged returns an error that says why a component's manifest cannot be managed with any spec, or nil if it can be.
func (s *nodeState) unmanaged(component v1alpha1.Component) error {
	manifest := s.found.Manifests[component]
	if manifest.Problem != "" {
		return fmt.Errorf("%s is unmanaged: %s", component, manifest.Problem)
	}
	if err := s.node.Manageable(component); err != nil {
		return fmt.Errorf("%s is unmanaged: %s: %w", component, manifest.File, err)
	}
	return nil
}

// components returns the components that have a manifest, in the order in which they are changed.
func (s *nodeState) components() []v1alpha1.Component {
	return slices.DeleteFunc(v1alpha1.Components(), func(c v1alpha1.Component) bool { return s.found.Manifests[c].File == "" })
}
