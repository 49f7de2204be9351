package yamledit

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// inEveryEncoding runs test on each way to store text.
func inEveryEncoding(t *testing.T, test func(t *testing.T, store func(text string) []byte)) {
	for name, e := range map[string]encoding{
		"UTF-8": {}, "marked": {marked: true}, "UTF-16LE": {true, binary.LittleEndian}, "UTF-16BE": {true, binary.BigEndian},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s %q", name, eol), func(t *testing.T) {
				test(t, func(text string) []byte { return e.write(strings.ReplaceAll(text, "\n", eol)) })
			})
		}
	}
}

func TestDocuments(t *testing.T) {
	inEveryEncoding(t, func(t *testing.T, store func(string) []byte) {
		for text, want := range map[string][]string{
			"": nil,
			"# top\n---\na: é\n---\n---\n# none\n--- \n\nb: yes": {`3 {"a":"é"}`, `9 {"b":true}`},
			"a: 1\n...\n%YAML 1.1\n--- {b: 2}\n":                 {`1 {"a":1}`, `4 {"b":2}`},
			"a: |\n  ---\n---x: 1\n":                             {`1 {"---x":1,"a":"---\n"}`},
			"{\"a\":1}\n\n{\"b\":2}\n---\n{\"c\":3}":             {`1 {"a":1}`, `3 {"b":2}`, `5 {"c":3}`},
			"{a: 1} # flow\n":                                    {`1 {"a":1}`},
			"a: &x {b: 1}\nc:\n  <<: *x\n  b: 2\n":               {`1 {"a":{"b":1},"c":{"b":2}}`},
		} {
			documents, err := Documents(store(text))
			var got []string
			for _, d := range documents {
				got = append(got, fmt.Sprintf("%d %s", d.Line, d.JSON))
			}
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q: %v %s", text, err, diff)
			}
		}
	})
}

func TestDocumentsNameTheTrueLine(t *testing.T) {
	const first = "a: \"1\n  2\"\n---\n"
	inEveryEncoding(t, func(t *testing.T, store func(string) []byte) {
		for text, want := range map[string]string{
			"a: b: c\nd: 1\n":                        "line 1: not valid YAML: mapping values are not allowed in this context",
			"a: 'open\nb: 1\n":                       "line 1: not valid YAML: found unexpected end of stream",
			first + "b:\n  c: \"x\" (why)\n  d: 1\n": "line 5: not valid YAML: did not find expected key",
			first + "b:\n\tc: 1\nd: 1\n":             "line 5: not valid YAML: found character that cannot start any token: indent with spaces, not tabs",
			"```yaml\na: 1\n```\n":                   "line 1: not valid YAML: found character that cannot start any token: remove the Markdown fence",
			"a:\u00a01\nb: 2\n":                      "line 2: not valid YAML: mapping values are not allowed in this context: this line or the one before has a no-break space",
			first + "b: 1\nword\n\n# c\nd: 1\n":      "line 5: not valid YAML: could not find expected ':'",
			first + "b: 1\nc: \"open\nd: 1\n":        "line 5: not valid YAML: found unexpected end of stream",
			first + "b: 1\nc: \x01\nd: 1\n":          "line 5: not valid YAML: control characters are not allowed",
			first + "b: 1\n[secret]: 1\nd: 1\n":      "line 5: not valid YAML: a key is not a string",
			first + "  b: 1\nc: 2\nd: 3\n":           "line 5: not valid YAML: " + errTrailingText.Error(),
			first + "b:\n- c: 1\n  c: 2\n":           `line 6: duplicate key "c", first given on line 5`,
			"{\"a\": 1,\n\"a\": 2}":                  `line 2: duplicate key "a", first given on line 1`,
			"{}\n{\"a\": 1\n\"b\": 2}\n":             "line 3: not valid JSON: invalid character after object key:value pair",
		} {
			if _, err := Documents(store(text)); err == nil || err.Error() != want {
				t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
			}
		}
	})
}

func TestDocumentsRefuseCutUTF16(t *testing.T) {
	if _, err := Documents([]byte("\xff\xfea\x00:")); err == nil {
		t.Error("no error")
	}
}

func onlyDocument(t *testing.T, text string) Document {
	t.Helper()
	documents, err := Documents([]byte(text))
	if err != nil || len(documents) != 1 {
		t.Fatalf("%d documents, %v", len(documents), err)
	}
	return documents[0]
}

func TestLineOf(t *testing.T) {
	for _, text := range []string{
		"---\nspec:\n  list:\n  - a\n  - name: b\n    value: c\n  x: 1\n  x.y/z: 2\n",
		"\n{\"spec\": {\n\"list\": [\n\"a\",\n{\"name\": \"b\",\n\"value\": \"c\"}],\n\"x\": 1,\n\"x.y/z\": 2}}",
	} {
		document := onlyDocument(t, text)
		for path, want := range map[string]int{
			"": 2, "other": 2, "spec.list": 3, "spec.list[0]": 4, "spec.list[1].value": 6,
			"spec.list[1].absent": 5, "spec.list[10]": 3, "spec.x": 7, "spec.x.y/z": 8, "spec[x.y/z]": 8,
		} {
			if got := document.LineOf(path); got != want {
				t.Errorf("%q in %q: line %d, want %d", path, text, got, want)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	type config struct {
		Names   []string        `json:"names"`
		Paused  bool            `json:"paused"`
		Count   int32           `json:"count"`
		Timeout metav1.Duration `json:"timeout"`
	}
	for text, want := range map[string]string{
		"names:\n- a\n- true\n":     "line 3: names[1]: must be a string: put it in quotes",
		"names: a\n":                "line 1: names: must be a list",
		"count: 1\npaused: 'yes'\n": "line 2: paused: must be true or false, without quotes",
		"count: '1'\n":              "line 1: count: must be a whole number, without quotes",
		"count: 1.5\n":              "line 1: count: must be a whole number that fits int32",
		"timeout: secret\n":         "line 1: timeout: must be a duration such as 30s or 5m",
		"z: 1\ncount: 1\nNames: []": "line 1: z: unknown field\nline 3: Names: unknown field",
	} {
		if err := Decode(onlyDocument(t, text), &config{}, true); err == nil || err.Error() != want {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}

	var got config
	err := Decode(onlyDocument(t, "Names: [a]\ncount: 2\n"), &got, false)
	if diff := cmp.Diff(config{Count: 2}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
