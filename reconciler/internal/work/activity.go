package work

import "strings"

// These are the Commands of the writers that change a kubelet or kube-proxy outside an Operation. Their Jobs store them in an
// annotation.
const (
	KubeletChange = "the kubelet's change"
	ProxyChange   = "kube-proxy's change"
)

// activities has the words for each Step.Command. An entry with only a command's name covers every component.
var activities = map[string]string{
	KubeletChange:                    "changing the configuration of the kubelet on NODE",
	ProxyChange:                      "updating the files of kube-proxy on NODE",
	"the kubelet":                    "changing the configuration of the kubelet on NODE",
	"kube-proxy":                     "updating the files of kube-proxy on NODE",
	"preflight":                      "checking that node NODE is ready for the next steps",
	"drain":                          "draining node NODE",
	"uncordon":                       "uncordoning node NODE",
	"wait":                           "waiting before the next step on NODE",
	"renewCertificates":              "renewing the certificates on NODE",
	"restartComponent":               "restarting COMPONENT on NODE",
	"snapshotEtcd":                   "saving a snapshot of etcd on NODE",
	"backupEtcd":                     "taking a backup of etcd on NODE and verifying it",
	"uploadBackups":                  "copying the backups of etcd from NODE to the S3 store",
	"restoreEtcd Fetch":              "getting the backup onto NODE and verifying it",
	"restoreEtcd Check":              "checking that NODE can take part in the restore",
	"restoreEtcd Start":              "starting the restore pod on NODE",
	"restoreEtcd RestartServices":    "restarting the kubelet and kube-proxy on NODE after the restore",
	"defragmentEtcd":                 "defragmenting the etcd member on NODE",
	"replaceEtcdMember":              "replacing the etcd member on NODE",
	"removeEtcdMember":               "removing a dead member of etcd, with a Job on the healthy node NODE",
	"changeAuthority Check":          "checking that NODE can take part",
	"changeAuthority Create":         "creating the new certificate or key on NODE",
	"changeAuthority Offer":          "creating the one-time key of NODE",
	"changeAuthority Seal":           "sealing the new private key on NODE",
	"changeAuthority Stage":          "giving NODE the new private key",
	"changeAuthority Signer":         "changing the file from which the controller manager on NODE signs",
	"changeAuthority Files":          "writing the certificates and keys on NODE",
	"changeAuthority Kubelet":        "restarting the kubelet on NODE",
	"changeAuthority ProxyToken":     "renewing the token of kube-proxy on NODE",
	"changeAuthority Prove":          "checking NODE with new connections",
	"changeAuthority Recheck":        "checking that NODE no longer needs the old CA or key",
	"changeAuthority Publish":        "bringing the ConfigMaps with the CA up to date",
	"changeAuthority RestartAddons":  "restarting kube-proxy and CoreDNS",
	"changeAuthority ListPods":       "listing the nodes and pods that may be locked out",
	"changeAuthority ListTokens":     "listing the old tokens that the API server on NODE knows of",
	"changeAuthority Finish":         "deleting the private key that NODE no longer needs",
	"rewriteSecrets":                 "storing every Secret again with the current encryption key, from node NODE",
	"upgradeKubelet":                 "upgrading the kubelet on NODE",
	"upgradeComponent":               "upgrading COMPONENT on NODE",
	"upgradeComponent etcd-patch":    "upgrading etcd on NODE to the patch release that its next minor version requires",
	"upgradeComponent kubelet-files": "preparing the kubelet's files on NODE for the new version",
	"upgradeComponent kubeadm":       "recording the new version in kubeadm's configuration",
	"upgradeComponent kube-proxy":    "upgrading kube-proxy",
	"upgradeComponent coredns":       "upgrading CoreDNS",
}

// Activity says in ordinary words what a command does, such as "upgrading etcd on cp-1".
func (s Step) Activity() string {
	name, component, _ := strings.Cut(s.Command, " ")
	for _, key := range []string{s.Command, name} {
		if words, found := activities[key]; found {
			return strings.NewReplacer("NODE", s.Node, "COMPONENT", component).Replace(words)
		}
	}
	if s.Command == "" {
		return "changing " + s.String()
	}
	return "running the command " + s.String()
}
