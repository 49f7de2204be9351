VERSION ?= v0.1.0
CONTROL_PLANES ?= 1
WORKERS ?= 0
KUBERNETES_VERSION ?=
RUN ?= .
SEEDS ?= 300
FIRST_SEED ?= 1
ARCHITECTURES ?= amd64 arm64
SYSTEMS ?= linux darwin windows

# Every command uses the same setting so that they share a build cache. The binary then needs no C library.
export CGO_ENABLED := 0

CONTROLLER_GEN := go tool -modfile=hack/tools.mod controller-gen
E2E := go test -vet=off -tags e2e -count=1 -v
SUITES = $(shell awk '/^[a-z]/ { print $$1 }' e2e/suites.txt)
SUITE_TESTS = $(shell awk -v OFS='|' '$$1 == "$(SUITE)" { $$1 = ""; print substr($$0, 2) }' e2e/suites.txt)

.PHONY: sim sim-planted help build image dist push generate chart support-release baseline verify test test-others test-most test-rest test-long test-catalogues e2e e2e-suite e2e-full bench demo demo-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/kubeadm-operator and bin/kubectl-kubeadm
	go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/kubeadm-operator ./cmd/kubectl-kubeadm

image: build ## Pack the operator as bin/image.tar, with no container engine
	go run ./hack/image -binary bin/kubeadm-operator -name localhost/kubeadm-operator:$(VERSION) -output bin/image.tar

dist: build ## Write a release into dist/; takes VERSION, ARCHITECTURES, SYSTEMS, and DOWNLOAD_URL for krew
	hack/dist.sh '$(VERSION)' '$(SYSTEMS)' '$(ARCHITECTURES)'

push: ## Publish the image for ARCHITECTURES; IMAGE=registry/name:tag
	$(if $(IMAGE),,$(error name the image, as in: make push IMAGE=registry.example.org/kubeadm-operator:$(VERSION)))
	hack/dist.sh '$(VERSION)' linux '$(ARCHITECTURES)' '$(IMAGE)'

