package condition

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
)

// Unchanged reports whether a new status means the same as the stored one. Every pass compares every status, and nearly all of them
// are exact copies, which the standard library recognises several times faster than a comparison by meaning does.
func Unchanged[S any](stored, next *S) bool {
	return reflect.DeepEqual(stored, next) || equality.Semantic.DeepEqual(stored, next)
}
