// Command curfew scales GKE node pools down on a schedule and restores them exactly.
package main

import (
	"os"

	"example.com/curfew/internal/cli"
)

func main() { os.Exit(cli.Main()) }
