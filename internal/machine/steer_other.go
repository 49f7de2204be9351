//go:build !linux

package machine

import (
	"context"
	"errors"
)

// Steer needs Linux.
func (realNetwork) Steer(context.Context, int32) error { return errors.ErrUnsupported }
