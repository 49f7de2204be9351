package etcdrestore

import (
	"testing"
	"time"
)

func TestARestoreIsNeverDatedBeforeItsBackup(t *testing.T) {
	taken := time.Date(2030, 1, 1, 6, 0, 0, 0, time.UTC)
	later := taken.Add(time.Hour)
	for name, c := range map[string]struct{ now, backup, want time.Time }{
		"the clock is right": {later.Add(time.Millisecond), taken, later},
		"the clock is back":  {time.Unix(0, 0), taken, taken},
		"there is no backup": {later, time.Time{}, later},
	} {
		if got := restoreTime(c.now, c.backup); !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
