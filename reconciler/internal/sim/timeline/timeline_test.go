package timeline

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestEventsAndProcessesRunInOrderAndAKilledProcessDoesNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, began := Timeline{AfterEach: func() {}}, time.Now()
		defer line.Close()
		var happened []string
		note := func(what string) { happened = append(happened, fmt.Sprint(time.Since(began), " ", what)) }
		var p *Process
		p = line.Go(func() {
			defer func() {
				p.Check()
				note("deferred")
			}()
			for {
				note("awake")
				p.Sleep(2 * time.Second)
			}
		})
		line.After(3*time.Second, p.Kill)
		line.After(time.Second, func() { note("first") })
		line.After(time.Second, func() { note("second") })
		for len(line.events) > 0 {
			line.Step()
		}
		if diff := cmp.Diff([]string{"0s awake", "1s first", "1s second", "2s awake"}, happened); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
