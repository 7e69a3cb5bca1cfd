package e2e

import (
	"os"
	"regexp"
	"testing"
)

// A block without a language is an excerpt of the output of the sh block before it.
func TestTutorialCommandsPrintDocumentedOutput(t *testing.T) {
	tools := requireTools(t)
	page := string(must(os.ReadFile("../../docs/tutorial.md"))(t))
	term := startEmulate(t, tools, regexp.MustCompile(`curfew emulate (.*) > emulator.env`).FindStringSubmatch(page)[1], nil)
	var output commandOutput
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			output = term.runShell(". ./emulator.env\n" + text)
		case "":
			output.expectContains(t, text)
		}
	}
}
