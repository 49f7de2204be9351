package work

import (
	"context"

	"github.com/go-logr/logr"
)

// Log writes one decision to the manager's log. Nothing in it may come from a request, because that can hold secrets.
func Log(ctx context.Context, decision string, step Step, purpose Purpose, reason string, more ...any) {
	logr.FromContextOrDiscard(ctx).WithValues("node", step.Node, "component", step.Subject(), "purpose", string(purpose), "reason", reason).Info(decision, more...)
}
