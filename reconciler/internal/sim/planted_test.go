package sim

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var plant = flag.String("plant", "", "play seeds against each planted bug whose name matches this regular expression")

// plantedBug replaces one piece of the product's source: the text original becomes the text broken. The compiler gets the changed
// file as an overlay, so no bug is ever written into the checkout or built into the product.
type plantedBug struct {
	name             string
	file             string
	original, broken string
	// breaks is the promise that the simulator has to report as broken.
	breaks string
	// firstSeed is where the search starts.
	firstSeed uint64
}

const (
	repository = "../../.."
	// seedsToFindABug is the number of seeds within which the simulator has to find each bug.
	seedsToFindABug = 1000
)

// TestPlantedBugs implements `make sim-planted`. Without the flag -plant, it only checks that the text which each bug replaces
// still occurs exactly once in its file.
func TestPlantedBugs(t *testing.T) {
	for _, bug := range plantedBugs {
		file := must(filepath.Abs(filepath.Join(repository, bug.file)))
		source, err := os.ReadFile(file)
		if count := strings.Count(string(source), bug.original); count != 1 {
			t.Errorf("%s: the text to replace must occur once in %s, but occurs %d times (read error: %v). Update the entry in plantedBugs",
				bug.name, bug.file, count, err)
			continue
		}
		if *plant != "" && regexp.MustCompile(*plant).MatchString(bug.name) {
			findBug(t, bug, buildWith(t, file, strings.Replace(string(source), bug.original, bug.broken, 1)))
		}
	}
}

// buildWith compiles the simulator with that source in place of the file, and returns the path of the binary.
func buildWith(t *testing.T, file, source string) string {
	dir := t.TempDir()
	changed := filepath.Join(dir, "changed.go")
	overlay := filepath.Join(dir, "overlay.json")
	binary := filepath.Join(dir, "sim.test")
	replacements := must(json.Marshal(struct{ Replace map[string]string }{map[string]string{file: changed}}))
	if err := errors.Join(os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("build with a bug in %s: %v\n%s", file, err, out)
	}
	return binary
}

func findBug(t *testing.T, bug plantedBug, binary string) {
	name := bug.name
	// The error is ignored, because the simulator exits with code 1 when it finds the expected violation.
	out, _ := exec.Command(binary, fmt.Sprint("-seeds=", seedsToFindABug), fmt.Sprint("-first-seed=", max(1, bug.firstSeed)),
		"-stop-at="+bug.breaks).CombinedOutput()
	found := regexp.MustCompile(`(?m)^seed (\d+): (` + regexp.QuoteMeta(bug.breaks) + `.*)$`).FindStringSubmatch(string(out))
	if found == nil {
		t.Errorf("%s: the simulator did not find this bug. The promise %q held in all %d seeds:\n%s", name, bug.breaks, seedsToFindABug, out)
		return
	}
	// The violation counts only if the bug caused it, so the same seed has to pass without the bug.
	requireNoViolation(t, Run(t, must(strconv.ParseUint(found[1], 10, 64))))
	fmt.Printf("%s\n    seed %s: %.200s\n", name, found[1], found[2])
}
