package sim

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

var (
	seeds     = flag.Uint64("seeds", 0, "play this many seeds in place of the tests")
	firstSeed = flag.Uint64("first-seed", 1, "the first of those seeds")
	workers   = flag.Int("workers", runtime.NumCPU(), "how many processes play them")
	stopAt    = flag.String("stop-at", "", "play no further seed once this promise has been broken")
	share     = flag.Int("share", -1, "which of the workers this process is")
)

// Some rollbacks occur in only one seed of a hundred, so a shorter run is not expected to have everything.
const enoughForEverything = 300

func TestMain(m *testing.M) {
	flag.Parse()
	if *seeds == 0 || *share >= 0 || *plant != "" {
		os.Exit(m.Run())
	}
	if !playSeeds() {
		os.Exit(1)
	}
}

// playSeeds is `make sim`. The workers are processes, since a seed takes over the source of random bytes.
func playSeeds() (passed bool) {
	report, err := collect(*seeds, *firstSeed)
	if err != nil {
		fmt.Println(err)
		return false
	}
	report.PrintTally(os.Stdout)
	for _, outcome := range report.Violations() {
		fmt.Printf("seed %d: %.600s\n", outcome.Seed, outcome.Violation)
	}
	passed = len(report.Violations()) == 0
	if !passed && *seeds > 1 {
		fmt.Println("To see the trace of a seed, run: make sim SEEDS=1 FIRST_SEED=number")
	}
	if missing := report.Missing(); len(missing) > 0 && *seeds >= enoughForEverything && *stopAt == "" {
		fmt.Println("These never occurred:", strings.Join(missing, "; "))
		passed = false
	}
	fmt.Println(report.Summary())
	return passed
}

func collect(count, first uint64) (*Report, error) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var report Report
	var mutex sync.Mutex
	var group errgroup.Group
	for i := range *workers {
		group.Go(func() error {
			return runWorker(ctx, count, first, i, func(outcome Outcome) {
				mutex.Lock()
				defer mutex.Unlock()
				report.Add(outcome)
				if *stopAt != "" && strings.HasPrefix(outcome.Violation, *stopAt) {
					stop()
				}
			})
		})
	}
	return &report, group.Wait()
}

const outcomeMark = "outcome "

func runWorker(ctx context.Context, count, first uint64, index int, take func(Outcome)) error {
	worker := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestShareOfSeeds$",
		fmt.Sprint("-seeds=", count), fmt.Sprint("-first-seed=", first), fmt.Sprint("-workers=", *workers), fmt.Sprint("-share=", index))
	worker.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=800")
	worker.Stderr = os.Stderr
	out, err := worker.StdoutPipe()
	if err := errors.Join(err, worker.Start()); err != nil {
		return err
	}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var outcome Outcome
		if text, found := strings.CutPrefix(lines.Text(), outcomeMark); found && json.Unmarshal([]byte(text), &outcome) == nil {
			take(outcome)
		} else if lines.Text() != "PASS" {
			fmt.Println(lines.Text())
		}
	}
	if err := worker.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// TestShareOfSeeds is one worker of `make sim`. Without flags it plays the first seed.
func TestShareOfSeeds(t *testing.T) {
	if *share < 0 {
		requireNoViolation(t, Run(t, *firstSeed))
		return
	}
	for i := uint64(*share); i < *seeds; i += uint64(*workers) {
		outcome := Run(t, *firstSeed+i)
		if *seeds == 1 {
			fmt.Println(strings.Join(outcome.Trace, "\n"))
		}
		fmt.Printf("%s%s\n", outcomeMark, must(json.Marshal(outcome)))
	}
}

func requireNoViolation(t *testing.T, outcome Outcome) {
	t.Helper()
	if outcome.Violation != "" {
		t.Errorf("seed %d: %s\n%s", outcome.Seed, outcome.Violation, strings.Join(outcome.Trace, "\n"))
	}
}
