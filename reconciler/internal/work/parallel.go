package work

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// ParallelRequests is how many requests for different nodes a pass sends at once.
const ParallelRequests = 16

// Parallel calls do for each index below count, several at a time, and returns when all calls have returned. The simulator has its
// own, because goroutines would make it depend on timing.
type Parallel func(ctx context.Context, count int, do func(ctx context.Context, index int))

// InGoroutines is the manager's Parallel.
func InGoroutines(ctx context.Context, count int, do func(context.Context, int)) {
	var group errgroup.Group
	group.SetLimit(ParallelRequests)
	for i := range count {
		group.Go(func() error {
			do(ctx, i)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
}

// Each calls do for every item, and joins the errors. The calls must not share anything that they change. If p is nil, they run
// one after another.
func Each[T any](ctx context.Context, p Parallel, items []T, do func(context.Context, T) error) error {
	errs := make([]error, len(items))
	one := func(ctx context.Context, i int) { errs[i] = do(ctx, items[i]) }
	if p != nil && len(items) > 1 {
		p(ctx, len(items), one)
	} else {
		for i := range items {
			one(ctx, i)
		}
	}
	return errors.Join(errs...)
}
