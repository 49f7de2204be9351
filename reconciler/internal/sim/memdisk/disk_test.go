package memdisk

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func newView() (*Disk, *View) {
	disk := New(time.Now)
	disk.Put("/etc/file", []byte("old text"))
	return disk, &View{Mounts: []Mount{{At: "/", Disk: disk}}, Before: func(Access, string) {}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPowerCutLosesOnlyWhatWasNotSynced(t *testing.T) {
	for name, c := range map[string]struct {
		syncFile, syncDirectory bool
		want                    []string
	}{
		"both synced":        {true, true, []string{"new text"}},
		"only the file":      {true, false, []string{"new text", "old text"}},
		"only the directory": {false, true, []string{"", "new ", "new text"}},
	} {
		found := map[string]bool{}
		for seed := range uint64(50) {
			disk, view := newView()
			staged, err := view.OpenFile("/etc/.staged", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
			must(t, err)
			_, err = staged.Write([]byte("new text"))
			must(t, err)
			if c.syncFile {
				must(t, staged.Sync())
			}
			must(t, view.Rename("/etc/.staged", "/etc/file"))
			if c.syncDirectory {
				directory, err := view.OpenFile("/etc", os.O_RDONLY, 0)
				must(t, err)
				must(t, directory.Sync())
			}
			disk.CutPower(rand.New(rand.NewPCG(seed, 0)))
			found[string(disk.Get("/etc/file"))] = true
		}
		if diff := cmp.Diff(c.want, slices.Sorted(maps.Keys(found))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAFullDiskStillRenamesAndLinks(t *testing.T) {
	disk, view := newView()
	disk.Full = true
	must(t, view.Link("/etc/file", "/etc/link"))
	must(t, view.Rename("/etc/link", "/etc/other"))
	file, err := view.OpenFile("/etc/new", os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, errWrite := file.Write([]byte("text"))
	if errMkdir := view.MkdirAll("/etc/a/b", 0o700); !errors.Is(errWrite, syscall.ENOSPC) || !errors.Is(errMkdir, syscall.ENOSPC) {
		t.Errorf("writing returned %v and creating a directory returned %v, want ENOSPC from both", errWrite, errMkdir)
	}
}

func TestAContainerSeesOnlyItsMounts(t *testing.T) {
	disk, view := newView()
	disk.Put("/var/hidden", []byte("text"))
	view.Mounts = []Mount{{At: "/", Disk: New(time.Now)}, {At: "/host", Disk: disk, Source: "/etc", ReadOnly: true}}
	text, err := view.ReadFile("/host/file")
	must(t, err)
	_, errHidden := view.ReadFile("/var/hidden")
	errRemove := view.Remove("/host/file")
	if string(text) != "old text" || !errors.Is(errHidden, fs.ErrNotExist) || !errors.Is(errRemove, syscall.EROFS) {
		t.Errorf("read %q, want the old text; reading outside the mounts returned %v, want ErrNotExist; removing returned %v, want EROFS",
			text, errHidden, errRemove)
	}
}

func TestAPowerCutLeavesARenamedDirectoryWithOneName(t *testing.T) {
	for synced, want := range map[bool][]string{false: {"/etc/old", "/var/new"}, true: {"/var/new"}} {
		found := map[string]bool{}
		for seed := range uint64(50) {
			disk, view := newView()
			disk.Put("/etc/old/file", []byte("text"))
			disk.PutDirectory("/var")
			must(t, view.Rename("/etc/old", "/var/new"))
			if synced {
				directory, err := view.OpenFile("/var", os.O_RDONLY, 0)
				must(t, err)
				must(t, directory.Sync())
			}
			disk.CutPower(rand.New(rand.NewPCG(seed, 0)))
			names := slices.DeleteFunc([]string{"/etc/old", "/var/new"}, func(dir string) bool { return disk.Get(dir+"/file") == nil })
			found[strings.Join(names, " and ")] = true
		}
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(found))); diff != "" {
			t.Errorf("synced %t (-want +got):\n%s", synced, diff)
		}
	}
}

func TestAWriteAfterASeekOverwrites(t *testing.T) {
	disk, view := newView()
	file, err := view.OpenFile("/etc/file", os.O_WRONLY, 0)
	must(t, err)
	_, err = file.Seek(-4, io.SeekEnd)
	must(t, err)
	_, err = file.Write([]byte("ne"))
	must(t, err)
	if text := string(disk.Get("/etc/file")); text != "old next" {
		t.Errorf("the file has %q, want %q", text, "old next")
	}
}
