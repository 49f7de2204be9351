// Package e2e tests the operator's promises on real kind clusters. The tests need the build tag e2e and
// bin/image.tar; `make e2e` provides both.
package e2e
