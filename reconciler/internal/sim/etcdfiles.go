package sim

import (
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// etcdFiles works on the modelled databases that a container sees.
type etcdFiles struct{ c *container }

func (f etcdFiles) read(name string) (database, error) {
	data, err := f.c.view.ReadFile(name)
	if err != nil {
		return database{}, err
	}
	return decodeDatabase(data)
}

func (f etcdFiles) Check(name string) (int64, error) {
	d, err := f.read(name)
	return d.Revision, err
}

// Rebuild syncs nothing, so that the caller has to.
func (f etcdFiles) Rebuild(r machine.Rebuild) error {
	d, err := f.read(r.Database)
	if err != nil {
		return err
	}
	if _, err := f.c.view.Stat(r.DataDir); err == nil {
		return fmt.Errorf("the data directory %s already exists", r.DataDir)
	}
	if err := f.c.view.MkdirAll(path.Dir(r.DataDir+databaseFile), 0o700); err != nil {
		return err
	}
	f.c.process.Sleep(f.c.n.w.between(tick, 3*time.Second))
	file, err := f.c.view.OpenFile(r.DataDir+databaseFile, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(database{Token: r.Token, Snapshot: d.Snapshot, Revision: d.Revision + r.Bump, Founder: r.Member}.encode())
	return errors.Join(err, file.Close())
}

func (etcdFiles) Members(string) ([]plan.Peer, error) {
	panic("only a restore that is started on a node reads the members from a file, and the simulator starts none")
}

// startOn gives a new cluster the data and the one member that Rebuild has put into a database.
func (w *world) startOn(c *etcdCluster, d database) *etcdCluster {
	c.snapshot = w.etcd.snapshots[d.Snapshot]
	c.api = c.api.Copy()
	c.api.SetRevision(d.Revision)
	c.add(d.Founder, false)
	return c
}
