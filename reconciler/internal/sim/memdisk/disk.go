// Package memdisk is a disk in memory. It can fill up, and in a power cut it loses data that was not synced.
package memdisk

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
)

// Disk is one file system. Its own methods are for the simulator. The writer uses it through a View.
type Disk struct {
	// Full makes every operation fail that needs space. Renames, links and removals still work.
	Full bool
	// Changes is incremented whenever a name or a file's content changes.
	Changes int

	now   func() time.Time
	root  *inode
	dirty []*inode
	// moves are the renames of directories that have not been synced, oldest first.
	moves []move
}

// move is the rename of a directory. A file system journals it as a whole, so a power cut cannot lose both of its names.
type move struct {
	directory        *inode
	from, to         *inode
	oldName, newName string
}

// syncMoves makes the oldest count moves survive a power cut.
func (d *Disk) syncMoves(count int) {
	for _, m := range d.moves[:count] {
		delete(m.from.syncedEntries, m.oldName)
		m.to.syncedEntries[m.newName] = m.directory
	}
	d.moves = d.moves[count:]
}

// syncInode syncs a file or a directory. For a directory, that includes every move up to the last one that it takes part in.
func (d *Disk) syncInode(n *inode) {
	for i, m := range slices.Backward(d.moves) {
		if m.from == n || m.to == n {
			d.syncMoves(i + 1)
			break
		}
	}
	n.sync()
}

// inode is a file or a directory. The content of data is never changed in place, so it can be shared.
type inode struct {
	mode     fs.FileMode
	uid, gid int
	modified time.Time
	locked   bool

	data, syncedData       []byte
	entries, syncedEntries map[string]*inode
}

// New returns an empty disk, which takes modification times from now.
func New(now func() time.Time) *Disk {
	d := &Disk{now: now}
	d.root = d.newInode(fs.ModeDir | 0o755)
	return d
}

func (d *Disk) newInode(mode fs.FileMode) *inode {
	n := &inode{mode: mode, modified: d.now()}
	if mode.IsDir() {
		n.entries = map[string]*inode{}
		n.syncedEntries = map[string]*inode{}
	}
	return n
}

func (d *Disk) find(name string) *inode {
	n := d.root
	for part := range strings.SplitSeq(name, "/") {
		if n != nil && part != "" {
			n = n.entries[part]
		}
	}
	return n
}

func (d *Disk) touch(n *inode) {
	d.Changes++
	n.modified = d.now()
	if !slices.Contains(d.dirty, n) {
		d.dirty = append(d.dirty, n)
	}
}

// setEntry points a name in the directory at n. If n is nil, it removes the name.
func (d *Disk) setEntry(directory *inode, name string, n *inode) {
	delete(directory.entries, name)
	if n != nil {
		directory.entries[name] = n
	}
	d.touch(directory)
}

func (n *inode) sync() {
	n.syncedData = n.data
	n.syncedEntries = maps.Clone(n.entries)
}

// Flush syncs everything, as the kernel does twice a minute.
func (d *Disk) Flush() {
	for _, n := range d.dirty {
		n.sync()
	}
	d.dirty = nil
	d.moves = nil
}

// CutPower decides at random, for each name and each file that was not synced, how much of it had reached the disk. That is
// harsher than ext4, but POSIX promises no more. CutPower reports whether anything was lost.
func (d *Disk) CutPower(random *rand.Rand) (lost bool) {
	if len(d.moves) > 0 {
		d.syncMoves(random.IntN(len(d.moves) + 1))
	}
	for _, m := range slices.Backward(d.moves) {
		d.setEntry(m.to, m.newName, nil)
		d.setEntry(m.from, m.oldName, m.directory)
		lost = true
	}
	for _, n := range d.dirty {
		if !bytes.Equal(n.data, n.syncedData) && random.IntN(3) > 0 {
			n.data = [][]byte{n.syncedData, n.data[:len(n.data)/2]}[random.IntN(2)]
			lost = true
		}
		names := slices.AppendSeq(slices.Collect(maps.Keys(n.entries)), maps.Keys(n.syncedEntries))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if n.entries[name] != n.syncedEntries[name] && random.IntN(3) > 0 {
				d.setEntry(n, name, n.syncedEntries[name])
				lost = true
			}
		}
	}
	d.Changes++
	d.Flush()
	return lost
}

// Get returns a file's content, or nil if there is no such file.
func (d *Disk) Get(name string) []byte {
	if n := d.find(name); n != nil {
		return n.data
	}
	return nil
}

// Names returns the sorted entries of a directory.
func (d *Disk) Names(name string) []string {
	if n := d.find(name); n != nil {
		return slices.Sorted(maps.Keys(n.entries))
	}
	return nil
}

// PutDirectory creates a directory with its parents, and syncs them. Like Put, it works even on a full disk.
func (d *Disk) PutDirectory(name string) {
	if d.find(name) == nil {
		d.put(name, d.newInode(fs.ModeDir|0o700))
	}
}

// Put replaces a file in one step, and syncs it.
func (d *Disk) Put(name string, data []byte) {
	n := d.newInode(0o600)
	n.data = data
	n.sync()
	d.put(name, n)
}

func (d *Disk) put(name string, n *inode) {
	d.PutDirectory(path.Dir(name))
	parent := d.find(path.Dir(name))
	d.setEntry(parent, path.Base(name), n)
	parent.syncedEntries[path.Base(name)] = n
}

// Delete removes a file or a directory, and syncs the removal.
func (d *Disk) Delete(name string) {
	if d.find(name) != nil {
		parent := d.find(path.Dir(name))
		d.setEntry(parent, path.Base(name), nil)
		delete(parent.syncedEntries, path.Base(name))
	}
}
