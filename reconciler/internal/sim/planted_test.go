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

// plantedBug replaces one piece of the product's source. The compiler gets the changed file as an overlay, so no bug
// is ever written into the checkout or built into the product.
type plantedBug struct {
	name          string
	file          string
	sound, broken string
	// breaks is the promise whose check has to find it.
	breaks string
}

const (
	repository = "../../.."
	// seedsToFindABug is the most that the simulator may need.
	seedsToFindABug = 1000
)

// TestPlantedBugs is `make sim-planted`. Without the flag it only checks that each bug still fits the source.
func TestPlantedBugs(t *testing.T) {
	for _, bug := range plantedBugs {
		file := must(filepath.Abs(filepath.Join(repository, bug.file)))
		source, err := os.ReadFile(file)
		if count := strings.Count(string(source), bug.sound); count != 1 {
			t.Errorf("%s: %s has the code to replace %d times (%v). Bring the entry in plantedBugs up to date", bug.name, bug.file, count, err)
			continue
		}
		if *plant != "" && regexp.MustCompile(*plant).MatchString(bug.name) {
			findBug(t, bug, buildWith(t, file, strings.Replace(string(source), bug.sound, bug.broken, 1)))
		}
	}
}

// buildWith returns a simulator in which one file has that source.
func buildWith(t *testing.T, file, source string) string {
	dir := t.TempDir()
	changed, overlay, program := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "sim.test")
	replacements := must(json.Marshal(struct{ Replace map[string]string }{map[string]string{file: changed}}))
	if err := errors.Join(os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("build with a bug in %s: %v\n%s", file, err, out)
	}
	return program
}

func findBug(t *testing.T, bug plantedBug, program string) {
	name := bug.name
	out, _ := exec.Command(program, fmt.Sprint("-seeds=", seedsToFindABug), "-stop-at="+bug.breaks).CombinedOutput() // It exits 1 on a violation.
	found := regexp.MustCompile(`(?m)^seed (\d+): (` + regexp.QuoteMeta(bug.breaks) + `.*)$`).FindStringSubmatch(string(out))
	if found == nil {
		t.Errorf("%s: the promise %q held in %d seeds:\n%s", name, bug.breaks, seedsToFindABug, out)
		return
	}
	// The violation counts only if it is the bug's.
	requireNoViolation(t, Run(t, must(strconv.ParseUint(found[1], 10, 64))))
	fmt.Printf("%s\n    seed %s: %.200s\n", name, found[1], found[2])
}
