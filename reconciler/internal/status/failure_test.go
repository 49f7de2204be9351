package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestStatusNamesAnErrorThatComesWithAConflict(t *testing.T) {
	conflict := apierrors.NewConflict(corev1.Resource("secrets"), "record", errors.New("it was edited"))
	forbidden := apierrors.NewForbidden(corev1.Resource("secrets"), "plan", errors.New("a policy denies it"))
	for title, c := range map[string]struct {
		err  error
		want string
	}{
		"no error":                        {nil, ""},
		"a conflict":                      {conflict, ""},
		"wrapped conflicts":               {fmt.Errorf("save: %w", errors.Join(conflict, conflict)), ""},
		"a conflict before another error": {errors.Join(conflict, forbidden), "a policy denies it"},
		"both inside a wrapped error":     {fmt.Errorf("save: %w", errors.Join(conflict, forbidden)), "a policy denies it"},
		"a wrapped error":                 {errors.Join(conflict, fmt.Errorf("store the plan: %w", forbidden)), "store the plan"},
	} {
		var message string
		for _, finding := range failures(c.err) {
			message += finding.Message
		}
		if (message == "") != (c.want == "") || !strings.Contains(message, c.want) {
			t.Errorf("%s: want %q in the message, have %q", title, c.want, message)
		}
	}
}
