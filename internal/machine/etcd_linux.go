package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// etcdTimeout is generous because a Job requests no CPU, and so may get very little on a busy node. A member that has not
// answered in this time counts as down, which blocks a rollout and fails a dry run.
const etcdTimeout = 10 * time.Second

// realEtcd talks to the etcd member directly. Mirror pods cannot show the health of an etcd cluster, because a member whose Node
// was deleted has no mirror pod but still counts towards the quorum.
type realEtcd struct {
	// root is the path at which this process sees the node's root directory.
	root string
}

// clientConfig returns the settings for connecting to the member that container c runs.
func (e realEtcd) clientConfig(ctx context.Context, c *corev1.Container) (config clientv3.Config, err error) {
	endpoint, _, _ := strings.Cut(staticpod.FlagValue(c, "listen-client-urls"), ",")
	if endpoint == "" {
		return config, errors.New("etcd has no --listen-client-urls")
	}
	// No certificate is valid for a wildcard address such as 0.0.0.0, but kubeadm's certificates are valid for loopback.
	endpoint = strings.NewReplacer("//0.0.0.0:", "//127.0.0.1:", "//[::]:", "//[::1]:").Replace(endpoint)
	config = clientv3.Config{Endpoints: []string{endpoint}, Context: ctx, Logger: zap.NewNop()}
	if strings.HasPrefix(endpoint, "https:") {
		config.TLS, err = e.credentials(c).ClientConfig()
		if err != nil {
			return config, fmt.Errorf("read etcd's certificates: %w", err)
		}
	}
	return config, nil
}

func (e realEtcd) connect(ctx context.Context, c *corev1.Container) (*clientv3.Client, error) {
	config, err := e.clientConfig(ctx, c)
	if err != nil {
		return nil, err
	}
	return clientv3.New(config)
}

// withClient connects to the member and calls use, whose requests may take etcdTimeout in total.
func (e realEtcd) withClient(ctx context.Context, c *corev1.Container, use func(context.Context, *clientv3.Client) error) error {
	return e.withClientFor(ctx, c, etcdTimeout, use)
}

func (e realEtcd) withClientFor(
	ctx context.Context, c *corev1.Container, limit time.Duration, use func(context.Context, *clientv3.Client) error,
) error {
	client, err := e.connect(ctx, c)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return use(ctx, client)
}

// status fails if the member has no leader, because its data may then be far out of date.
func (e realEtcd) status(ctx context.Context, c *corev1.Container) (status *clientv3.StatusResponse, _ error) {
	err := e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) (err error) {
		status, err = client.Status(ctx, client.Endpoints()[0])
		if err != nil {
			return fmt.Errorf("get the status of etcd at %s: %w", client.Endpoints()[0], err)
		}
		if status.Leader == 0 {
			return errors.New("this etcd member has no leader, so its data may be out of date")
		}
		return nil
	})
	return status, err
}

func (e realEtcd) Size(ctx context.Context, c *corev1.Container) (int64, error) {
	status, err := e.status(ctx, c)
	if err != nil {
		return 0, err
	}
	return status.DbSize, nil
}

func (e realEtcd) Revision(ctx context.Context, c *corev1.Container) (int64, error) {
	status, err := e.status(ctx, c)
	if err != nil {
		return 0, err
	}
	return status.Header.Revision, nil
}

func (e realEtcd) Snapshot(ctx context.Context, c *corev1.Container, to io.Writer) error {
	client, err := e.connect(ctx, c)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	response, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = response.Snapshot.Close() }()
	_, err = io.Copy(to, response.Snapshot)
	return err
}

// StepDown transfers the leadership to another voting member. It does nothing if this member is not the leader, or if there is
// no other.
func (e realEtcd) StepDown(ctx context.Context, c *corev1.Container) error {
	return e.withClient(ctx, c, func(ctx context.Context, client *clientv3.Client) error {
		status, err := client.Status(ctx, client.Endpoints()[0])
		if err != nil || status.Leader != status.Header.MemberId {
			return err
		}
		members, err := client.MemberList(ctx)
		if err != nil {
			return err
		}
		for _, member := range members.Members {
			if member.ID != status.Leader && !member.IsLearner {
				_, err := client.MoveLeader(ctx, member.ID)
				return err
			}
		}
		return nil
	})
}

// Health returns the cluster as the member sees it.
func (e realEtcd) Health(ctx context.Context, c *corev1.Container) (*plan.EtcdHealth, error) {
	client, err := e.connect(ctx, c)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()

	listing, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	members, err := client.MemberList(listing, clientv3.WithSerializable())
	if err != nil {
		return nil, fmt.Errorf("list etcd's members: %w", err)
	}
	alarms, err := client.AlarmList(listing)
	if err != nil {
		return nil, fmt.Errorf("list etcd's alarms: %w", err)
	}
	health := &plan.EtcdHealth{}
	for _, alarm := range alarms.Alarms {
		health.Alarms = append(health.Alarms, alarm.Alarm.String())
	}
	slices.Sort(health.Alarms)
	health.Alarms = slices.Compact(health.Alarms)

	asking, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	var asked sync.WaitGroup
	var mu sync.Mutex
	for _, member := range members.Members {
		if member.IsLearner {
			continue
		}
		asked.Go(func() {
			found := plan.EtcdMember{Name: Member{Peer: plan.Peer{Name: member.Name}, ID: member.ID}.Label(), Local: member.ID == members.Header.MemberId}
			for _, alarm := range alarms.Alarms {
				found.Corrupt = found.Corrupt || alarm.MemberID == member.ID && alarm.Alarm.String() == plan.AlarmCorrupt
			}
			found.Healthy = slices.ContainsFunc(member.ClientURLs, func(url string) bool {
				status, err := client.Status(asking, url)
				if err != nil || status.Header.MemberId != member.ID {
					return false
				}
				found.Version = status.Version
				found.URL = url
				found.Leader = status.Leader == member.ID
				found.Size = status.DbSize
				found.InUse = status.DbSizeInUse
				return status.Leader != 0
			})
			mu.Lock()
			defer mu.Unlock()
			health.Members = append(health.Members, found)
		})
	}
	asked.Wait()
	slices.SortFunc(health.Members, func(a, b plan.EtcdMember) int { return strings.Compare(a.Name, b.Name) })
	return health, nil
}

// credentials returns kubeadm's client certificate for health checks. If that does not exist, it returns the member's serving
// certificate, which kubeadm also makes valid for client authentication.
func (e realEtcd) credentials(c *corev1.Container) transport.TLSInfo {
	file := func(flag string) string { return filepath.Join(e.root, staticpod.FlagValue(c, flag)) }
	info := transport.TLSInfo{TrustedCAFile: file("trusted-ca-file"), CertFile: file("cert-file"), KeyFile: file("key-file")}
	pair := filepath.Join(filepath.Dir(info.CertFile), "healthcheck-client")
	if _, err := os.Stat(pair + ".key"); err == nil {
		info.CertFile = pair + ".crt"
		info.KeyFile = pair + ".key"
	}
	return info
}
