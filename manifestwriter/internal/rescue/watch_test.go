package rescue

import (
	"testing"
	"time"
)

// Each letter of a story is one look at a component, ten seconds after the one before:
//
//	h  it is healthy
//	d  it is down
//	x  it is down, and something else explains that
//	p  it is running, but lacks its peers
//
// A capital letter means that its container has restarted since the last look. A slash is an edit of its manifest.
func watchThrough(story string) *watch {
	w := &watch{}
	s := sighting{at: time.Unix(0, 0), state: "first", run: run{instance: "first"}}
	for _, letter := range story {
		if letter == '/' {
			s.state += "+"
			s.run = run{instance: s.state}
			continue
		}
		if letter < 'a' {
			s.run.restarts++
			letter += 'a' - 'A'
		}
		s.at = s.at.Add(10 * time.Second)
		s.healthy, s.excused, s.lacksPeers = letter == 'h', letter == 'x', letter == 'p'
		w.see(s)
	}
	return w
}

func TestAWatchTellsALocalFaultFromOthers(t *testing.T) {
	for _, c := range []struct {
		name, story       string
		failing, crashing bool
	}{
		{"healthy", "hhhhhhhh", false, false},
		{"down for less than a minute", "hhdddddd", false, false},
		{"a slow start", "hDdddddddd", true, false},
		{"a crash loop", "hDdDddddd", true, true},
		{"healthy for a moment between crashes", "hdDhhdDhhd", true, true},
		{"steadily healthy between two crashes", "hdDhhhhhhhhhhhhhdDd", false, false},
		{"an API server that is killed while etcd has no quorum", "hxxXxxXxxXxx", false, false},
		{"an API server that is backing off after etcd has come back", "hxXxXxdddddddDd", true, false},
		{"an etcd that is killed while it waits for its peers", "hppPppPppPpp", true, false},
		{"the same, with a back-off before each start", "hppppdPpppddPpppdddP", true, false},
		{"an etcd that opens its port and then crashes", "hdPdPddPdd", true, true},
		{"an edit begins the wait again", "hDdDdddd/ddd", false, false},
	} {
		w := watchThrough(c.story)
		if w.failingFor(time.Minute) != c.failing || w.keepsCrashing() != c.crashing {
			t.Errorf("%s: failing is %t and crashing is %t", c.name, w.failingFor(time.Minute), w.keepsCrashing())
		}
	}
}

func TestAWatchStartsAgainAfterTheClockHasGoneBack(t *testing.T) {
	w := watchThrough("hDdDddddd")
	s := w.last
	s.at = s.at.Add(-time.Hour)
	w.see(s)
	if w.keepsCrashing() || !w.failingSince.Equal(s.at) {
		t.Errorf("the watch is %+v", w)
	}
}
