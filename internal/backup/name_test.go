package backup

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func onDay(day int, suffix string) string {
	return Name(time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC), suffix)
}

func TestSurplus(t *testing.T) {
	good := func(day int, suffix string) v1alpha1.Backup {
		return v1alpha1.Backup{Name: onDay(day, suffix), Verified: true}
	}
	bad := func(day int) v1alpha1.Backup { return v1alpha1.Backup{Name: onDay(day, "")} }
	for name, c := range map[string]struct {
		all  []v1alpha1.Backup
		want []string
	}{
		"the oldest goes":                          {[]v1alpha1.Backup{good(3, ""), good(1, ""), good(2, "")}, []string{onDay(1, "")}},
		"unverified ones push out only each other": {[]v1alpha1.Backup{good(1, ""), bad(2), bad(3), bad(4)}, []string{onDay(2, "")}},
		"more of an upgrade's backups are kept":    {[]v1alpha1.Backup{good(1, BeforeUpgrade), good(2, BeforeUpgrade), good(3, BeforeUpgrade)}, nil},
		"and more from before a restore":           {[]v1alpha1.Backup{good(1, BeforeRestore), good(2, BeforeRestore), good(3, BeforeRestore)}, nil},
		"an upgrade's backup is counted by itself": {[]v1alpha1.Backup{good(1, BeforeUpgrade), good(2, ""), good(3, BeforeRestore), good(4, "")}, nil},
	} {
		if diff := cmp.Diff(c.want, Surplus(c.all, 2)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// If an upload were ever followed by the deletion of the same backup, the manager would upload it again and again.
func TestUploadsComeToAnEnd(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var local, stored []v1alpha1.Backup
		for day := range 12 {
			b := v1alpha1.Backup{Name: onDay(day+1, []string{"", "", BeforeUpgrade}[random.IntN(3)]), Verified: true}
			if random.IntN(3) == 0 {
				stored = append(stored, b)
			}
			b.Verified = random.IntN(5) > 0
			if random.IntN(2) == 0 {
				local = append(local, b)
			}
		}
		keep := 1 + random.IntN(4)
		stored = append(stored, ToUpload(local, stored, keep)...)
		surplus := Surplus(stored, keep)
		stored = slices.DeleteFunc(stored, func(b v1alpha1.Backup) bool { return slices.Contains(surplus, b.Name) })
		if again := ToUpload(local, stored, keep); len(again) > 0 || len(stored) > keep+leastKept[BeforeUpgrade] {
			t.Fatalf("seed %d: the store has %v, and these would be uploaded again: %v", seed, stored, again)
		}
	}
}

func TestOnlyRealNamesAreNames(t *testing.T) {
	for name, want := range map[string]bool{
		onDay(2, ""): true, onDay(2, BeforeRestore): true,
		"": false, "etcd-20271302-000000": false, onDay(2, "-kept"): false, "../" + onDay(2, ""): false, onDay(2, "") + "\n": false,
	} {
		if _, have := TimeOf(name); have != want {
			t.Errorf("TimeOf(%q) gives %v", name, have)
		}
	}
}

func TestSchedules(t *testing.T) {
	// Berlin changes to summer time in the night after this.
	now := time.Date(2027, 3, 27, 12, 30, 0, 0, time.UTC)
	for _, c := range []struct{ schedule, zone, want string }{
		{"0 */6 * * *", "", "2027-03-27T18:00:00Z"},
		{" 0 6 * * * ", "Europe/Berlin", "2027-03-28T04:00:00Z"},
		{"@every 90m", "", "2027-03-27T14:00:00Z"},
		{"0 25 * * *", "", "above maximum"},
		{"0 0 30 2 *", "", "no date matches"},
		{"@every 5s", "", "at least a minute apart"},
		{"@daily", "Mars/Olympus", "timeZone is not valid"},
	} {
		var have string
		if schedule, err := ScheduleOf(&v1alpha1.EtcdBackup{Schedule: c.schedule, TimeZone: c.zone}); err != nil {
			have = err.Error()
		} else {
			have = schedule.After(now).Format(time.RFC3339)
		}
		if !strings.Contains(have, c.want) {
			t.Errorf("%q in %q: want %s, have %s", c.schedule, c.zone, c.want, have)
		}
	}
}
