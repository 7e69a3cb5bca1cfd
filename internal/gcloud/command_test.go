package gcloud_test

import (
	"os/exec"
	"testing"

	"example.com/curfew/internal/gcloud"
)

func TestPrintedCommandIsEquivalentToExecutedCommand(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs a POSIX shell")
	}
	t.Setenv("TMPDIR", t.TempDir())
	for _, text := range []string{"", "two words", "it's", `"$HOME" $(id) ` + "`id`", "* ? [a] ~", "a;b|c&d\ne\\", "--flag=a b", "--flag="} {
		echo := gcloud.Command{Args: []string{"printf", "[%s]", text}}
		cat := gcloud.Command{Args: []string{"sh", "-c", `printf '[%s]' "$(cat "${0#--file=}")"`}}.WithFile("--file", text)
		for _, c := range []gcloud.Command{echo, cat} {
			for _, variant := range []gcloud.Command{c, {Args: []string{"sh", "-c", c.String()}}} {
				if output, err := gcloud.Run(t.Context(), variant); err != nil || output != "["+text+"]" {
					t.Errorf("%s printed %q, %v; expected [%s]", variant, output, err, text)
				}
			}
		}
	}
}
