package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DefaultKeptBackups is how many backups of etcd are kept if spec.etcd.backup.keep is not set.
const DefaultKeptBackups = 5

// The keys of the Secret that spec.etcd.backup.s3.credentialsSecret names.
const (
	S3AccessKeyID     = "AWS_ACCESS_KEY_ID"
	S3SecretAccessKey = "AWS_SECRET_ACCESS_KEY"
	S3SessionToken    = "AWS_SESSION_TOKEN"
)

// EtcdBackup says when etcd is backed up, and where the backups go.
// +kubebuilder:validation:XValidation:rule="!has(self.s3) || has(self.recipients) && size(self.recipients) > 0",message="s3 needs recipients, because a backup holds every key and Secret of the cluster and must be encrypted before it leaves the node. Create a key pair with age-keygen, and list its public key in recipients"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.schedule)",message="timeZone applies only to a schedule. Set schedule, or remove timeZone"
type EtcdBackup struct {
	// schedule says when to take a backup, in the format of a CronJob, such as "0 */6 * * *". If it is not set, backups are
	// taken only when you ask for one, and before an upgrade or a restore.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^ *(@[a-z]+( +[0-9a-z.]+)?|([0-9A-Za-z*?,/-]+ +){4}[0-9A-Za-z*?,/-]+) *$')",message="must have five fields as in a CronJob, such as \"0 */6 * * *\", or be a word such as @daily"
	Schedule string `json:"schedule,omitempty"`
	// timeZone names the time zone of the schedule, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && timestamp('2020-01-01T00:00:00Z').getHours(self) >= 0",message="must be the name of a time zone, such as Europe/Berlin"
	TimeZone string `json:"timeZone,omitempty"`
	// keep is how many backups to keep on each node, and how many in the S3 store. The default is 5. The backups that are
	// taken before an upgrade or a restore are counted separately.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=200
	Keep int32 `json:"keep,omitempty"`
	// recipients are age public keys. A backup that leaves its node, for S3 or in a download, is encrypted to all of them.
	// Keep the private keys outside the cluster.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=4096
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^age1[0-9a-z]+$')",messageExpression="self.startsWith('AGE-SECRET-KEY-') ? 'this is a private key. Use the public key, which age-keygen -y prints' : ''",message="must be an age public key, which starts with age1"
	Recipients []string `json:"recipients,omitempty"`
	// s3 is an S3-compatible store that gets an encrypted copy of every backup.
	// +optional
	S3 *S3Store `json:"s3,omitempty"`
}

// Kept returns how many backups to keep. b may be nil.
func (b *EtcdBackup) Kept() int {
	if b == nil || b.Keep == 0 {
		return DefaultKeptBackups
	}
	return int(b.Keep)
}

// S3Store is a bucket in an S3-compatible store.
type S3Store struct {
	// endpoint is the store's address, such as https://s3.example.org. The nodes connect to it with their own DNS settings.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+/?$')",message="must be https:// or http:// followed by a host and nothing else, such as https://s3.example.org. The bucket and the prefix have their own fields"
	Endpoint string `json:"endpoint"`
	// bucket is the name of a bucket that already exists.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9._-]+$')",message="must be only the name of the bucket, without s3:// and without a path"
	Bucket string `json:"bucket"`
	// prefix is the directory in the bucket. Each cluster gets its own directory below it, so clusters can share a prefix.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Prefix string `json:"prefix,omitempty"`
	// region is the bucket's region. If it is not set, the store is asked for it.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Region string `json:"region,omitempty"`
	// credentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
	// and optionally AWS_SESSION_TOKEN. No other credentials are ever used.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	CredentialsSecret string `json:"credentialsSecret"`
	// caConfigMap names a ConfigMap in the operator's namespace with the PEM certificates of the CAs that the store's
	// certificate is checked against. If it is not set, the usual public CAs are used.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	CAConfigMap string `json:"caConfigMap,omitempty"`
}

// EtcdStatus describes etcd's members, its backups and its last restore.
type EtcdStatus struct {
	// members lists etcd's voting members, as they were at the last inspection.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Members []EtcdMemberStatus `json:"members,omitempty"`
	// lastBackup is the newest backup that has been verified.
	// +optional
	LastBackup *Backup `json:"lastBackup,omitempty"`
	// backups lists the backups on the nodes and in the S3 store, newest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Backups []Backup `json:"backups,omitempty"`
	// nextBackup is when spec.etcd.backup.schedule asks for the next backup.
	// +optional
	NextBackup *metav1.Time `json:"nextBackup,omitempty"`
	// warnings name the members that are nearly full or have no Node, and say why backups are not being taken, verified or
	// copied to the S3 store.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=4096
	Warnings []string `json:"warnings,omitempty"`
	// restore describes the last restore of etcd.
	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`
}

// EtcdMemberStatus describes one member of etcd.
type EtcdMemberStatus struct {
	// name is the member's name in etcd.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// node is the node that runs the member. It is absent if no control-plane node is known to run it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// healthy is true if the member answered and had a leader.
	Healthy bool `json:"healthy"`
	// version is the version of etcd that the member reported.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`
	// leader is true for the member that led the cluster.
	// +optional
	Leader bool `json:"leader,omitempty"`
	// size is the size of the member's database in bytes. It is what counts against the quota.
	// +optional
	Size int64 `json:"size,omitempty"`
	// sizeInUse is how much of size holds data. A defragmentation gives the rest back.
	// +optional
	SizeInUse int64 `json:"sizeInUse,omitempty"`
	// quota is the size at which etcd refuses all writes. It is absent if it is not known, or if there is no limit.
	// +optional
	Quota int64 `json:"quota,omitempty"`
}

