// Package etcdfiles works on etcd's database files with the library behind etcdutl. Many images of etcd do not contain that
// binary. The library is large, so only the operator's own binary links this package, and the kubectl plugin does not.
package etcdfiles

import (
	"encoding/json"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Real implements machine.EtcdFiles on the real disk.
type Real struct{}

// The library reports a full disk or a damaged page with a fatal log line or a panic. library and panicAsError turn both into
// errors, so that the user gets a refusal and not a crash.
func library() snapshot.Manager {
	return snapshot.NewV3(zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic)))
}

func panicAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

// Check walks through the whole database.
func (Real) Check(database string) (revision int64, err error) {
	defer panicAsError(&err)
	status, err := library().Status(database)
	return status.Revision, err
}

// Rebuild does not ask the library to compare the snapshot's hash. A backup has been compared already, and a copy of a member's
// own database has no hash.
func (Real) Rebuild(r machine.Rebuild) (err error) {
	defer panicAsError(&err)
	return library().Restore(snapshot.RestoreConfig{
		SnapshotPath: r.Database, OutputDataDir: r.DataDir, SkipHashCheck: true,
		Name: r.Member.Name, PeerURLs: []string{r.Member.URL}, InitialCluster: r.Member.Name + "=" + r.Member.URL,
		InitialClusterToken: r.Token, RevisionBump: uint64(r.Bump), MarkCompacted: r.Bump > 0,
	})
}

// Members reads the members that a database has stored.
func (Real) Members(database string) (members []plan.Peer, err error) {
	defer panicAsError(&err)
	db, err := bbolt.Open(database, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	err = db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("members")).ForEach(func(_, value []byte) error {
			var member struct {
				Name     string   `json:"name"`
				PeerURLs []string `json:"peerURLs"`
			}
			if err := json.Unmarshal(value, &member); err != nil {
				return err
			}
			members = append(members, plan.Peer{Name: member.Name, URL: member.PeerURLs[0]})
			return nil
		})
	})
	return members, err
}