generate: ## Write the deepcopy code, the CRDs and docs/api.md from apis/, and the chart's files from deploy/
	rm -f deploy/crds/kubeadm-operator.dev_*.yaml
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=deploy/crds
	go run ./hack/apiref deploy/crds/*.yaml >docs/api.md
	@$(MAKE) --no-print-directory chart

# A chart cannot read files outside its own directory, so it gets copies.
chart: ## Copy the manifests, the alerts and the dashboard from deploy/ into the Helm chart
	rm -rf deploy/chart/files
	mkdir deploy/chart/files
	cd deploy && cp -R crds namespace.yaml rbac.yaml manager.yaml alerts.yaml dashboard.json chart/files

support-release: ## Derive a Kubernetes minor's data file and test data from its real binaries; KUBERNETES_VERSION=1.38.0
	$(if $(KUBERNETES_VERSION),,$(error name the release, as in: make support-release KUBERNETES_VERSION=1.38.0))
	go run ./hack/release '$(KUBERNETES_VERSION)'
	@status=0; \
	$(TEST) -count=1 -run 'KubeadmWrites' ./cmd/kubeadm-operator -record '$(KUBERNETES_VERSION:v%=%)' || status=1; \
	$(TEST) -count=1 -run '^TestEveryFlagIsClassified$$' ./internal/check -record '$(KUBERNETES_VERSION:v%=%)' || status=1; \
	exit $$status

baseline: ## Record the Go API and the CRDs of a release, for verify to compare with; COMMIT=51f55c1
	$(if $(COMMIT),,$(error name the released commit, as in: make baseline COMMIT=51f55c1))
	hack/baseline.sh '$(COMMIT)'

verify: ## Check formatting, lint, generated files, compatibility and go.mod
	hack/verify.sh

# The tests that make test leaves to make test-long. These interrupt a process at each step in turn.
LONG := Killed|^TestAPowerCutLoses
# These start their own servers or managers.
LONG := $(LONG)|^TestTwoManagers|^TestOlderAPIServers|^TestTheManagerOutlasts|^TestTheManagerWakes|^TestFromInstallToPurge|^TestHelmOn|^TestPrometheus|^TestPromtool
LONG := $(LONG)|^TestARehearsedAPIServer|^TestAPIServersThatAreRefused|^TestProbesThatCarry|^TestChecksOnAReal|^TestTheLeaseIsHanded|^TestRealEtcd
# These run every release of kubeadm, a whole upgrade, or seeds of the simulator.
LONG := $(LONG)|KubeadmWrites|^TestRaisingTheVersion|^TestAnUpgradeIsRefused|^TestUpgrade.*Window|^TestUpgrading|^TestKeptSeeds|^TestASeedGives
# These restart a real component for each row of their tables, which takes too long for CI.
CATALOGUES := ^TestTheCatalogue
# The controllers' tests share one API server, so they cannot run in parallel. They are split into two halves of about
# the same duration, and each half has its own server.
HALF := ^TestA[^n]|^TestThe
# go vet is turned off here because make verify runs it.
TEST := GOGC=400 go test -vet=off -timeout 30m

test: ## Run the tests that need no cluster, no root and no container engine, except the long ones
	@$(MAKE) --no-print-directory --keep-going --jobs=3 test-others test-most test-rest

test-others:
	$(TEST) -skip '$(LONG)|$(CATALOGUES)' -p 1 $$(go list ./... | grep -v '/reconciler$$')

test-most:
	$(TEST) -skip '$(LONG)|$(HALF)' ./reconciler

test-rest:
	$(TEST) -skip '$(LONG)' -run '$(HALF)' ./reconciler

# These tests mostly wait, so three packages run at once even on two cores.
test-long: ## Run the tests that make test leaves out
	$(TEST) -p 3 -run '$(LONG)' $$(grep -rlE --include='*_test.go' '^func (Test\w*)?($(subst ^,,$(LONG)))' . | xargs -n 1 dirname | sort -u | grep -v '^./e2e$$')

test-catalogues: ## Try the cluster checks on harmful and ordinary changes of real components
	$(TEST) -count=1 -v -run '$(CATALOGUES)' ./internal/check

sim: ## Run the simulator with SEEDS seeds, starting at FIRST_SEED; a single seed prints its trace
	@echo '$(SEEDS) $(FIRST_SEED)' | grep -qxE '[1-9][0-9]* [0-9]+' || { echo 'SEEDS has to be a number from 1, and FIRST_SEED one from 0' >&2; exit 2; }
	@go test -c -vet=off -o bin/sim.test ./reconciler/internal/sim
	@bin/sim.test -seeds $(SEEDS) -first-seed $(FIRST_SEED)

sim-planted: ## Show that the simulator finds each planted bug; RUN=regexp selects bugs
	go test -vet=off -count=1 -timeout 120m -v -run '^TestPlantedBugs$$' ./reconciler/internal/sim -plant '$(value RUN)'

e2e: image ## Run the short tests on a kind cluster; RUN=regexp selects tests, and KUBERNETES_VERSION the release
	$(E2E) -timeout 30m -short -run '$(value RUN)' ./e2e

# The timeout leaves room for building node images on a new machine.
e2e-suite: ## Run one suite of e2e/suites.txt on kind clusters; SUITE=name
	$(if $(SUITE_TESTS),,$(error there is no suite "$(SUITE)". Set SUITE to one of these: $(SUITES)))
	@$(MAKE) --no-print-directory image
	$(E2E) -timeout 60m -run '^($(SUITE_TESTS))$$' ./e2e

e2e-full: image ## Run every suite, which takes hours; RUN=regexp selects tests instead
ifeq ($(value RUN),.)
	@failed=; for suite in $(SUITES); do \
	  $(MAKE) --no-print-directory e2e-suite SUITE=$$suite || failed="$$failed $$suite"; \
	done; test -z "$$failed" || { echo "These suites failed:$$failed"; exit 1; }
else
	$(E2E) -timeout 300m -run '$(value RUN)' ./e2e
endif

bench: image ## Compare the operator with making the same changes by hand; takes hours; RUN=regexp selects benchmarks
	go test -tags e2e -p 1 -v -run '^$$' -bench '$(value RUN)' -benchtime 1x -timeout 300m ./manifestwriter ./reconciler ./reconciler/internal/sim ./e2e

demo: image ## Create a cluster, install, change a flag; takes CONTROL_PLANES, WORKERS, KUBERNETES_VERSION
	@go run ./e2e/demo play --control-planes $(CONTROL_PLANES) --workers $(WORKERS) --kubernetes-version '$(KUBERNETES_VERSION)'

demo-down: ## Remove the demo's cluster
	@go run ./e2e/demo down
