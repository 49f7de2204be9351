package staticpods

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"path"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
)

// progress is the stage that a change has reached, judging by the manifest on disk.
type progress int

const (
	// overtaken means that somebody else has written the manifest.
	overtaken progress = iota
	unwritten
	written
	undone
)

const errOvertaken = transaction.Overtaken("the manifest")

// undoMark is the prefix of the nonce in a manifest that a rollback has restored. If only delivered files change, nothing else
// distinguishes the restored manifest from the one that failed.
const undoMark = "undo-"

func newNonce(stage progress) string {
	nonce := strings.ToLower(rand.Text()[:12])
	if stage == undone {
		return undoMark + nonce
	}
	return nonce
}

func (r *replacement) progressOf(m *local.Manifest) progress {
	e := r.Entry
	switch {
	case m.Digest == e.Before && m.Nonce() == e.Nonce:
		return unwritten
	case m.Digest == e.After && (e.After != e.Before || !strings.HasPrefix(m.Nonce(), undoMark)):
		return written
	case m.Digest == e.Before:
		return undone
	}
	return overtaken
}

// inPlace returns the manifest if the change is at exactly the given stage, and errOvertaken if it is not. A file that cannot be
// read does not count as somebody else's edit, so it returns the read error and the change is not abandoned.
func (r *replacement) inPlace(want progress) (*local.Manifest, error) {
	current := r.node.Manifest(r.Entry.File)
	if current.Unreadable {
		return nil, current.Problem
	}
	stage := r.progressOf(current)
	if current.Pod != nil && (stage == want || want == undone && stage == unwritten) {
		return current, nil
	}
	return nil, errOvertaken
}

// wasInstalled works out where a killed writer stopped. That writer may have started a rollback without being able to record it
// in the journal.
func (r *replacement) wasInstalled(filesInstalled bool) (bool, error) {
	e := r.Entry
	r.restoreGracePeriod()
	current := r.node.Manifest(e.File)
	if current.Unreadable {
		return false, current.Problem
	}
	stage := r.progressOf(current)
	switch {
	case e.Failure != "":
	case stage == unwritten, stage == overtaken && !filesInstalled:
		return false, nil
	case stage == undone:
		e.Failure = fmt.Sprintf("the change of %s was rolled back, but the reason could not be stored on the node", e.Component)
	case stage == written && !filesInstalled: // A rollback restores the files first, and the manifest last.
		e.Failure = fmt.Sprintf("the change of %s was interrupted, and its delivered files have been rolled back or edited since", e.Component)
	}
	if awaited := stage == undone || stage == written && e.Failure == ""; awaited && !r.node.Logs().Usable() {
		// Without logs, the only way to tell the new instance from the old one is to restart it and watch.
		r.touch(current, stage)
	}
	return true, nil
}

// writeManifest replaces a manifest, unless somebody has edited it since it was read.
func writeManifest(n *local.Node, over *local.Manifest, data []byte) error {
	file := path.Join(local.ManifestsDir, over.Name)
	if err := n.Stage(file, data, nil); err != nil {
		return err
	}
	return installManifest(n, local.StagedNew(file), over)
}

// installManifest renames a staged file over a manifest. It reads the manifest again first, because an editor does not
// take the writer's lock, and on a busy disk the writes since the last read can have taken seconds.
func installManifest(n *local.Node, staged string, over *local.Manifest) error {
	current := n.Manifest(over.Name)
	if current.Unreadable {
		return current.Problem
	}
	if !bytes.Equal(current.Data, over.Data) {
		return errOvertaken
	}
	return n.Rename(staged, path.Join(local.ManifestsDir, over.Name))
}
