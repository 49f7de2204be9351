package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// The later releases of kubeadm take many minutes to build, so the tests compare with what each release has once answered.
// `zcat` shows a recording.

var record = flag.String("record", "", "run the real kubeadm of this release, such as 1.37.2, and store its answers in testdata")

// recording has one release's answers, each a set of files, by the digest of what was asked.
type recording struct {
	version string
	lock    sync.Mutex
	answers map[string]map[string]string
}

// recordings has a *recording for each version.
var recordings sync.Map

func (r *recording) file() string { return filepath.Join("testdata", "kubeadm", r.version+".json.gz") }

func recordingOf(t *testing.T, version string) *recording {
	r := &recording{version: version, answers: map[string]map[string]string{}}
	if version != *record {
		if err := r.read(); err != nil {
			t.Fatalf("%v. Run: make support-release KUBERNETES_VERSION=%s", err, version)
		}
	}
	shared, _ := recordings.LoadOrStore(version, r)
	return shared.(*recording)
}

func (r *recording) answer(t *testing.T, question string, ask func() map[string]string) map[string]string {
	t.Helper()
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.answers[question] == nil && r.version != *record {
		t.Fatalf("%s has no answer for this case. Run: make support-release KUBERNETES_VERSION=%s", r.file(), r.version)
	}
	if r.answers[question] == nil {
		r.answers[question] = ask()
		if err := r.write(); err != nil {
			t.Fatal(err)
		}
	}
	return maps.Clone(r.answers[question])
}

func (r *recording) read() error {
	data, err := os.ReadFile(r.file())
	if err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(&r.answers)
}

func (r *recording) write() error {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	if err := errors.Join(json.NewEncoder(writer).Encode(r.answers), writer.Close(), os.MkdirAll(filepath.Dir(r.file()), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(r.file(), data.Bytes(), 0o644)
}
