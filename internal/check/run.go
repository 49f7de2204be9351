package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// The pause between two attempts starts short, since a healthy cluster acts at once, and grows to spare a sick one.
	firstPause   = 50 * time.Millisecond
	longestPause = time.Second
	// briefly is the patience for what had failed before. It cannot count against a change, so nobody should wait for it.
	briefly = 3 * time.Second
)

// run is one check under way.
type run struct {
	*session
	check    string
	attempts sync.WaitGroup

	mutex    sync.Mutex
	findings []Finding
	slowest  time.Duration
}

// outOfReach is an error that may say more about where the checks run than about the cluster.
type outOfReach struct{ error }

// final is an error that another attempt would not change.
type final struct{ error }

func (r *run) note(subject string, state State, why string) {
	r.add(Finding{Subject: subject, State: state, Why: why})
}

func (r *run) add(f Finding) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	f.Check = r.check
	r.findings = append(r.findings, f)
}

func (r *run) took(duration time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.slowest = max(r.slowest, duration)
}

// try is await in the background.
func (r *run) try(ctx context.Context, subject string, attempt func(context.Context) error) {
	r.attempts.Go(func() { r.await(ctx, subject, attempt) })
}

// await repeats an attempt until it works or the patience is over, notes the finding, and reports whether it has passed.
func (r *run) await(ctx context.Context, subject string, attempt func(context.Context) error) bool {
	patience := r.Patience
	if r.before.stateOf(r.check, subject) == Failed {
		patience = min(patience, briefly)
	}
	state, why, began := Failed, "", time.Now()
	ended := repeat(ctx, patience, func(ctx context.Context) bool {
		err := attempt(ctx)
		if err == nil {
			state = Passed
			why = ""
			r.took(time.Since(began))
			return true
		}
		if why == "" || ctx.Err() == nil { // an attempt that was cut off says less than the one before it
			why = err.Error()
		}
		if r.cannotTell(subject, err) {
			state = NotChecked
			return true
		}
		_, isFinal := errors.AsType[final](err)
		return isFinal
	})
	if !ended {
		why = fmt.Sprintf("%s (after %s)", why, patience)
	}
	r.note(subject, state, why)
	return state == Passed
}

// cannotTell reports whether an error leaves a subject not checked. A right or a route that was there before a change
// has been taken away by that change, which is a failure.
func (r *run) cannotTell(subject string, err error) bool {
	_, unreached := errors.AsType[outOfReach](err)
	return (unreached || r.lacksRight(err)) && r.before.stateOf(r.check, subject) != Passed
}

// repeat calls done at least once, and reports whether it has returned true within the patience.
func repeat(ctx context.Context, patience time.Duration, done func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := firstPause; !done(ctx); pause = min(pause*3/2, longestPause) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}

// retry repeats an attempt until it works, and otherwise returns what it last said.
func retry(ctx context.Context, patience time.Duration, attempt func(context.Context) error) (last error) {
	repeat(ctx, patience, func(ctx context.Context) bool {
		err := attempt(ctx)
		if err == nil || last == nil || ctx.Err() == nil { // An attempt that was cut off says less than the one before it.
			last = err
		}
		return err == nil
	})
	return last
}

// lacksRight tells the authorizer's refusal of our own user from that of admission, or of a user that is being tried.
func (s *session) lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), fmt.Sprintf("User %q cannot", s.user))
}

// inventory checks that nothing has gone from a list that differs between clusters. Each item becomes a subject of its
// own, with the prefix before it.
func (r *run) inventory(ctx context.Context, subject, prefix string, list func(context.Context) ([]string, error)) {
	var items []string
	listed := r.await(ctx, subject, func(ctx context.Context) (err error) {
		items, err = list(ctx)
		return err
	})
	if !listed {
		return
	}
	var expected []string
	for _, f := range r.before.Findings {
		if item, ours := strings.CutPrefix(f.Subject, prefix); ours && f.Check == r.check && f.State == Passed {
			expected = append(expected, item)
		}
	}
	gone := func() []string {
		return slices.DeleteFunc(slices.Clone(expected), func(item string) bool { return slices.Contains(items, item) })
	}
	if len(gone()) > 0 { // a component that has just started may not have got to them yet
		repeat(ctx, r.Patience, func(ctx context.Context) bool {
			if again, err := list(ctx); err == nil {
				items = again
			}
			return len(gone()) == 0
		})
	}
	for _, item := range slices.Compact(slices.Sorted(slices.Values(items))) {
		r.note(prefix+item, Passed, "")
	}
	for _, item := range gone() {
		r.note(prefix+item, Failed, "it has gone")
	}
}