// EtcdMemberOf names an etcd member by its node.
type EtcdMemberOf struct {
	// node is the name of the control-plane node. For a member that has no Node, it is the name that status.etcd.members shows.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
}

// DefragmentEtcdCommand defragments one member of etcd.
type DefragmentEtcdCommand struct {
	// compact first drops all of etcd's history, so that no earlier version of any object stays in the database.
	// +optional
	Compact bool `json:"compact,omitempty"`
}

// Backup describes one backup of etcd.
type Backup struct {
	// name identifies the backup. To restore the backup, put this name in an Operation's spec.restoreEtcd.backup.
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`
	// time is when the backup was taken.
	Time metav1.Time `json:"time"`
	// revision is the revision that etcd had when the backup was taken.
	// +optional
	Revision int64 `json:"revision,omitempty"`
	// size is the size of the backup in bytes.
	// +optional
	Size int64 `json:"size,omitempty"`
	// kubernetesVersion is the version that the API server had when the backup was taken.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// verified is true if the backup matched its digest, its database was sound, and a throwaway etcd started on it. A
	// throwaway API server has also read its Secrets, unless note says otherwise.
	Verified bool `json:"verified"`
	// note says why the verification failed, or which part of it was skipped.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Note string `json:"note,omitempty"`
	// node is a node that has the backup on its disk. It is absent if the backup is only in the S3 store.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// inS3 is true if the S3 store has a copy that was read back and matched its digest.
	// +optional
	InS3 bool `json:"inS3,omitempty"`
}

// CommandBackup describes the backup that a command has saved, or has fetched for a restore.
type CommandBackup struct {
	Backup `json:",inline"`

	// digest is the SHA-256 of the backup's file SHA256SUMS, which in turn covers every other file in the backup.
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest"`
	// images has the image that each component ran when the backup was taken.
	// +optional
	// +kubebuilder:validation:MaxProperties=4
	Images map[Component]string `json:"images,omitempty"`
}

// RestoreStatus describes a restore of etcd.
type RestoreStatus struct {
	// id identifies the restore. To accept the specs that came back with it, set spec.rollout.acceptRestore to this value.
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// operation names the Operation that asked for the restore. It is absent if the restore was started on a node.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Operation string `json:"operation,omitempty"`
	// backup names the backup that was restored. It is absent if etcd was restored from a surviving member's own data.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Backup string `json:"backup,omitempty"`
	// backupTime is when that backup was taken. Everything that was stored between then and time is lost.
	// +optional
	BackupTime *metav1.Time `json:"backupTime,omitempty"`
	// time is when the restored data replaced the old data.
	Time metav1.Time `json:"time"`
	// revision is the revision at which the restored etcd started. It is higher than every revision before the restore.
	Revision int64 `json:"revision"`
	// accepted is false while the operator holds its writes and waits for spec.rollout.acceptRestore.
	Accepted bool `json:"accepted"`
}

// RestoreEtcdOperation replaces all of the cluster's data with a backup.
type RestoreEtcdOperation struct {
	// backup is the name of the backup. `kubectl kubeadm etcd backups` lists the names.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^etcd-[0-9]{8}-[0-9]{6}(-[a-z-]+)?$')",message="must be the name of a backup, such as etcd-20270102-060000, without a directory and without .tar or .age"
	Backup string `json:"backup"`
	// identitySecret names a Secret in the operator's namespace that holds an age private key, under any key. Set it to
	// restore the copy in the S3 store. If it is not set, the backup has to be on a control-plane node.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	IdentitySecret string `json:"identitySecret,omitempty"`
	// goneNodes names the control-plane nodes, or the etcd members without a Node, that are gone for good. The restored
	// cluster does not have them as members. They must never be started again with their old data.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	GoneNodes []string `json:"goneNodes,omitempty"`
}

// RestoreStep is one step of a restore of etcd.
// +kubebuilder:validation:Enum=Fetch;Check;Start;RestartServices
type RestoreStep string

// The steps of a restore, in order.
const (
	RestoreFetch           RestoreStep = "Fetch"
	RestoreCheck           RestoreStep = "Check"
	RestoreStart           RestoreStep = "Start"
	RestoreRestartServices RestoreStep = "RestartServices"
)

// RestoreEtcdCommand is one step of a restore of etcd. It runs only in the Operations that belong to a restore.
type RestoreEtcdCommand struct {
	// step is Fetch, which gets the backup and verifies it; Check, which tests whether a node could take part; Start, which
	// starts the node's restore pod; or RestartServices, which restarts a worker's kubelet and kube-proxy afterwards.
	Step RestoreStep `json:"step"`
}
