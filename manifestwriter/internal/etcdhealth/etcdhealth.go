// Package etcdhealth asks a node's etcd member about its cluster, and for snapshots. Mirror pods cannot tell its
// health: a member whose Node was deleted still counts towards the quorum.
package etcdhealth

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/snapshot"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const timeout = 3 * time.Second

// reach says how to connect to the member that c runs. root is where the host's / is.
func reach(ctx context.Context, root string, c *corev1.Container) (config clientv3.Config, err error) {
	endpoint, _, _ := strings.Cut(staticpod.FlagValue(c, "listen-client-urls"), ",")
	if endpoint == "" {
		return config, errors.New("etcd has no --listen-client-urls")
	}
	// No certificate names "every address", but kubeadm's name loopback.
	endpoint = strings.NewReplacer("//0.0.0.0:", "//127.0.0.1:", "//[::]:", "//[::1]:").Replace(endpoint)
	config = clientv3.Config{Endpoints: []string{endpoint}, Context: ctx, Logger: zap.NewNop()}
	if strings.HasPrefix(endpoint, "https:") {
		if config.TLS, err = credentials(root, c).ClientConfig(); err != nil {
			return config, fmt.Errorf("read etcd's certificates: %w", err)
		}
	}
	return config, nil
}

func connect(ctx context.Context, root string, c *corev1.Container) (*clientv3.Client, error) {
	config, err := reach(ctx, root, c)
	if err != nil {
		return nil, err
	}
	return clientv3.New(config)
}

// Size returns the bytes of the member's database. It fails for one that has no leader, and so may be far behind.
func Size(ctx context.Context, root string, c *corev1.Container) (int64, error) {
	client, err := connect(ctx, root, c)
	if err != nil {
		return 0, err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 3*timeout)
	defer cancel()
	status, err := client.Status(ctx, client.Endpoints()[0])
	if err != nil {
		return 0, fmt.Errorf("ask etcd at %s: %w", client.Endpoints()[0], err)
	}
	if status.Leader == 0 {
		return 0, errors.New("this member of etcd has no leader, so its data may be out of date")
	}
	return status.DbSize, nil
}

// Snapshot saves the member's data, with its checksum, in a new file of mode 0600.
func Snapshot(ctx context.Context, root string, c *corev1.Container, file string) error {
	config, err := reach(ctx, root, c)
	if err == nil {
		_, err = snapshot.SaveWithVersion(ctx, config.Logger, config, file)
	}
	return err
}

// StepDown has the member hand the lead to another, if it has the lead and there is another.
func StepDown(ctx context.Context, root string, c *corev1.Container) error {
	client, err := connect(ctx, root, c)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 3*timeout)
	defer cancel()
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
}

// Other returns the host and port of another member that serves.
func Other(ctx context.Context, root string, c *corev1.Container) (string, error) {
	health, err := Ask(ctx, root, c)
	if err != nil {
		return "", err
	}
	for _, member := range health.Members {
		if _, address, _ := strings.Cut(member.URL, "://"); member.Healthy && !member.Local {
			return address, nil
		}
	}
	return "", errors.New("etcd has no other healthy member")
}

// Ask returns the cluster as the member sees it.
func Ask(ctx context.Context, root string, c *corev1.Container) (*plan.EtcdHealth, error) {
	client, err := connect(ctx, root, c)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()

	listing, cancel := context.WithTimeout(ctx, timeout)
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

	asking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var asked sync.WaitGroup
	var mu sync.Mutex
	for _, member := range members.Members {
		if member.IsLearner {
			continue
		}
		asked.Go(func() {
			var version, answered string
			healthy := slices.ContainsFunc(member.ClientURLs, func(url string) bool {
				status, err := client.Status(asking, url)
				if err != nil || status.Header.MemberId != member.ID {
					return false
				}
				version, answered = status.Version, url
				return status.Leader != 0
			})
			name := member.Name
			if name == "" { // added, but never started
				name = fmt.Sprintf("%x", member.ID)
			}
			mu.Lock()
			defer mu.Unlock()
			health.Members = append(health.Members, plan.EtcdMember{Name: name, Local: member.ID == members.Header.MemberId, Healthy: healthy, Version: version, URL: answered})
		})
	}
	asked.Wait()
	slices.SortFunc(health.Members, func(a, b plan.EtcdMember) int { return strings.Compare(a.Name, b.Name) })
	return health, nil
}

// credentials are kubeadm's pair for health checks, or else the member's own, which kubeadm also makes fit for clients.
func credentials(root string, c *corev1.Container) transport.TLSInfo {
	file := func(flag string) string { return filepath.Join(root, staticpod.FlagValue(c, flag)) }
	info := transport.TLSInfo{TrustedCAFile: file("trusted-ca-file"), CertFile: file("cert-file"), KeyFile: file("key-file")}
	pair := filepath.Join(filepath.Dir(info.CertFile), "healthcheck-client")
	if _, err := os.Stat(pair + ".key"); err == nil {
		info.CertFile, info.KeyFile = pair+".crt", pair+".key"
	}
	return info
}
